package mlx4

import "github.com/ibfab/ibfab/fabric/wire"

// Builder writes the segments of a WQE into its slot, in order. [SendRing.Publish] adds the control segment.
type Builder struct {
	slot   []byte
	end    int
	inline int // Where the header of the open inline segment is, or 0.
}

// segment returns the next bytes for a segment of a fixed size, cleared.
func (b *Builder) segment(size int) []byte {
	start := align(b.end, Unit)
	b.end, b.inline = start+size, 0
	clear(b.slot[start:b.end])
	return b.slot[start:b.end]
}

// Datagram appends a datagram segment.
func (b *Builder) Datagram(d Datagram) {
	s := b.segment(datagramSize)
	be.PutUint32(s, uint32(d.To.Port)<<24|d.PD)
	s[5], s[12] = d.To.PathBits, uint8(d.To.SL)<<4
	be.PutUint16(s[6:], uint16(d.To.LID))
	if d.StaticRate != 0 {
		s[10] = uint8(d.StaticRate) + staticRateOffset
	}
	if route := d.To.GRH; route != nil {
		s[5] |= globalBit
		s[9], s[11] = d.GIDIndex, route.HopLimit
		be.PutUint32(s[12:], uint32(d.To.SL)<<28|uint32(route.TrafficClass)<<20|route.FlowLabel&wire.MaxFlowLabel)
		copy(s[16:], route.DGID[:])
	}
	be.PutUint32(s[32:], uint32(d.To.QP))
	be.PutUint32(s[36:], uint32(d.QKey))
}

// Remote appends a remote-address segment.
func (b *Builder) Remote(address uint64, key wire.RKey) {
	s := b.segment(Unit)
	be.PutUint64(s, address)
	be.PutUint32(s[8:], uint32(key))
}

// Atomic appends an atomic segment.
func (b *Builder) Atomic(operands wire.Atomic) {
	s := b.segment(Unit)
	be.PutUint64(s, operands.Data)
	be.PutUint64(s[8:], operands.Compare)
}

// Data appends a data segment. One of no bytes is marked as inline, since a length of 0 stands for 2 GiB.
func (b *Builder) Data(s Segment) {
	if s.Length == 0 {
		s.Length = inlineBit
	}
	s.put(b.segment(Unit))
}

// Inline appends bytes to the inline payload. No inline segment crosses into the next chunk: the adapter may have
// prefetched that before it was written, and only a header there can show it to be valid.
func (b *Builder) Inline(data []byte) {
	for len(data) > 0 {
		if b.inline == 0 || b.end%Chunk == 0 {
			b.inline = b.end
			b.end += inlineHeaderSize
		}
		n := copy(b.slot[b.end:align(b.end, Chunk)], data)
		b.end, data = b.end+n, data[n:]
		be.PutUint32(b.slot[b.inline:], inlineBit|uint32(b.end-b.inline-inlineHeaderSize))
	}
}

// ICRC appends the placeholder that ends a WQE of QP0 or QP1.
func (b *Builder) ICRC() { be.PutUint32(b.segment(Unit), inlineBit|4) }

// inlineSize returns the size of a WQE with so many bytes of other segments and so many inline.
func inlineSize(header, length int) int {
	if length == 0 {
		return header
	}
	const perChunk = Chunk - inlineHeaderSize
	beyondFirst := max(0, length-(perChunk-header%Chunk))
	segments := 1 + (beyondFirst+perChunk-1)/perChunk
	return header + align(length+segments*inlineHeaderSize, Unit)
}
