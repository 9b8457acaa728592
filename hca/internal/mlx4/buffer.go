package mlx4

import (
	"math/bits"

	"github.com/ibfab/ibfab/internal/prefetch"
)

// maxStride is the size of the largest slot.
const maxStride = 1024

// buffer is the [Memory] in which ibfab's driver keeps one ring: its slots from address 0, and then its doorbell records.
//
// Like a process's memory, it is contiguous in addresses, and takes room only as far as it has been written.
// Most rings of a large fabric use only their first few slots, so this keeps them small.
type buffer struct {
	written []byte // The slots up to the last that was written.
	blank   []byte // What a slot holds until it is written.
	slots   Index
	stride  uint32
	records [8]byte
}

// Ring returns what the device is told of the buffer, which must not be moved afterwards.
func (b *buffer) Ring() Ring {
	return Ring{Memory: b, Record: b.size(), Slots: b.slots, Stride: b.stride}
}

func (b *buffer) size() uint64 { return uint64(b.slots) * uint64(b.stride) }

// peek returns an entry's slot, which must not be changed. Like any slot, it holds only until the next [buffer.touch].
func (b *buffer) peek(i Index) []byte {
	if offset := b.offset(i); offset < len(b.written) {
		return b.written[offset:][:b.stride]
	}
	return b.blank[:b.stride]
}

func (b *buffer) offset(i Index) int { return int(i&(b.slots-1)) * int(b.stride) }

// Address returns where an entry's slot lies in the simulator's own memory, for prefetching.
func (b *buffer) Address(i Index) uintptr { return prefetch.At(b.written, uint32(b.offset(i))) }

func (b *buffer) isWritten(i Index) bool { return b.offset(i) < len(b.written) }

// touch returns an entry's slot for writing.
func (b *buffer) touch(i Index) []byte {
	for !b.isWritten(i) {
		if len(b.written) == cap(b.written) {
			b.written = append(make([]byte, 0, max(int(b.stride), 2*len(b.written))), b.written...)
		}
		b.written = append(b.written, b.blank[:b.stride]...)
	}
	return b.peek(i)
}

// slotAt returns which slot a range of addresses is, if it is exactly one.
func (b *buffer) slotAt(address uint64, size int) (i Index, ok bool) {
	return Index(address >> bits.TrailingZeros32(b.stride)), address < b.size() && address&uint64(b.stride-1) == 0 && size == int(b.stride)
}

// Read is part of [Memory]. It serves what the device asks for, which is a whole slot or a record.
func (b *buffer) Read(address uint64, size int) []byte {
	if i, ok := b.slotAt(address, size); ok {
		return b.peek(i)
	}
	records := Bytes{b.size(), b.records[:]}
	return records.Read(address, size)
}

// Write is part of [Memory]. The device writes only whole slots.
func (b *buffer) Write(address uint64, data []byte) bool {
	i, ok := b.slotAt(address, len(data))
	if ok {
		copy(b.touch(i), data)
	}
	return ok
}
