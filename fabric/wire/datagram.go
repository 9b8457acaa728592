package wire

// The sizes of a datagram's headers, as a driver builds them for QP0 and QP1.
const (
	DatagramHeaderSize = lrhSize + bthSize + 8 // An LRH, a BTH and a DETH.
	GlobalHeaderSize   = DatagramHeaderSize + GRHSize
)

// DecodeDatagram reads what [Headers.AppendHeaders] wrote for a datagram without immediate data.
// The headers must have one of the two sizes above, which tells whether there is a GRH.
func (h *Headers) DecodeDatagram(b []byte) {
	h.LRH, b = decodeLRH(b), b[lrhSize:]
	if len(b) == GlobalHeaderSize-lrhSize {
		h.GRH, b = DecodeGRH((*[GRHSize]byte)(b)), b[GRHSize:]
	}
	h.BTH = decodeBTH(b)
	h.decodeExtensions(b[bthSize:])
}
