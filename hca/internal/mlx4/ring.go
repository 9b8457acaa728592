package mlx4

import (
	"encoding/binary"
	"math/bits"
)

var be = binary.BigEndian

// Index counts the entries that were ever put in a ring. It wraps, and its low bits are the slot.
type Index uint32

const ownerBit = 0x80

// owner returns the owner bit that marks the entry as valid in a ring of so many slots. It flips with each lap.
func (i Index) owner(slots Index) byte {
	if i&slots != 0 {
		return ownerBit
	}
	return 0
}

// Ring tells the device where a queue is in the driver's memory.
type Ring struct {
	// Slots and Stride, the bytes in each slot, are powers of two.
	// The stride is at least [Chunk] for sends, at least [Unit] for receives, and [CQESize] for completions.
	Slots  Index
	Stride uint32
	Memory Memory
	// Address is that of the first slot. The others follow it without a gap.
	Address uint64
	// Record is the address of the doorbell record. A send queue has none: its owner bits show where the work ends.
	Record uint64
}

func (r *Ring) slotAddress(i Index) uint64 { return r.Address + uint64(i&(r.Slots-1))*uint64(r.Stride) }

func (r *Ring) slot(i Index) []byte { return r.Memory.Read(r.slotAddress(i), int(r.Stride)) }

// WQE returns a slot of a send queue, or nil if that is not mapped, and whether the driver has handed it to the device.
func (r *Ring) WQE(i Index) (wqe WQE, valid bool) {
	wqe = r.slot(i)
	return wqe, wqe != nil && wqe[0]&ownerBit == i.owner(r.Slots)
}

// Receives returns how many requests the doorbell record of a receive queue counts, beyond those that are consumed.
// If the record is not mapped, there are none.
func (r *Ring) Receives(consumed Index) int {
	record := r.Memory.Read(r.Record, 4)
	if record == nil {
		return 0
	}
	return int(uint16(be.Uint32(record)) - uint16(consumed))
}

// ScatterList returns the list in a slot of a receive queue. If the slot is not mapped, the list is empty.
func (r *Ring) ScatterList(i Index) Segments { return listIn(r.slot(i)) }

// listIn returns a scatter list up to the mark of its end, if it has one.
func listIn(slot []byte) Segments {
	end := 0
	for end < len(slot) && be.Uint32(slot[end+4:]) != invalidKey {
		end += Unit
	}
	return slot[:end]
}

// HasRoom reports whether a completion queue can take entry i, going by the count of polled ones in its doorbell record.
func (r *Ring) HasRoom(i Index) bool {
	record := r.Memory.Read(r.Record, 4)
	return record != nil && (i-Index(be.Uint32(record)))&mask24 < r.Slots-1
}

// WriteCQE stores what [CQE.Encode] has made for entry i, or reports that its slot is not mapped.
func (r *Ring) WriteCQE(i Index, entry *[CQESize]byte) bool {
	entry[CQESize-1] = entry[CQESize-1]&^ownerBit | i.owner(r.Slots)
	return r.Memory.Write(r.slotAddress(i), entry[:])
}

// powerOfTwo returns the least that is not below n.
func powerOfTwo(n int) int { return 1 << bits.Len(uint(max(n, 1)-1)) }

// align rounds n up to a multiple of a power of two.
func align(n, to int) int { return (n + to - 1) &^ (to - 1) }
