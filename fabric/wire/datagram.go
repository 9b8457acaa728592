package wire

// DatagramHeaderSize is the size of a local datagram's LRH, BTH and DETH.
const DatagramHeaderSize = lrhSize + bthSize + 8

// AppendDatagram appends the headers alone of a local datagram with a payload of the given size,
// as a driver builds them for QP0 and QP1.
func (h *Headers) AppendDatagram(dst []byte, payload int) []byte {
	words := (h.PacketSize(payload) - vcrcSize) / wordSize
	dst = be.AppendUint16(append(dst, uint8(h.LRH.VL)<<4, uint8(h.LRH.SL)<<4|nextLocal), uint16(h.LRH.DLID))
	dst = be.AppendUint32(dst, uint32(words)<<16|uint32(h.LRH.SLID))
	return h.appendExtensions(h.BTH.append(dst, padding(payload)))
}

// DecodeDatagram reads what [Headers.AppendDatagram] wrote.
func (h *Headers) DecodeDatagram(b *[DatagramHeaderSize]byte) {
	h.LRH = LRH{VL(b[0] >> 4), SL(b[1] >> 4), LID(be.Uint16(b[2:])), LID(be.Uint16(b[6:]))}
	h.BTH = decodeBTH(b[lrhSize:])
	h.decodeExtensions(b[lrhSize+bthSize:])
}
