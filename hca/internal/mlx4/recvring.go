package mlx4

// invalidKey marks the entry that ends a short scatter list.
const invalidKey = 0x100

var blankRecvSlot = make([]byte, maxStride)

// RecvRing is the driver's side of a receive queue: slots of data segments, and a doorbell record. It has no owner bits.
type RecvRing struct{ buffer }

// NewRecvRing returns a ring with room for at least so many requests of so many scatter entries.
func NewRecvRing(requests, entries int) RecvRing {
	return RecvRing{buffer{slots: Index(powerOfTwo(requests)), stride: uint32(powerOfTwo(entries) * Unit), blank: blankRecvSlot}}
}

// NewUniformRecvRing returns a ring whose slots all name the same buffer from the start, so that none need be written.
func NewUniformRecvRing(requests int, buffer Segment) RecvRing {
	r := NewRecvRing(requests, 1)
	r.blank = make([]byte, Unit)
	buffer.put(r.blank)
	return r
}

// Capacity returns how many requests the ring holds, and how many scatter entries each may have.
func (r *RecvRing) Capacity() (requests, entries int) { return int(r.slots), int(r.stride / Unit) }

// Fill writes a request's scatter list.
func (r *RecvRing) Fill(i Index, entries int, entry func(int) Segment) {
	fillList(r.touch(i), entries, entry)
}

// fillList writes a scatter list, and marks its end if it leaves some of its room.
func fillList(slot []byte, entries int, entry func(int) Segment) {
	for n := range entries {
		entry(n).put(slot[n*Unit:])
	}
	if entries*Unit < len(slot) {
		Segment{Key: invalidKey}.put(slot[entries*Unit:])
	}
}

// Publish stores the count of requests posted in the doorbell record.
func (r *RecvRing) Publish(head Index) { be.PutUint32(r.records[:], uint32(head&0xffff)) }
