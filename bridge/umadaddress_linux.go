package bridge

import (
	"encoding/binary"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

// Offsets of the address in struct ib_user_mad_hdr. The QP, the LID and the flow label are big-endian.
const (
	atQP           = 20
	atLID          = 28
	atSL           = 30
	atPathBits     = 31
	atHasGRH       = 32
	atGIDIndex     = 33
	atHopLimit     = 34
	atTrafficClass = 35
	atGID          = 36 // The peer's.
	atFlowLabel    = 52
	atPKeyIndex    = 56
)

// decodeAddress returns where a header sends its message. It fails if that names a source GID which the port lacks.
func (f *file) decodeAddress(header []byte) (to mad.Address, ok bool) {
	to = mad.Address{
		QP:       wire.QPN(binary.BigEndian.Uint32(header[atQP:]) & 0xffffff),
		LID:      wire.LID(binary.BigEndian.Uint16(header[atLID:])),
		SL:       wire.SL(header[atSL] & 0xf),
		PathBits: header[atPathBits] & 0x7f,
	}
	if len(header) == headerSize {
		to.PKeyIndex = host.Uint16(header[atPKeyIndex:])
	}
	if header[atHasGRH] == 0 {
		return to, true
	}
	source, ok := f.conn.adapter.agent.GID(f.port, header[atGIDIndex])
	to.GRH = &wire.GRH{
		TrafficClass: header[atTrafficClass], HopLimit: header[atHopLimit], SGID: source, DGID: wire.GID(header[atGID:]),
		FlowLabel: binary.BigEndian.Uint32(header[atFlowLabel:]) & wire.MaxFlowLabel,
	}
	return to, ok
}

func (f *file) encodeAddress(header []byte, peer mad.Address) {
	binary.BigEndian.PutUint32(header[atQP:], uint32(peer.QP))
	binary.BigEndian.PutUint16(header[atLID:], uint16(peer.LID))
	header[atSL], header[atPathBits] = byte(peer.SL), peer.PathBits
	if len(header) == headerSize {
		host.PutUint16(header[atPKeyIndex:], peer.PKeyIndex)
	}
	if route := peer.GRH; route != nil {
		header[atHasGRH], header[atHopLimit], header[atTrafficClass] = 1, route.HopLimit, route.TrafficClass
		header[atGIDIndex], _ = f.conn.adapter.agent.GIDIndex(f.port, route.SGID)
		copy(header[atGID:], route.DGID[:])
		binary.BigEndian.PutUint32(header[atFlowLabel:], route.FlowLabel)
	}
}
