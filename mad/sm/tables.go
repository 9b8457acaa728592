package sm

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

func blocksFor(entries, perBlock int) int { return (entries + perBlock - 1) / perBlock }

// blockOf returns the part of a table that belongs in a block. It is short, or empty, at the table's end.
func blockOf[Entry any](table []Entry, block, perBlock int) []Entry {
	return table[min(block*perBlock, len(table)):min((block+1)*perBlock, len(table))]
}

// setForwarding writes the blocks of a switch's table that differ from the plan.
func (s *sweep) setForwarding(n *node) {
	end, table := &n.ports[0], s.subnet.planned.ForwardingTable(n.index)
	if room := int(n.switchInfo.LinearFDBCap); len(table) > room {
		s.report(fmt.Errorf("%v can forward only %d of the subnet's %d LIDs", n, room, len(table)))
		table = table[:room]
	}
	if info := n.switchInfo; len(table) > 0 && (int(info.LinearFDBTop) != len(table)-1 || info.LifeTime != switchLifeTime) {
		info.LinearFDBTop, info.LifeTime, info.PortStateChange = wire.LID(len(table)-1), switchLifeTime, false
		if end.info.Capabilities&attr.CapMulticastFDBTop != 0 {
			info.MulticastFDBTop = wire.MaxUnicastLID // No multicast LID is in use.
		}
		s.set(end, wire.AttrSwitchInfo, 0, &info, func(held []byte) {
			n.switchInfo.Decode(held)
			s.setForwardingBlocks(n, table)
		})
		return
	}
	s.setForwardingBlocks(n, table)
}

func (s *sweep) setForwardingBlocks(n *node, table []wire.PortNum) {
	blocks := blocksFor(len(table), attr.LIDsPerBlock)
	n.forwarding = append(n.forwarding, make([]forwardingBlock, max(blocks-len(n.forwarding), 0))...)[:blocks]
	for i := range n.forwarding {
		var wanted attr.LinearBlock
		for j := copy(wanted[:], blockOf(table, i, attr.LIDsPerBlock)); j < len(wanted); j++ {
			wanted[j] = wire.NoPort
		}
		if block := &n.forwarding[i]; !block.known || block.exits != wanted {
			block.exits, block.known = wanted, false
			s.set(&n.ports[0], wire.AttrLinearForwardingTable, uint32(i), &block.exits, func([]byte) { block.known = true })
		}
	}
}

// hasQoS reports whether the settings differ from the tables that ports have at power-on.
func (m *Manager) hasQoS() bool {
	arbitration := m.settings.Arbitration
	return m.settings.SLToVL != wire.SLToVL{} || len(arbitration.High)+len(arbitration.Low) > 0 || arbitration.HighLimit > 0
}

// setQoS writes the SL-to-VL and arbitration tables of the ports that have not had them.
func (s *sweep) setQoS(n *node) {
	if n.isSwitch() && !n.mapsSet {
		s.setMaps(n)
	}
	for p := range n.managedPorts() {
		if p.qosSet || p.number == 0 {
			continue
		}
		done := countdown(func() { p.qosSet = true })
		if slToVL := attr.SLToVLTable(s.subnet.planned.SLToVL()); !n.isSwitch() && p.info.Capabilities&attr.CapSLMapping != 0 {
			s.set(p, wire.AttrSLToVLTable, 0, &slToVL, done())
		}
		for number, block := range arbitrationBlocks(p, s.subnet.planned.Arbitration()) {
			if block != nil {
				s.set(p.end(), wire.AttrVLArbitrationTable, attr.VLArbitrationModifier(p.number, number), block, done())
			}
		}
	}
}

func (s *sweep) setMaps(n *node) {
	slToVL, done := attr.SLToVLTable(s.subnet.planned.SLToVL()), countdown(func() { n.mapsSet = true })
	if n.switchInfo.OptimizedSLToVL&1 != 0 {
		s.set(&n.ports[0], wire.AttrSLToVLTable, attr.AllInputPorts|attr.AllOutputPorts, &slToVL, done())
		return
	}
	for in := range n.ports {
		for out := range n.outerPorts() {
			s.set(&n.ports[0], wire.AttrSLToVLTable, attr.SLToVLModifier(wire.PortNum(in), out.number), &slToVL, done())
		}
	}
}

// arbitrationBlocks returns the blocks that a port has room for, by number.
func arbitrationBlocks(p *port, tables wire.VLArbitration) (blocks [attr.HighPriorityBlock + 2]*attr.VLWeightBlock) {
	fill := func(first int, entries []wire.VLWeight, capacity uint8) {
		entries = entries[:min(len(entries), int(capacity))]
		for i := range blocksFor(min(int(capacity), wire.MaxArbitrationEntries), attr.VLWeightsPerBlock) {
			blocks[first+i] = new(attr.VLWeightBlock)
			copy(blocks[first+i][:], blockOf(entries, i, attr.VLWeightsPerBlock))
		}
	}
	fill(attr.LowPriorityBlock, tables.Low, p.info.VLArbLowCap)
	fill(attr.HighPriorityBlock, tables.High, p.info.VLArbHighCap)
	return blocks
}

// countdown returns a source of callbacks for Sets. Once all that it gave have been called, it calls done.
func countdown(done func()) func() func([]byte) {
	left := 0
	return func() func([]byte) {
		left++
		return func([]byte) {
			if left--; left == 0 {
				done()
			}
		}
	}
}
