package sm

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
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
		if end.info.Capabilities&wire.CapMulticastFDBTop != 0 {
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
	blocks := blocksFor(len(table), wire.LIDsPerBlock)
	n.forwarding = append(n.forwarding, make([]forwardingBlock, max(blocks-len(n.forwarding), 0))...)[:blocks]
	for i := range n.forwarding {
		var wanted wire.LinearBlock
		for j := copy(wanted[:], blockOf(table, i, wire.LIDsPerBlock)); j < len(wanted); j++ {
			wanted[j] = wire.NoPort
		}
		if block := &n.forwarding[i]; !block.known || block.exits != wanted {
			block.exits, block.known = wanted, false
			s.set(&n.ports[0], wire.AttrLinearForwardingTable, uint32(i), &block.exits, func([]byte) { block.known = true })
		}
	}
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
		if slToVL := s.subnet.planned.SLToVL(); !n.isSwitch() && p.info.Capabilities&wire.CapSLMapping != 0 {
			s.set(p, wire.AttrSLToVLTable, 0, &slToVL, done())
		}
		for number, block := range arbitrationBlocks(p, s.subnet.planned.Arbitration()) {
			if block != nil {
				s.set(p.end(), wire.AttrVLArbitrationTable, wire.VLArbitrationModifier(p.number, number), block, done())
			}
		}
	}
}

func (s *sweep) setMaps(n *node) {
	slToVL, done := s.subnet.planned.SLToVL(), countdown(func() { n.mapsSet = true })
	if n.switchInfo.OptimizedSLToVL&1 != 0 {
		s.set(&n.ports[0], wire.AttrSLToVLTable, wire.AllInputPorts|wire.AllOutputPorts, &slToVL, done())
		return
	}
	for in := range n.ports {
		for out := range n.outerPorts() {
			s.set(&n.ports[0], wire.AttrSLToVLTable, wire.SLToVLModifier(wire.PortNum(in), out.number), &slToVL, done())
		}
	}
}

// arbitrationBlocks returns the blocks that a port has room for, by number.
func arbitrationBlocks(p *port, tables wire.VLArbitration) (blocks [wire.HighPriorityBlock + 2]*wire.VLWeightBlock) {
	fill := func(first int, entries []wire.VLWeight, capacity uint8) {
		entries = entries[:min(len(entries), int(capacity))]
		for i := range blocksFor(min(int(capacity), wire.MaxArbitrationEntries), wire.VLWeightsPerBlock) {
			blocks[first+i] = new(wire.VLWeightBlock)
			copy(blocks[first+i][:], blockOf(entries, i, wire.VLWeightsPerBlock))
		}
	}
	fill(wire.LowPriorityBlock, tables.Low, p.info.VLArbLowCap)
	fill(wire.HighPriorityBlock, tables.High, p.info.VLArbHighCap)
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
