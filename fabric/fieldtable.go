package fabric

import "github.com/ibfab/ibfab/fabric/wire"

func ofKinds(kinds kindSet) func(*Event) bool {
	return func(e *Event) bool { return kinds.has(e.Kind) }
}

func hasPacket(e *Event) bool { return e.Packet != nil }
func hasMAD(e *Event) bool    { return e.MAD != nil }
func hasRMPP(e *Event) bool   { return e.MAD != nil && e.MAD.IsRMPP() }

func hasWindow(e *Event) bool { return hasRMPP(e) && e.MAD.RMPP().Type == wire.RMPPAck }

func hasTrap(e *Event) bool {
	if e.MAD == nil {
		return false
	}
	_, ok := e.MAD.TrapNumber()
	return ok
}

func hasSourceLID(e *Event) bool      { return e.Packet != nil || e.SLID != 0 }
func hasDestinationLID(e *Event) bool { return e.Packet != nil || e.DLID != 0 }

func inMADHeader(set func(*wire.MADHeader, uint64)) func(*Packet, uint64) {
	return func(p *Packet, value uint64) {
		header := p.MAD().Header()
		set(&header, value)
		p.MAD().SetHeader(header)
	}
}

func inRMPPHeader(set func(*wire.RMPPHeader, uint64)) func(*Packet, uint64) {
	return func(p *Packet, value uint64) {
		header := p.MAD().RMPP()
		set(&header, value)
		p.MAD().SetRMPP(header)
	}
}

// madStatus leaves out the direction bit, which shares the status word of a directed route's SMP.
func madStatus(m *wire.MAD) (status, direction wire.MADStatus) {
	if m.Class() == wire.ClassSubnDirected {
		direction = m.Status() & wire.StatusReturning
	}
	return m.Status() &^ direction, direction
}

const addressedKinds = packetKinds | 1<<Timeout | 1<<Post | 1<<Snoop

var fields = [fieldCount]fieldInfo{
	EventField: {name: "event", bits: 4, words: eventKindNames, has: ofKinds(everyKind),
		get: func(e *Event) uint64 { return uint64(e.Kind) }},
	NodeField: {name: "node", bits: 31, has: ofKinds(everyKind),
		get: func(e *Event) uint64 { return uint64(e.Node) }},
	PortField: {name: "port", bits: 8, has: ofKinds(everyKind),
		get: func(e *Event) uint64 { return uint64(e.Port) }},
	ReasonField: {name: "reason", bits: 8, words: dropReasonNames, has: ofKinds(1 << Drop),
		get: func(e *Event) uint64 { return uint64(e.Reason) }},
	MethodField: {name: "method", bits: 8, words: postMethodNames, has: ofKinds(1 << Post),
		get: func(e *Event) uint64 { return uint64(e.Method) }},
	PointField: {name: "point", bits: 8, words: wire.SnoopPointNames(), has: ofKinds(1 << Snoop),
		get: func(e *Event) uint64 { return uint64(e.Point) }},
	StateField: {name: "state", bits: 4, words: stateNames, has: ofKinds(1 << PortState),
		get: func(e *Event) uint64 { return uint64(e.State) }},
	FaultField: {name: "fault", bits: 32, has: func(e *Event) bool { return e.Fault != nil },
		get: func(e *Event) uint64 { return e.Fault.Number() }},
	VLField: {name: "vl", bits: 4, has: ofKinds(packetKinds | 1<<Deadlock),
		get: func(e *Event) uint64 { return uint64(e.VL) }},
	SLField: {name: "sl", bits: 4, has: ofKinds(addressedKinds),
		get: func(e *Event) uint64 { return uint64(e.SL) },
		set: func(p *Packet, v uint64) { p.LRH.SL = wire.SL(v) }},
	SLIDField: {name: "slid", bits: 16, has: hasSourceLID,
		get: func(e *Event) uint64 { return uint64(e.SLID) },
		set: func(p *Packet, v uint64) { p.LRH.SLID = wire.LID(v) }},
	DLIDField: {name: "dlid", bits: 16, has: hasDestinationLID,
		get: func(e *Event) uint64 { return uint64(e.DLID) },
		set: func(p *Packet, v uint64) { p.LRH.DLID = wire.LID(v) }},
	PKeyField: {name: "pkey", bits: 16, hex: true, has: hasPacket,
		get: func(e *Event) uint64 { return uint64(e.Packet.BTH.PKey) },
		set: func(p *Packet, v uint64) { p.BTH.PKey = wire.PKey(v) }},
	OpcodeField: {name: "opcode", bits: 8, hex: true, words: opcodeNames, has: hasPacket,
		get: func(e *Event) uint64 { return uint64(e.Packet.BTH.Opcode) },
		set: func(p *Packet, v uint64) { p.BTH.Opcode = wire.Opcode(v) }},
	QPField: {name: "qp", bits: 24, has: ofKinds(addressedKinds),
		get: func(e *Event) uint64 { return uint64(e.QP) },
		set: func(p *Packet, v uint64) { p.BTH.DestQP = wire.QPN(v) }},
	PSNField: {name: "psn", bits: 24, has: hasPacket,
		get: func(e *Event) uint64 { return uint64(e.Packet.BTH.PSN) },
		set: func(p *Packet, v uint64) { p.BTH.PSN = wire.PSN(v) }},
	MADClassField: {name: "mad.class", bits: 8, hex: true, has: hasMAD,
		get: func(e *Event) uint64 { return uint64(e.MAD.Class()) },
		set: inMADHeader(func(h *wire.MADHeader, v uint64) { h.Class = wire.Class(v) })},
	MADMethodField: {name: "mad.method", bits: 8, hex: true, has: hasMAD,
		get: func(e *Event) uint64 { return uint64(e.MAD.Method()) },
		set: inMADHeader(func(h *wire.MADHeader, v uint64) { h.Method = wire.Method(v) })},
	MADAttrField: {name: "mad.attr", bits: 16, hex: true, has: hasMAD,
		get: func(e *Event) uint64 { return uint64(e.MAD.Attribute()) },
		set: inMADHeader(func(h *wire.MADHeader, v uint64) { h.Attribute = wire.Attribute(v) })},
	MADStatusField: {name: "mad.status", bits: 16, hex: true, has: hasMAD,
		get: func(e *Event) uint64 { status, _ := madStatus(e.MAD); return uint64(status) },
		set: func(p *Packet, v uint64) {
			_, direction := madStatus(p.MAD())
			p.MAD().SetStatus(wire.MADStatus(v) | direction)
		}},
	MADTIDField: {name: "mad.tid", bits: 64, hex: true, has: hasMAD,
		get: func(e *Event) uint64 { return uint64(e.MAD.TID()) },
		set: func(p *Packet, v uint64) { p.MAD().SetTID(wire.TID(v)) }},
	TrapNumberField: {name: "trap.number", bits: 16, has: hasTrap,
		get: func(e *Event) uint64 { number, _ := e.MAD.TrapNumber(); return uint64(number) }},
	RMPPTypeField: {name: "rmpp.type", bits: 8, words: rmppTypeNames, has: hasRMPP,
		get: func(e *Event) uint64 { return uint64(e.MAD.RMPP().Type) },
		set: inRMPPHeader(func(h *wire.RMPPHeader, v uint64) { h.Type = wire.RMPPType(v) })},
	RMPPSegmentField: {name: "rmpp.seg", bits: 32, has: hasRMPP,
		get: func(e *Event) uint64 { return uint64(e.MAD.RMPP().Segment) },
		set: inRMPPHeader(func(h *wire.RMPPHeader, v uint64) { h.Segment = uint32(v) })},
	RMPPWindowField: {name: "rmpp.win", bits: 32, has: hasWindow,
		get: func(e *Event) uint64 { return uint64(e.MAD.RMPP().LengthOrWindow) },
		set: inRMPPHeader(func(h *wire.RMPPHeader, v uint64) { h.LengthOrWindow = uint32(v) })},
	RMPPStatusField: {name: "rmpp.status", bits: 8, has: hasRMPP,
		get: func(e *Event) uint64 { return uint64(e.MAD.RMPP().Status) },
		set: inRMPPHeader(func(h *wire.RMPPHeader, v uint64) { h.Status = wire.RMPPStatus(v) })},
	FECNField: flagField("fecn", wire.ForwardCongestion),
	BECNField: flagField("becn", wire.BackwardCongestion),
}

// flagField describes one of the single bits of the BTH.
func flagField(name string, flag wire.BTHFlags) fieldInfo {
	return fieldInfo{name: name, bits: 1, words: []string{"false", "true"}, has: hasPacket,
		get: func(e *Event) uint64 { return uint64(e.Packet.BTH.Flags & flag / flag) },
		set: func(p *Packet, v uint64) { p.BTH.Flags = p.BTH.Flags&^flag | flag*wire.BTHFlags(v) }}
}
