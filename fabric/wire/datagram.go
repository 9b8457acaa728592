package wire

// DatagramHeaderSize is the size of a local datagram's LRH, BTH and DETH.
const DatagramHeaderSize = lrhSize + bthSize + 8

// AppendDatagram appends the headers alone of a local datagram with a payload of the given size,
// as a driver builds them for QP0 and QP1.
func (h *Headers) AppendDatagram(dst []byte, payload int) []byte {
	dst = h.LRH.append(dst, nextLocal, h.PacketSize(payload)-vcrcSize)
	return h.appendExtensions(h.BTH.append(dst, padding(payload)))
}

// DecodeDatagram reads what [Headers.AppendDatagram] wrote.
func (h *Headers) DecodeDatagram(b *[DatagramHeaderSize]byte) {
	h.LRH = decodeLRH(b[:])
	h.BTH = decodeBTH(b[lrhSize:])
	h.decodeExtensions(b[lrhSize+bthSize:])
}
