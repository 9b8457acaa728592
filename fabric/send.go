package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Send queues a packet that this node has made. It cannot leave before readyAt, nor can those behind it on its lane.
// A packet for the port's own LID comes back without using the link, as does everything sent on a switch's port 0.
// One that the port may not send is dropped when its turn comes.
func (p *Port) Send(packet *Packet, readyAt sim.Time) {
	n := p.node
	n.finish(packet)
	packet.readyAt = max(readyAt, n.sim.Now())
	packet.flags |= unsent
	packet.noteMulticast()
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
	p.enqueueAndWake(packet)
}

// Withhold drops a packet that this node has made, instead of sending it.
func (p *Port) Withhold(packet *Packet, reason DropReason) {
	p.node.finish(packet)
	p.Drop(packet, reason)
}

// finish gives a packet that the node has filled in its size and its serial number.
func (n *Node) finish(packet *Packet) {
	n.serial++
	if packet.flags&continued == 0 {
		packet.provenance = provenance{origin: n.Index(), serial: n.serial}
	}
	packet.size = uint16(packet.PacketSize(packet.Len()))
}

// enqueueAndWake queues a packet on the lane in its header. An event sends it, so that no hook is called from here.
func (p *Port) enqueueAndWake(packet *Packet) {
	vl := packet.LRH.VL
	packet.chargeFor(vl)
	if packet.flags&loopsBack != 0 {
		vl = wire.VL15 // It needs no credit.
	}
	p.node.fabric.openLane(vl)
	if p.enqueue(p.sendLane(vl), vl, packet) {
		p.wake(max(packet.readyAt, p.busyUntil))
	}
}

// Forward has a switch send a packet that came in by this port on a lane of another. Its head leaves as soon as it can,
// but never so early that a faster link out would run dry before the tail has come in.
func (p *Port) Forward(packet *Packet, out *Port, vl wire.VL) {
	if (out.flags&(hasStalled|limitsMTU) != 0 || vl != packet.LRH.VL) && !out.admit(packet, vl) {
		return
	}
	l, now := out.sendLane(vl), out.node.sim.Now()
	packet.readyAt = now
	switch {
	case p.byteTime > out.byteTime:
		packet.readyAt = now.Add(max(0, p.WireTime(packet.Size())-out.WireTime(packet.Size())))
	case out.mayBypassQueue(vl, now) && (l.hasRoomFor(packet.blocks(), out.capacity) || out.findsCredit(l, vl, packet.blocks())):
		out.transmit(l, vl, packet, now)
		return
	}
	if out.enqueue(l, vl, packet) {
		out.serve(now)
	}
}

// admit is the part of [Port.Forward] that most packets do not need. It reports whether the port takes a packet
// on a lane, and drops the packet if not.
func (p *Port) admit(packet *Packet, vl wire.VL) bool {
	switch {
	case p.exceedsMTU(packet):
		p.discard(packet, TooLong, wire.PerfNeighborMTUDiscards)
	case p.flags&hasStalled != 0 && p.watchdog.isStalled(vl):
		p.discard(packet, HOQ, wire.PerfHOQLifeDiscards)
	default:
		p.node.fabric.openLane(vl)
		return true
	}
	return false
}

// AllowQueueBypass turns on a short cut for a switch: a packet that [Port.Forward] would queue and then send at once
// is sent without being queued. It changes no result. The reference engine ignores the call, so that tests can compare.
func (n *Node) AllowQueueBypass() {
	for i := range n.ports {
		n.ports[i].setFlag(bypassesQueue, n.fabric.config.Threads > 0)
	}
}

// mayBypassQueue reports whether [Port.serve] would surely send a packet that is ready now and has credit, if it were queued.
func (p *Port) mayBypassQueue(vl wire.VL, now sim.Time) bool {
	return p.flags&bypassesQueue != 0 && p.waiting == 0 && p.busyUntil <= now && !p.unserved.has(vl)
}

// serve sends a packet if one can leave now, and arranges for the port to be served again when the next one can.
func (p *Port) serve(now sim.Time) {
	for p.waiting != 0 {
		vl := p.waiting.first()
		l := p.sendLane(vl)
		switch start := max(p.busyUntil, l.headSince, now); {
		case p.needsArbitration():
			l, vl = p.arbitrate(now)
		case !l.hasRoomFor(blocks(l.headBlocks), p.capacity) && !p.findsCredit(l, vl, blocks(l.headBlocks)): // [Port.hasCredit] is too large to be inlined.
			p.starve(l, vl)
			p.block(start)
			l = nil
		case start > now:
			p.wake(start)
			l = nil
		}
		if p.flags&isMetered != 0 {
			p.meter(now)
		}
		if l == nil {
			if p.flags&needsWatchdog != 0 {
				p.startWatchdog()
			}
			return
		}
		p.transmit(l, vl, p.dequeue(l, vl, now), now)
	}
}

// wake has the port served at a time, unless it is to be served earlier.
// The event names a waiting lane in the way that a credit does, only so that read-ahead knows which lane to load.
func (p *Port) wake(at sim.Time) {
	if at < p.wakeAt {
		p.wakeAt = at
		p.node.sim.Schedule(at, p.node.fabric.actions.wake, uint8(p.number), uint32(newCredit(0, p.waiting.first(), 0)))
	}
}

// reconsider has the port look at its queues again, after a change that may let a packet leave.
func (p *Port) reconsider() {
	if p.waiting != 0 {
		p.wake(max(p.node.sim.Now(), p.busyUntil))
	}
}

// wakeHandler returns what serves a port at the time that [Port.wake] has asked for.
//
//go:noinline
func (f *Fabric) wakeHandler() func(sim.Event) {
	return func(e sim.Event) {
		p := f.portOf(e.Upcoming)
		if now := e.At(); now == p.wakeAt {
			p.wakeAt = sim.Never
			p.serve(now)
		}
	}
}

// transmit sends a packet on a lane. Every packet that leaves a port does so here.
func (p *Port) transmit(l *sendLane, vl wire.VL, packet *Packet, now sim.Time) {
	tailAt := now + sim.Time(p.WireTime(packet.Size()))
	p.busyUntil, l.freeAt = tailAt, tailAt
	// The usual packet is one that a switch relays out of a buffer of its own, which a multicast copy does not have.
	usual := packet.flags&(buffered|onVL15|detailed) == buffered && p.flags&inspectsDepartures == 0 && l.sent >= 0
	if !usual && !p.clearToSend(l, vl, packet, tailAt) {
		return
	}
	n, from, fromVL := p.node, packet.buffer, packet.LRH.VL
	l.sent.add(packet)
	l.spent += packet.blocks()
	packet.LRH.VL, packet.epoch, packet.buffer = vl, p.epoch, l.far
	// A switch is told when the head is through its pipeline, and any other node when the tail has arrived.
	reached := tailAt
	if p.flags&peerIsSwitch != 0 {
		reached = now + sim.Time(n.fabric.config.SwitchDelay)
	}
	if e := n.fabric.actions.arrival.At(p.far, reached+sim.Time(p.delay), uint32(packet.index)); !n.sim.TrySend(p.far, e) {
		n.sim.Send(e)
	}
	if packet.flags&buffered != 0 {
		packet.flags &^= buffered
		from.free(fromVL, packet.blocks(), tailAt)
	}
}

// clearToSend is the part of [Port.transmit] that most hops do not need. It reports whether the packet is to cross the link.
func (p *Port) clearToSend(l *sendLane, vl wire.VL, packet *Packet, tailAt sim.Time) bool {
	if l.sent < 0 {
		p.spillSent(l, vl)
	}
	if packet.flags&unsent == 0 {
		packet.release(tailAt)
	}
	fate := p.depart(l, vl, packet, tailAt)
	if fate != staysHere && (packet.flags&isMulticast != 0 || p.node.fabric.countsDetails) {
		p.countUnusualSent(packet)
	}
	if fate == lostOnLink {
		l.sent.add(packet)
		p.Drop(packet, ByFault)
	}
	return fate == crossesLink
}

// fate is what becomes of a packet whose turn to be sent has come.
type fate uint8

const (
	crossesLink fate = iota
	lostOnLink       // It counts as sent, but takes no credit and never arrives.
	staysHere        // It has been dropped, delayed or looped back.
)

// depart tells the node's model of a packet that the node
// has made, drops what the port may not send, and shows the rest to observers and faults.
func (p *Port) depart(l *sendLane, vl wire.VL, packet *Packet, tailAt sim.Time) fate {
	n, flags := p.node, packet.flags
	if !n.isSwitch {
		p.busyUntil = tailAt.Add(p.gap)
		l.freeAt = p.busyUntil
	}
	if flags&loopsBack == 0 {
		packet.LRH.VL = vl
	}
	packet.flags &^= unsent | requeued
	if flags&unsent != 0 {
		n.digest.add(Tx, n.sim.Now(), packet)
		if n.hooks.Packets != nil {
			n.hooks.Packets.Leave(p, packet, tailAt)
		}
	}
	if reason, counter := p.refusal(packet, flags); reason != 0 {
		p.discard(packet, reason, counter)
		return staysHere
	}
	kind := Forward
	if flags&(unsent|continued) == unsent {
		kind = Tx
	} else if n.onForward != nil && flags&requeued == 0 {
		n.onForward(p, packet)
	}
	if (n.observed | n.faulted).has(kind) && flags&requeued == 0 {
		if fate := p.inspect(kind, packet, tailAt); fate != crossesLink {
			return fate
		}
	}
	if flags&loopsBack != 0 {
		p.deliverAt(packet, tailAt)
		return staysHere
	}
	return crossesLink
}

// refusal returns why the port may not send a packet and where that counts, or 0 if it may.
// The flags are those that the packet had in the queue.
func (p *Port) refusal(packet *Packet, flags packetFlags) (DropReason, wire.PerfCounter) {
	switch {
	case flags&unmapped != 0:
		return NoRoute, wire.PerfXmitDiscards
	case p.state == wire.PortDown, p.state != wire.PortActive && packet.LRH.VL != wire.VL15:
		return LinkDown, wire.PerfInactiveDiscards
	case flags&(unsent|loopsBack) == unsent && p.exceedsMTU(packet): // [Port.Forward] has checked any other.
		return TooLong, wire.PerfNeighborMTUDiscards
	}
	return 0, 0
}
