package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// arrivalHandler returns what takes a packet off its link, when its head has reached a switch or its tail any other node.
//
//go:noinline
func (f *Fabric) arrivalHandler() func(sim.Event) {
	return func(e sim.Event) {
		packet := f.packets.at(packetIndex(e.Arg()))
		// The node and the port come from the event, so that the processor loads them while it waits for the packet.
		n := unchecked.At(f.nodes, uint32(e.Node()))
		p, l := unchecked.At(f.ports, n.firstPort+uint32(e.Port())), packet.buffer
		if packet.inPort = p.number; packet.epoch != p.epoch {
			p.Drop(packet, LinkDown)
			return
		}
		l.received.add(packet)
		l.used += packet.blocks()
		n.dataHops += packet.dataHops()
		if packet.flags&(onVL15|corrupted|isMulticast|detailed) != 0 || p.flags&screensArrivals != 0 || l.used > p.capacity || l.received < 0 {
			p.screen(l, packet)
			return
		}
		packet.flags |= buffered
		switch {
		case n.isSwitch:
			n.relay.Relay(p, packet)
		case p.Owns(packet.LRH.DLID):
			n.hooks.Packets.Arrive(p, packet)
		default:
			n.take(p, packet, true)
		}
	}
}

// screen is the end of an arrival for the few packets that need more counting, or that the port may have to drop.
func (p *Port) screen(l *receiveLane, packet *Packet) {
	p.spillReceived(l)
	vl, n := packet.LRH.VL, p.node
	if vl != wire.VL15 && l.used > p.capacity {
		sim.Broken("port %d of %v was sent more on VL %d than it gave credit for", p.number, n.spec, vl)
	}
	if vl == wire.VL15 && !p.storeVL15(l, packet) {
		return
	}
	packet.flags |= buffered
	p.countUnusual(packet)
	switch {
	case p.state < wire.PortArmed && vl != wire.VL15:
		p.Drop(packet, LinkDown)
	case !p.operates(vl):
		p.discard(packet, NoRoute, wire.PerfMalformedPackets)
	default:
		n.take(p, packet, n.relay == nil)
	}
}

// countUnusual counts an arriving packet that is multicast, or corrupted, or whose details are counted.
func (p *Port) countUnusual(packet *Packet) {
	if packet.flags&detailed != 0 {
		p.countDetailsReceived(packet)
	}
	if packet.flags&isMulticast != 0 {
		p.Count(wire.PerfMulticastRcvPackets)
	}
	if packet.isCorrupted() {
		p.countCorruption(packet)
	}
}

// countCorruption counts a packet with a flipped bit. The first port that it reaches counts a local error. A switch
// that cuts through cannot stop the packet, but marks it as bad, so that later ports count a remote error.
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

// parkedPacket is one that has reached a stalled node.
type parkedPacket struct {
	*Packet
	forThisNode bool
}

// take gives the node's model a packet that has come in by a port, either as its destination or to relay.
func (n *Node) take(in *Port, packet *Packet, forThisNode bool) {
	switch {
	case n.stalled:
		n.parked = append(n.parked, parkedPacket{packet, forThisNode})
	case !forThisNode:
		n.relay.Relay(in, packet)
	case packet.isCorrupted():
		in.Drop(packet, BadCRC)
	case n.hooks.Packets == nil || !n.isSwitch && !in.Accepts(&packet.LRH) && packet.flags&isMulticast == 0:
		in.Drop(packet, NoRoute)
	default:
		n.hooks.Packets.Arrive(in, packet)
	}
}

// Deliver has a switch keep a packet for its own port 0. It goes to [PacketHandler.Arrive] once its tail is in.
func (p *Port) Deliver(packet *Packet) {
	p.deliverAt(packet, p.node.sim.Now().Add(p.WireTime(packet.Size())))
}

func (p *Port) deliverAt(packet *Packet, at sim.Time) {
	packet.inPort = p.number
	p.node.sim.Schedule(at, p.node.fabric.actions.deliver, uint8(p.number), uint32(packet.index))
}

func (f *Fabric) onDelivery(e sim.Event) {
	f.nodes[e.Node()].take(f.portOf(e.Upcoming), f.packets.at(packetIndex(e.Arg())), true)
}

// Consume ends a packet that has reached the node it is for. Its room in the port's buffer is free from doneAt.
func (p *Port) Consume(packet *Packet, doneAt sim.Time) {
	p.showArrival(packet)
	p.node.end(Rx, packet, doneAt)
}

// ConsumeAndKeep is [Port.Consume] for a packet that the node will read again. It must give that to [Node.DiscardKept] in the end.
func (p *Port) ConsumeAndKeep(packet *Packet, doneAt sim.Time) {
	p.showArrival(packet)
	p.node.noteEnd(Rx, packet, doneAt)
	p.node.worker.kept++
}

func (p *Port) showArrival(packet *Packet) {
	if p.node.Observed(Rx) {
		p.emit(Event{Kind: Rx}, packet)
	}
}

// ConsumeInTransit is [Port.Consume] for a packet whose contents the node will send on in a new one. Observers see
// no Rx event. The node gives the identity that is returned to [Packet.Continue].
func (p *Port) ConsumeInTransit(packet *Packet, doneAt sim.Time) Identity {
	identity := Identity{packet.provenance, packet.IsCopy()}
	p.node.end(Rx, packet, doneAt)
	return identity
}

// Drop ends a packet that has come to this port's node, and that the node will neither accept nor send on.
func (p *Port) Drop(packet *Packet, reason DropReason) {
	p.countDrop(packet, reason)
	p.emit(Event{Kind: Drop, Reason: reason}, packet)
	p.node.end(Drop, packet, 0)
}

// discard drops a packet, and counts it.
func (p *Port) discard(packet *Packet, reason DropReason, counter wire.PerfCounter) {
	p.Count(counter)
	p.Drop(packet, reason)
}

// end is [Node.noteEnd] for a packet that then returns to the pool.
func (n *Node) end(kind EventKind, packet *Packet, doneAt sim.Time) {
	n.noteEnd(kind, packet, doneAt)
	n.Discard(packet)
}

// noteEnd notes a packet's end in the digest, and frees its room from doneAt or else from now.
func (n *Node) noteEnd(kind EventKind, packet *Packet, doneAt sim.Time) {
	now := n.sim.Now()
	n.digest.add(kind, now, packet)
	packet.release(max(now, doneAt))
}
