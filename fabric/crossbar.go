package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
)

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
