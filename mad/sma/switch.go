package sma

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

const (
	linearCapacity    = int(wire.MaxUnicastLID) + 1
	multicastCapacity = 1024
	firstMulticastLID = wire.MaxUnicastLID + 1
	portsPerMask      = 16
)

// relay is what the agent knows of a switch beyond what the data path does.
type relay struct {
	// stored has the fields of SwitchInfo that can be set, but for the top of the linear table.
	stored attr.SwitchInfo
	// linear is the whole forwarding table, if an SMP has written it. The data path has the part up to LinearFDBTop.
	linear    []wire.PortNum
	multicast map[uint32]attr.MulticastBlock // By modifier.
}

func (a *Agent) serveSwitch(r *request) wire.MADStatus {
	switch r.m.Attribute() {
	case wire.AttrSwitchInfo:
		return a.serveSwitchInfo(r)
	case wire.AttrLinearForwardingTable:
		return a.serveLinear(r)
	case wire.AttrMulticastForwardingTable:
		return a.serveMulticast(r)
	}
	return wire.StatusUnsupportedAttribute
}

func (a *Agent) serveSwitchInfo(r *request) wire.MADStatus {
	status := success
	if r.set {
		status = a.setSwitchInfo(r)
	}
	info := a.switchInfo()
	info.Encode(r.reply)
	return status
}

// switchInfo returns the attribute of a switch.
func (a *Agent) switchInfo() attr.SwitchInfo {
	const anyPorts = 1 // An SL-to-VL Set may name all inputs, all outputs or both.
	info := made(&a.relay).stored
	info.LinearFDBCap, info.MulticastFDBCap = uint16(linearCapacity), multicastCapacity
	info.LinearFDBTop = wire.LID(max(len(a.node.Forwarding())-1, 0))
	info.OptimizedSLToVL, info.EnhancedPort0 = anyPorts, a.node.Spec().EnhancedPort0()
	info.PartitionEnforcementCap, info.InboundEnforcementCap, info.OutboundEnforcementCap = enforcementPKeys, true, true
	return info
}

// MarkPortStateChange sets that bit of a switch's SwitchInfo, so that an SM's next light sweep looks closer.
func (a *Agent) MarkPortStateChange() { made(&a.relay).stored.PortStateChange = true }

func (a *Agent) setSwitchInfo(r *request) wire.MADStatus {
	var given attr.SwitchInfo
	given.Decode(r.given)
	// A multicast top just below the first multicast LID turns multicast off.
	if top := given.MulticastFDBTop; given.LinearFDBTop > wire.MaxUnicastLID ||
		top != 0 && (top < firstMulticastLID-1 || top >= firstMulticastLID+multicastCapacity) {
		return wire.StatusInvalidField
	}
	info := &made(&a.relay).stored
	info.DefaultPort, info.LifeTime, info.MulticastFDBTop = given.DefaultPort, given.LifeTime, given.MulticastFDBTop
	info.DefaultMulticastPrimaryPort = given.DefaultMulticastPrimaryPort
	info.DefaultMulticastNotPrimaryPort = given.DefaultMulticastNotPrimaryPort
	info.PortStateChange = info.PortStateChange && !given.PortStateChange
	if size := int(given.LinearFDBTop) + 1; size != len(a.node.Forwarding()) {
		a.node.SetForwarding(a.writableLinear(size)[:size])
	}
	return success
}

// linear returns the whole forwarding table, and whether it is the agent's own. One that was installed without SMPs
// belongs to a plan.
func (a *Agent) linear() (table []wire.PortNum, own bool) {
	installed, whole := a.node.Forwarding(), made(&a.relay).linear
	if len(installed) > 0 && (len(whole) == 0 || &installed[0] != &whole[0]) {
		return installed, false
	}
	return whole, true
}

// writableLinear returns the whole forwarding table, with at least so many entries.
func (a *Agent) writableLinear(size int) []wire.PortNum {
	table, own := a.linear()
	if !own {
		table = slices.Clone(table)
	}
	for table = slices.Grow(table, max(0, size-len(table))); len(table) < size; {
		table = append(table, wire.NoPort)
	}
	a.relay.linear = table
	a.node.SetForwarding(table[:len(a.node.Forwarding())])
	return table
}

func (a *Agent) serveLinear(r *request) wire.MADStatus {
	if r.m.Modifier() >= uint32(linearCapacity/attr.LIDsPerBlock) {
		return wire.StatusInvalidField
	}
	var block attr.LinearBlock
	first := int(r.m.Modifier()) * attr.LIDsPerBlock
	if r.set {
		block.Decode(r.given)
		copy(a.writableLinear(first + len(block))[first:], block[:])
	} else {
		table, _ := a.linear()
		for i := readBlock(block[:], table, first); i < len(block); i++ {
			block[i] = wire.NoPort
		}
	}
	block.Encode(r.reply)
	return success
}

func (a *Agent) serveMulticast(r *request) wire.MADStatus {
	const blockBits, positionBits = 0x1ff, 0xf << 28
	modifier := r.m.Modifier() & (blockBits | positionBits)
	ports := a.node.Spec().NumPorts() + 1 - int(modifier>>28)*portsPerMask // From this position on.
	if ports <= 0 || modifier&blockBits >= multicastCapacity/attr.MLIDsPerBlock {
		return wire.StatusInvalidField
	}
	s := made(&a.relay)
	block := s.multicast[modifier]
	if r.set {
		block.Decode(r.given)
		for i := range block {
			block[i] &= uint16(1<<min(ports, portsPerMask) - 1)
		}
		if s.multicast == nil {
			s.multicast = map[uint32]attr.MulticastBlock{}
		}
		s.multicast[modifier] = block
	}
	block.Encode(r.reply)
	return success
}
