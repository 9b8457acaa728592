package wire

const grhVersion = 6

// GRH is the global route header.
type GRH struct {
	TrafficClass uint8
	HopLimit     uint8
	FlowLabel    uint32
	SGID, DGID   GID
}

// MaxFlowLabel is the highest flow label, which has 20 bits.
const MaxFlowLabel = 1<<20 - 1

// Reply returns the header for an answer to a packet that came with this one. As in Linux, it keeps the traffic class and
// the flow label, and has the highest hop limit. It returns nil for a nil header, since a local packet gets a local answer.
func (g *GRH) Reply() *GRH {
	if g == nil {
		return nil
	}
	return &GRH{TrafficClass: g.TrafficClass, HopLimit: 0xff, FlowLabel: g.FlowLabel, SGID: g.DGID, DGID: g.SGID}
}

// AppendGRH appends the GRH, if there is one, of a packet with a payload of the given size.
func (h *Headers) AppendGRH(dst []byte, payload int) []byte {
	g := h.GRH
	if g == nil {
		return dst
	}
	following := h.PacketSize(payload) - lrhSize - GRHSize - vcrcSize
	dst = be.AppendUint32(dst, grhVersion<<28|uint32(g.TrafficClass)<<20|g.FlowLabel&MaxFlowLabel)
	dst = append(be.AppendUint16(dst, uint16(following)), nextTransport, g.HopLimit)
	return append(append(dst, g.SGID[:]...), g.DGID[:]...)
}

// DecodeGRH reads a header from a packet, or from the start of the buffer in which a datagram was received.
func DecodeGRH(b *[GRHSize]byte) *GRH {
	word := be.Uint32(b[:])
	return &GRH{TrafficClass: uint8(word >> 20), HopLimit: b[7], FlowLabel: word & MaxFlowLabel, SGID: GID(b[8:24]), DGID: GID(b[24:])}
}
