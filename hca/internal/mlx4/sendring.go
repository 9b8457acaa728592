package mlx4

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

const (
	// prefetchSize is how far past a valid WQE the adapter may read.
	prefetchSize = 2048
	stamp        = 0xffffffff

	// MLXStride is the slot size of QP0 and QP1, for whose headers a kernel driver allows 128 bytes.
	MLXStride = 256
)

// UserStride returns the slot size that user space chooses for so many scatter entries or inline bytes.
func UserStride(transport wire.Transport, entries, inline int) int {
	header := Write.HeaderSize(transport)
	return max(Chunk, powerOfTwo(max(header+entries*Unit, InlineSize(header, inline))))
}

// KernelStride returns the slot size that the kernel chooses. It allows for the masked atomics of RC, and for an
// inline header in every chunk.
func KernelStride(transport wire.Transport, entries, inline int) int {
	header := Write.HeaderSize(transport)
	overhead := Chunk
	if transport == wire.UC {
		overhead = header
	}
	return min(powerOfTwo(MaxWQESize), max(Chunk, powerOfTwo(overhead+max(entries*Unit, InlineSize(header, inline)-header))))
}

// Capacity returns how many scatter entries, or else inline bytes, fit a slot whatever the operation.
func Capacity(transport wire.Transport, stride int) (entries, inline int) {
	room := min(stride, MaxWQESize) - Write.HeaderSize(transport)
	return room / Unit, room - align(room, Chunk)/Chunk*inlineHeaderSize
}

// SendRing is the memory of a send queue. It has no doorbell record: owner bits show where the work ends.
type SendRing struct {
	slots
	spare Index
}

// NewSendRing returns a ring with room for at least so many requests, and headroom for the adapter's prefetching.
func NewSendRing(requests, stride int) SendRing {
	spare := prefetchSize/stride + 1
	return SendRing{slots{count: Index(powerOfTwo(requests + spare)), stride: stride}, Index(spare)}
}

// Usable returns how many requests may be outstanding.
func (r *SendRing) Usable() int { return int(r.count - r.spare) }

// Clear takes every slot back from the adapter.
func (r *SendRing) Clear() { r.pages = nil }

// Build starts the WQE of a post.
func (r *SendRing) Build(i Index) Builder {
	return Builder{slot: r.touch(i, freshSendSlot), end: Unit}
}

func freshSendSlot(_ Index, slot []byte) {
	slot[0] = ownerBit
	stampSlot(slot)
}

func stampSlot(slot []byte) {
	for offset := Chunk; offset < len(slot); offset += Chunk {
		be.PutUint32(slot[offset:], stamp)
	}
}

// Publish writes the control segment, whose first word hands the WQE to the adapter at the given time.
// It then stamps the slot that has come within reach of prefetching, as far as that slot's last WQE reached.
func (r *SendRing) Publish(i Index, b *Builder, c Control, at sim.Time) WQE {
	size := align(b.end, Unit)
	sizeField := uint32(size / Unit)
	if c.Fence {
		sizeField |= fenceBit
	}
	be.PutUint32(b.slot[4:], sizeField)
	be.PutUint32(b.slot[8:], uint32(c.Flags))
	be.PutUint32(b.slot[12:], c.Immediate)
	be.PutUint32(b.slot, uint32(r.owner(i))<<24|uint32(c.Opcode))
	r.land(i, at)

	if r.stride > Chunk {
		if ahead, _ := r.peek(i + r.spare); ahead != nil {
			stampSlot(ahead[:WQE(ahead).Size()])
		}
	}
	return b.slot
}

// Fetch returns a WQE if the adapter owns it by now, and else nil.
func (r *SendRing) Fetch(i Index, now sim.Time) WQE {
	slot, landed := r.peek(i)
	if slot == nil || slot[0]&ownerBit != r.owner(i) || landed > now {
		return nil
	}
	return slot
}

// Entry returns a WQE that is known to be the adapter's, and when it became so.
func (r *SendRing) Entry(i Index) (WQE, sim.Time) { return r.peek(i) }
