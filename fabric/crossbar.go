package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// onHead passes a packet through a switch if the forwarding table alone settles its way: it is on lane 0 and stays
// there, and each port either checks no P_Key or knows this one at a glance. Nearly all hops are such, and this
// saves a run an eighth of its time. Any other packet goes by [Hooks.Relay], which would do the same with these.
func (f *Fabric) onHead(e sim.Event) {
	in, packet := f.portOf(e.Upcoming), f.packets.at(packetIndex(e.Arg()))
	n, lid := &f.nodes[e.Node()], int(packet.LRH.DLID)
	packet.inPort = in.number
	if packet.epoch != in.epoch || packet.LRH.VL != 0 || packet.flags&corrupted != 0 || in.state != wire.PortActive ||
		n.stalled || lid >= len(n.forwarding) || n.forwarding[lid]-1 >= n.lastPort {
		in.arrive(packet)
		return
	}
	out, key := &f.ports[n.firstPort+uint32(n.forwarding[lid])], packet.BTH.PKey|wire.FullMember
	if out == in || out.flags&(mapsLanes|discardsALane) != 0 || in.byteTime > out.byteTime ||
		key != in.fullKey && in.flags&enforcesInbound != 0 || key != out.fullKey && out.flags&enforcesOutbound != 0 {
		in.arrive(packet)
		return
	}
	in.countReceived(packet)
	n.dataHops += packet.dataHops()
	if !in.store(&in.lane0, packet) {
		in.overrun(0)
	}
	now := e.At()
	packet.readyAt = now
	if out.waiting == 0 && out.busyUntil <= now && out.knowsOfCredit(&out.lane0, packet) && out.isOpen() {
		out.relay(in, packet, now)
	} else if out.lane0.push(packet); out.lane0.head == packet {
		out.waiting |= 1
		out.serve(now)
	}
}

// Forward has a switch send a packet on from this port by another. Its head leaves as soon as it can,
// but never so early that the link out would run dry before the tail has come in.
func (p *Port) Forward(packet *Packet, out *Port) {
	now, vl := p.node.sim.Now(), packet.LRH.VL
	if vl != wire.VL15 {
		vl = out.lanesFrom(p.number).of(packet.LRH.SL)
		if vl == wire.VL15 || out.flags&discardsALane != 0 && out.watchdog.discards(vl) {
			out.refuse(packet, vl)
			return
		}
	}
	packet.readyAt = now
	if p.byteTime > out.byteTime {
		packet.readyAt = now.Add(max(0, p.WireTime(packet.Size())-out.WireTime(packet.Size())))
	}
	if out.enqueue(packet, vl) {
		out.serve(now)
	}
}

// refuse drops a packet whose SL has no lane, or whose lane is stalled.
func (p *Port) refuse(packet *Packet, vl wire.VL) {
	if vl == wire.VL15 {
		p.node.port(packet.inPort).Count(wire.PerfVLMappingErrors)
		p.Drop(packet, NoRoute)
		return
	}
	p.Count(wire.PerfHOQLifeDiscards)
	p.Drop(packet, HOQ)
}

// isOpen reports whether the port sends on lane 0, and nobody need be asked or told when it does.
func (p *Port) isOpen() bool {
	return p.state == wire.PortActive && p.flags&lane0Unserved == 0 && !p.node.fabric.watchers.watchHops
}

// relay is [Port.transmit] for an open port and a packet that passes through on lane 0, and is in no queue.
func (p *Port) relay(in *Port, packet *Packet, now sim.Time) {
	size, tailAt := packet.blocks(), now+sim.Time(p.WireTime(packet.Size()))
	p.busyUntil, p.lane0.movedAt = tailAt, now
	p.lane0.spent += size
	in.lane0.held -= size
	packet.flags &^= buffered
	if !in.holdCredit(size, tailAt+sim.Time(in.delay), now-sim.Time(p.node.fabric.lookahead)) {
		in.sendCredit(p.node, 0, size, tailAt)
	}
	p.launch(packet, now, tailAt)
}
