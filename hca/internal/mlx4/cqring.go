package mlx4

import (
	"bytes"

	"github.com/ibfab/ibfab/fabric/wire"
)

// blankCQE has the owner bit of the second lap, so that it is not taken for a completion during the first.
var blankCQE = bytes.Repeat([]byte{0xcc}, CQESize)

// CQRing is the driver's side of a completion queue. Its first doorbell record counts the entries polled, and its
// second holds the latest [Arm].
type CQRing struct{ buffer }

// NewCQRing returns a ring with room for at least so many entries.
func NewCQRing(entries int) CQRing {
	return CQRing{buffer{slots: Index(powerOfTwo(entries + 1)), stride: CQESize, blank: blankCQE}}
}

// Capacity returns how many entries may wait to be polled.
func (r *CQRing) Capacity() int { return int(r.slots - 1) }

// Holds reports whether the device has written an entry.
func (r *CQRing) Holds(i Index) bool { return r.peek(i)[CQESize-1]&ownerBit == i.owner(r.slots) }

// Entry decodes an entry that the ring holds.
func (r *CQRing) Entry(i Index, into *CQE) { into.Decode((*[CQESize]byte)(r.peek(i))) }

// Consume stores the count of entries polled in the doorbell record.
func (r *CQRing) Consume(polled Index) { be.PutUint32(r.records[:], uint32(polled)&mask24) }

// Remove takes a QP's entries out of those that wait from first on, by moving the others up, and shows each to removed.
// It returns the index of the oldest that is left.
func (r *CQRing) Remove(qp wire.QPN, first Index, removed func(*CQE)) Index {
	end := first
	for r.Holds(end) {
		end++
	}
	kept, ring := end, r.Ring()
	for i := end; i != first; i-- {
		var old CQE
		if r.Entry(i-1, &old); old.QP == qp {
			removed(&old)
		} else {
			kept--
			entry := [CQESize]byte(r.peek(i - 1))
			ring.WriteCQE(kept, &entry)
		}
	}
	r.Consume(kept)
	return kept
}
