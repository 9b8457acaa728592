package mlx4

import "github.com/ibfab/ibfab/sim"

// invalidKey marks the entry that ends a short scatter list.
const invalidKey = 0x100

// RecvRing is the memory of a receive queue: slots of data segments, and a doorbell record. It has no owner bits.
type RecvRing struct {
	slots
	record [4]byte
	fresh  func(Index, []byte)
}

// NewRecvRing returns a ring with room for at least so many requests of so many scatter entries.
func NewRecvRing(requests, entries int) RecvRing {
	return RecvRing{
		slots: slots{count: Index(powerOfTwo(requests)), stride: powerOfTwo(entries) * Unit},
		fresh: func(Index, []byte) {},
	}
}

// Capacity returns how many requests the ring holds, and how many scatter entries each may have.
func (r *RecvRing) Capacity() (requests, entries int) { return int(r.count), r.stride / Unit }

// Preload has the effect of posting the first so many requests, each of one buffer, without touching their pages.
func (r *RecvRing) Preload(requests int, buffer func(Index) Segment) {
	r.fresh = func(i Index, slot []byte) { buffer(i).put(slot) }
	r.Ring(Index(requests))
}

// Write stores a request's scatter list, which lands at the given time.
func (r *RecvRing) Write(i Index, entries int, entry func(int) Segment, at sim.Time) {
	slot := r.touch(i, r.fresh)
	for n := range entries {
		entry(n).put(slot[n*Unit:])
	}
	if entries*Unit < len(slot) {
		Segment{Key: invalidKey}.put(slot[entries*Unit:])
	}
	r.land(i, at)
}

// Ring stores the count of requests posted in the doorbell record.
func (r *RecvRing) Ring(head Index) { be.PutUint32(r.record[:], uint32(head&0xffff)) }

// Holds reports whether the doorbell record counts more requests than have been consumed.
func (r *RecvRing) Holds(tail Index) bool { return be.Uint32(r.record[:]) != uint32(tail&0xffff) }

// Fetch returns the scatter list of the oldest request that is not consumed, if one is posted by now.
func (r *RecvRing) Fetch(tail Index, now sim.Time) (list Segments, posted bool) {
	if !r.Holds(tail) {
		return nil, false
	}
	r.touch(tail, r.fresh)
	slot, landed := r.peek(tail)
	end := 0
	for end < len(slot) && be.Uint32(slot[end+4:]) != invalidKey {
		end += Unit
	}
	return slot[:end], landed <= now
}
