package sma

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// Set writes an attribute of subnet management through a port, as [Agent.Get] reads one: at once, and without an M_Key.
func (a *Agent) Set(port wire.PortNum, id wire.Attribute, modifier uint32, data *[wire.SMPDataSize]byte) wire.MADStatus {
	m := wire.NewMAD(wire.MADHeader{Class: wire.ClassSubn, Method: wire.MethodSet, Attribute: id, Modifier: modifier})
	return a.serveSubnet(&request{end: a.endPort(port), from: FromDriver(), m: &m, set: true, given: data[:], reply: m.SMPData()[:]})
}

// PortInfo returns a port's attribute, without the cost of encoding it.
func (a *Agent) PortInfo(number wire.PortNum) attr.PortInfo {
	var scratch port
	return a.infoOf(a.recordOr(&scratch, number))
}

// InstallPortInfo gives a port the address and the link settings of an attribute, as a Set would that changes neither the
// port's state nor its training. A port that no SMP has asked about yet keeps only the settings that act on packets.
func (a *Agent) InstallPortInfo(number wire.PortNum, info *attr.PortInfo) {
	var scratch port
	p := a.recordOr(&scratch, number)
	if !a.isOuter(p) {
		a.setAddress(p, info)
	}
	if !a.isBasePort0(p) {
		a.setLink(p, info)
	}
}

// recordOr returns the agent's record of a port, or if there is none yet fills in a temporary one. Instant bring-up visits
// every port, and in a full subnet their records would take 80 MB.
func (a *Agent) recordOr(scratch *port, number wire.PortNum) *port {
	if p := a.ports[number]; p != nil {
		return p
	}
	*scratch = a.newPort(number)
	return scratch
}
