package fabric

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

func (f *Fabric) onTail(e sim.Event) {
	p, packet := f.portOf(e.Upcoming), f.packets.at(packetIndex(e.Arg()))
	packet.inPort = p.number
	p.arrive(packet)
}

// arrive takes a packet off the link: its head at a switch, and else its tail.
func (p *Port) arrive(packet *Packet) {
	if packet.epoch != p.epoch {
		p.Drop(packet, LinkDown)
		return
	}
	p.countReceived(packet)
	p.node.dataHops += packet.dataHops()
	if vl := packet.LRH.VL; vl != wire.VL15 {
		if !p.store(p.lane(vl), packet) {
			p.overrun(vl)
		}
	} else if p.holdVL15() {
		packet.flags |= buffered
	} else {
		p.Count(wire.PerfVL15Dropped)
		p.Drop(packet, VL15Overflow)
		return
	}
	p.admit(packet)
}

// store gives a packet room in the buffer of a data lane, and reports whether there was any.
func (p *Port) store(l *lane, packet *Packet) bool {
	packet.flags |= buffered
	l.held += packet.blocks()
	return l.held <= p.capacity
}

func (p *Port) overrun(vl wire.VL) {
	sim.Broken("port %d of %v was sent more on VL %d than it gave credit for", p.number, p.node.spec, vl)
}

// admit hands a packet in the port's buffer to the node, if the port's state and the node allow.
func (p *Port) admit(packet *Packet) {
	n := p.node
	if packet.flags&corrupted != 0 {
		p.countCorruption(packet)
	}
	if packet.LRH.VL != wire.VL15 && p.state < wire.PortArmed {
		p.Drop(packet, LinkDown)
		return
	}
	n.take(parkedPacket{packet, !n.isSwitch})
}

// countCorruption blames the first link that a bad packet crosses. A cut-through switch cannot stop it, but marks it.
func (p *Port) countCorruption(packet *Packet) {
	if packet.flags&markedBad != 0 {
		p.Count(wire.PerfRcvRemotePhysicalErrors)
		return
	}
	packet.flags |= markedBad
	p.Count(wire.PerfLocalPhysicalErrors)
	if packet.fault != 0 && p.node.fabric.faults[packet.fault-1].perBit {
		p.Count(wire.PerfSymbolErrors)
	}
}

// parkedPacket is one that a node is yet to take: to relay it, or as its last stop.
type parkedPacket struct {
	*Packet
	forThisNode bool
}

func (n *Node) take(packet parkedPacket) {
	in := n.port(packet.inPort)
	switch {
	case n.stalled:
		n.parked = append(n.parked, packet)
	case !packet.forThisNode && n.hooks.Relay != nil:
		n.hooks.Relay.Relay(in, packet.Packet)
	case packet.isCorrupted():
		in.Drop(packet.Packet, BadCRC)
	case !packet.forThisNode || n.hooks.Arrive == nil || !n.isSwitch && !in.Accepts(&packet.LRH):
		in.Drop(packet.Packet, NoRoute)
	default:
		n.hooks.Arrive(in, packet.Packet)
	}
}

// Deliver has a switch keep a packet for its own port 0. It goes to [Hooks.Arrive] once its tail is in.
func (p *Port) Deliver(packet *Packet) {
	p.deliverAt(packet, p.node.sim.Now().Add(p.WireTime(packet.Size())))
}

func (p *Port) deliverAt(packet *Packet, at sim.Time) {
	packet.inPort = p.number
	p.node.sim.Schedule(at, p.node.fabric.actions.deliver, uint8(p.number), uint32(packet.index))
}

func (f *Fabric) onDelivery(e sim.Event) {
	f.nodes[e.Node()].take(parkedPacket{f.packets.at(packetIndex(e.Arg())), true})
}

// Consume ends a packet that has reached the node it is for. Its room in the port's buffer is free from doneAt.
func (p *Port) Consume(packet *Packet, doneAt sim.Time) {
	p.emit(Event{Kind: Rx}, packet)
	p.ConsumeInTransit(packet, doneAt)
}

// ConsumeInTransit is [Port.Consume] for a packet whose contents the node will send on in a new one. Observers see
// no Rx event. The node gives the identity that is returned to [Packet.Continue].
func (p *Port) ConsumeInTransit(packet *Packet, doneAt sim.Time) Identity {
	n, identity := p.node, Identity{packet.provenance, packet.IsCopy()}
	now := n.sim.Now()
	n.digest.add(Rx, now, packet)
	n.release(packet, max(now, doneAt))
	n.Discard(packet)
	return identity
}

// Drop ends a packet that has come to this port's node, and that the node will neither accept nor send on.
func (p *Port) Drop(packet *Packet, reason DropReason) {
	n := p.node
	now := n.sim.Now()
	n.digest.add(Drop, now, packet)
	p.emit(Event{Kind: Drop, Reason: reason}, packet)
	n.release(packet, now)
	n.Discard(packet)
}

// holdVL15 reports whether the port had room for another subnet management packet.
func (p *Port) holdVL15() bool {
	now, l := p.node.sim.Now(), p.lane(wire.VL15)
	p.vl15Freed = slices.DeleteFunc(p.vl15Freed, func(at sim.Time) bool { return at <= now })
	if int(l.held)+len(p.vl15Freed) >= p.node.vl15Buffer {
		return false
	}
	l.held++
	return true
}
