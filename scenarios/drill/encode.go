package drill

import "github.com/ibfab/ibfab/fabric/wire"

// The peer's segments are written here from the format's rules, and not by package rmpp, which is what is on trial.

// single reports whether the message is one MAD of the RMPP protocol.
func (m *message) single() bool { return m.hasRMPP && !m.whole }

// size returns how many bytes are described.
func (m *message) size() int64 {
	if m.single() {
		return wire.MADSize
	}
	return wire.MADSize - m.room + m.length
}

func (m *message) segments() int64 { return max(1, (m.length+m.room-1)/m.room) }

// encode returns the first size bytes of the message, with a segment number in its RMPP header.
func (m *message) encode(segment, size int64) []byte {
	b := make([]byte, max(size, wire.MADSize))
	first := (*wire.MAD)(b)
	first.SetHeader(m.header)
	offset := m.header.Class.DataOffset()
	for i := wire.RMPPHeaderEnd; i < offset; i++ {
		b[i] = byte(i)
	}
	if m.header.Class.HasOUI() {
		first.SetOUI(m.values.oui())
	}
	m.fill(b[offset:], segment)
	if m.hasRMPP {
		first.SetRMPP(m.rmppHeader(segment))
	}
	if m.header.Class == wire.ClassSubnDirected {
		m.writeRoute(first)
	}
	for _, p := range m.patches {
		if p.offset < int64(len(b)) {
			copy(b[p.offset:], p.bytes)
		}
	}
	return b[:size]
}

func (m *message) fill(data []byte, segment int64) {
	var skipped int64
	if m.single() {
		if m.rmpp.Type != wire.RMPPData || segment < 1 {
			return
		}
		skipped = (segment - 1) * m.room
	}
	start := int64(m.values.number("fill", 0)) + skipped
	for i := range min(int64(len(data)), m.length-skipped) {
		data[i] = byte((start + i) % fillPeriod)
	}
}

func (m *message) rmppHeader(segment int64) wire.RMPPHeader {
	h := m.rmpp
	h.Segment = uint32(segment)
	var payload int64
	if h.Type == wire.RMPPData && m.single() {
		var flags wire.RMPPFlags
		padding := m.segments()*m.room - m.length
		if segment == 1 {
			flags, payload = wire.RMPPFirst, m.segments()*wire.RMPPPayloadSize-padding
		}
		if segment == m.segments() {
			flags, payload = flags|wire.RMPPLast, wire.RMPPPayloadSize-padding
		}
		if !m.values.has("flags") {
			h.Flags |= flags
		}
	}
	key := "paylen"
	if h.Type == wire.RMPPAck {
		key = "win"
	}
	h.LengthOrWindow = uint32(m.values.number(key, uint64(payload)))
	return h
}

func (m *message) writeRoute(smp *wire.MAD) {
	data := *smp.SMPData()
	clear(smp[wire.MADHeaderSize:])
	*smp.SMPData() = data

	exits := make([]wire.PortNum, len(m.path))
	for hop, port := range m.path {
		exits[hop] = wire.PortNum(port)
	}
	const permissive = uint64(wire.PermissiveLID)
	smp.SetRoute(wire.LID(m.values.number("drslid", permissive)), exits, wire.LID(m.values.number("drdlid", permissive)))
	smp.SetHopPointer(uint8(m.values.number("hop", 0)))
	copy(smp.ReturnPath()[1:], m.rpath)
}
