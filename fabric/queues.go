package fabric

import (
	"iter"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// This file lets the director look at the data lanes' queues at a stop. What it sees is the same in every engine.

// Index returns the port's place among all ports of the fabric, which is below [Fabric.NumPorts].
func (p *Port) Index() int { return int(p.node.firstPort) + int(p.number) }

// NumPorts returns how many ports the fabric has, with a port 0 for each node.
func (f *Fabric) NumPorts() int { return len(f.ports) }

// ActiveSince reports whether the port has packets to send, or has sent any since a time.
func (p *Port) ActiveSince(at sim.Time) bool { return p.waiting != 0 || p.busyUntil > at }

// WaitingLanes yields the data lanes that have packets to send.
func (p *Port) WaitingLanes() iter.Seq[wire.VL] { return (p.waiting & dataLanes).all }

// Queue yields the packets that wait on one of [Port.WaitingLanes], from its head. At a switch, the VL in their header is still
// the one that they came in on.
func (p *Port) Queue(vl wire.VL) iter.Seq[*Packet] {
	return func(yield func(*Packet) bool) {
		for packet := p.sendLane(vl).head; packet != nil && yield(packet); {
			packet = packet.next
		}
	}
}

// IsRelayed reports whether a queued packet has come in by [Packet.InPort], and was not made by the node that has it.
func (p *Packet) IsRelayed() bool { return p.flags&(buffered|sharesRoom) != 0 }

// Usage is what a port has sent on its data lanes up to some time.
type Usage struct {
	volume
	left sim.Duration // Of the packet that was leaving then.
}

// BusySince returns for how long the port's data lanes have used the link since an earlier usage, and for how many packets.
// It brings the usage up to date, and takes all packets to have left at the present rate.
func (p *Port) BusySince(earlier *Usage) (busy sim.Duration, packets int) {
	var present Usage
	for vl := range (p.node.fabric.lanes.inUse() & dataLanes).all {
		l := p.sendLane(vl)
		sent := p.sentOn(l, vl)
		present.packets += sent.packets
		present.bytes += sent.bytes
		present.left = max(present.left, l.freeAt.Sub(p.node.sim.Now()))
	}
	sent := present.packets - earlier.packets
	busy = p.totalWireTime(sent, present.bytes-earlier.bytes) + earlier.left - present.left
	*earlier = present
	return max(0, busy), int(sent)
}

// Stalled reports whether a fault keeps the node from taking packets out of its buffers.
func (n *Node) Stalled() bool { return n.stalled }
