package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Send queues a packet that this node has made. It cannot leave before readyAt, nor can those behind it on its lane.
// A packet for the port's own LID comes back without using the link, as does everything sent on a switch's port 0.
// One that the port's state does not allow is dropped when its turn comes.
func (p *Port) Send(packet *Packet, readyAt sim.Time) {
	n := p.node
	n.finish(packet)
	packet.readyAt = max(readyAt, n.sim.Now())
	packet.flags |= unsent
	if packet.length > 0 && packet.BTH.DestQP > wire.QP1 {
		packet.flags |= isData
	}
	if packet.LRH.VL != wire.VL15 {
		if packet.LRH.VL = p.VL(packet.LRH.SL); packet.LRH.VL == wire.VL15 {
			packet.flags |= unmapped
		}
	}
	if p.number == 0 || !n.isSwitch && p.Owns(packet.LRH.DLID) {
		packet.flags |= loopsBack
	}
	p.queueForWake(packet)
}

// Withhold drops a packet that this node has made, instead of sending it.
func (p *Port) Withhold(packet *Packet, reason DropReason) {
	p.node.finish(packet)
	p.Drop(packet, reason)
}

func (n *Node) finish(packet *Packet) {
	n.serial++
	if packet.flags&continued == 0 {
		packet.provenance = provenance{origin: n.Index(), serial: n.serial}
	}
	packet.size = uint16(packet.PacketSize(packet.Len()))
}

// queueForWake queues a packet on the lane in its header, and leaves the sending to an event.
func (p *Port) queueForWake(packet *Packet) {
	vl := packet.LRH.VL
	if packet.flags&loopsBack != 0 {
		vl = wire.VL15 // It needs no credit.
	}
	if p.enqueue(packet, vl) {
		p.wake(max(packet.readyAt, p.busyUntil))
	}
}

// enqueue reports whether the packet is the head of its lane. If not, it changes nothing about what is sent next.
func (p *Port) enqueue(packet *Packet, vl wire.VL) bool {
	l := &p.lane0
	if vl != 0 {
		l = p.lane(vl)
		p.expectCredit() // Each may change the choice of lane.
	}
	l.push(packet)
	p.waiting |= 1 << vl
	return l.head == packet
}

func (p *Port) dequeue(l *lane, vl wire.VL, now sim.Time) *Packet {
	packet := l.head
	l.head, packet.next, l.movedAt = packet.next, nil, now
	if l.head == nil {
		l.tail = nil
		p.waiting &^= 1 << vl
	}
	if p.flags&lacksCredit != 0 {
		p.waited += max(0, now.Sub(p.blocked))
		p.blocked, p.flags = sim.Never, p.flags&^lacksCredit
	}
	return packet
}

// serve sends a packet if one can leave now, and sees to it that the port is woken when the next can.
// A call that was not needed changes nothing.
func (p *Port) serve(now sim.Time) {
	for p.waiting != 0 {
		if p.waiting != 1 || p.flags&lane0Unserved != 0 {
			if !p.arbitrate(now) {
				return
			}
			continue
		}
		head := p.lane0.head
		start := max(p.busyUntil, head.readyAt)
		switch {
		case !p.hasCredit(&p.lane0, head):
			p.block(max(start, now))
			return
		case start > now:
			p.wake(start)
			return
		default:
			p.transmit(0, now)
		}
	}
}

// block notes that a packet which could leave at a time has no credit. The credit will wake the port.
func (p *Port) block(from sim.Time) {
	p.expectCredit()
	p.blocked, p.flags = min(p.blocked, from), p.flags|lacksCredit
	if p.flags&watchdogSet == 0 {
		p.setWatchdog()
	}
}

func (p *Port) wake(at sim.Time) {
	if at < p.wakeAt {
		p.wakeAt = at
		p.node.sim.Schedule(at, p.node.fabric.actions.wake, uint8(p.number), 0)
	}
}

func (f *Fabric) onWake(e sim.Event) {
	p := f.portOf(e.Upcoming)
	if now := e.At(); now == p.wakeAt {
		p.wakeAt = sim.Never
		p.serve(now)
	}
}

func (p *Port) transmit(vl wire.VL, now sim.Time) {
	l := p.lane(vl)
	packet := p.dequeue(l, vl, now)
	tailAt := now.Add(p.WireTime(packet.Size()))
	p.busyUntil = tailAt.Add(p.gap)
	p.node.release(packet, tailAt)
	if packet.flags&loopsBack == 0 {
		packet.LRH.VL = vl
	}
	if p.depart(packet, tailAt) {
		if vl != wire.VL15 {
			l.spent += packet.blocks()
		}
		p.launch(packet, now, tailAt)
	}
}

// depart tells the node's model, observers and faults of a packet that leaves, and reports whether it takes the link.
func (p *Port) depart(packet *Packet, tailAt sim.Time) bool {
	n, flags := p.node, packet.flags
	packet.flags &^= unsent | requeued
	if flags&unsent != 0 {
		n.digest.add(Tx, n.sim.Now(), packet)
		if n.hooks.Leave != nil {
			n.hooks.Leave(p, packet, tailAt)
		}
	}
	if flags&unmapped != 0 || !p.carries(packet.LRH.VL) {
		reason, counter := LinkDown, wire.PerfInactiveDiscards
		if flags&unmapped != 0 {
			reason, counter = NoRoute, wire.PerfXmitDiscards
		}
		p.Count(counter)
		p.Drop(packet, reason)
		return false
	}
	if n.fabric.watchers.watchHops && flags&requeued == 0 && !p.witness(packet, flags&(unsent|continued) == unsent, tailAt) {
		return false
	}
	if flags&loopsBack != 0 {
		p.deliverAt(packet, tailAt)
		return false
	}
	return true
}

// carries reports whether the port's state lets it send on a lane.
func (p *Port) carries(vl wire.VL) bool {
	return p.state == wire.PortActive || vl == wire.VL15 && p.state != wire.PortDown
}

// launch puts a packet on the link. A switch hears of its head, and any other node of its tail.
func (p *Port) launch(packet *Packet, now, tailAt sim.Time) {
	n := p.node
	reached, action := tailAt, n.fabric.actions.tail
	p.countSent(packet)
	packet.epoch = p.epoch
	if p.flags&peerIsSwitch != 0 {
		reached, action = now+sim.Time(n.fabric.config.SwitchDelay), n.fabric.actions.head
	}
	n.sim.Send(p.peerNode, reached+sim.Time(p.delay), action, uint8(p.peerPort), uint32(packet.index))
}
