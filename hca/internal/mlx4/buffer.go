package mlx4

import (
	"bytes"
	"math/bits"
)

const (
	// firstPageSlots is the size of a buffer's first page. Each later one is as large as all before it together.
	firstPageSlots = 4
	// maxStride is the size of the largest slot.
	maxStride = 1024
)

// buffer is the [Memory] in which ibfab's driver keeps one ring: its slots from address 0, and then its doorbell records.
//
// Like a process's memory, it is contiguous in addresses, and gets a page when that is first written.
// Most rings of a large fabric use only their first few slots, so this keeps them small.
type buffer struct {
	pages   [][]byte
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

// peek returns an entry's slot, which must not be changed.
func (b *buffer) peek(i Index) []byte {
	page, slot := b.locate(i)
	if page >= len(b.pages) {
		return b.blank[:b.stride]
	}
	return b.pages[page][slot*b.stride:][:b.stride]
}

// locate returns the page of an entry's slot, and its place in that.
func (b *buffer) locate(i Index) (page int, slot uint32) {
	slot = uint32(i & (b.slots - 1))
	if page = bits.Len32(slot / firstPageSlots); page > 0 {
		slot -= firstPageSlots << (page - 1)
	}
	return page, slot
}

func (b *buffer) hasPage(i Index) bool {
	page, _ := b.locate(i)
	return page < len(b.pages)
}

// touch returns an entry's slot for writing.
func (b *buffer) touch(i Index) []byte {
	for !b.hasPage(i) {
		slots := min(int(b.slots), firstPageSlots<<max(0, len(b.pages)-1))
		b.pages = append(b.pages, bytes.Repeat(b.blank[:b.stride], slots))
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
