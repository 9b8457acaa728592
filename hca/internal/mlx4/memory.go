package mlx4

// Memory is host memory, as the device reaches it by DMA.
type Memory interface {
	// Read returns the bytes at an address, or nil if some of them are not mapped. They may be a view or a copy.
	// The device does not change them, and has done with them by the end of its present event.
	Read(address uint64, size int) []byte
	// Write stores a copy of data at an address, or reports that some of that is not mapped.
	Write(address uint64, data []byte) bool
}

// Bytes is a [Memory] that maps one slice.
type Bytes struct {
	Address uint64 // Of the first byte.
	Data    []byte
}

// Read is part of [Memory].
func (b *Bytes) Read(address uint64, size int) []byte {
	if !Within(address, uint64(size), b.Address, uint64(len(b.Data))) {
		return nil
	}
	return b.Data[address-b.Address:][:size]
}

// Write is part of [Memory].
func (b *Bytes) Write(address uint64, data []byte) bool {
	place := b.Read(address, len(data))
	copy(place, data)
	return place != nil
}

// Within reports whether a range of addresses lies inside the one that begins at start. It is safe from overflow.
func Within(address, size, start, length uint64) bool {
	return address >= start && size <= length && address-start <= length-size
}
