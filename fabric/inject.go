package fabric

import (
	"cmp"

	"github.com/ibfab/ibfab/sim"
)

// faultAct is a fault's decision to act on a packet.
type faultAct struct {
	fault   *Fault
	ordinal uint64
}

// inspect shows a packet that leaves to observers and faults as an event of a kind, and lets the faults act on it.
func (p *Port) inspect(kind EventKind, packet *Packet, tailAt sim.Time) fate {
	n, w := p.node, p.node.worker
	e := n.completeEvent(Event{Kind: kind, Port: p.number}, packet)
	// Every fault sees the packet as it came, before any of them changes it.
	var few [4]faultAct
	acts := few[:0]
	w.faults = n.fabric.activeFaults.find(w.faults[:0], e)
	for _, match := range w.faults {
		if fault := match.item; fault.perBit || !packet.IsCopy() {
			if ordinal, acting := fault.decide(n, packet); acting {
				acts = append(acts, faultAct{fault, ordinal})
			}
		}
	}
	if n.Observed(kind) {
		n.publish(e)
	}
	for _, act := range acts {
		p.emit(Event{Kind: FaultAct, Fault: act.fault, Ordinal: act.ordinal}, packet)
	}
	return p.apply(acts, packet, tailAt)
}

// apply does what faults have decided. It changes the packet first, then copies it, and last loses or delays the original.
func (p *Port) apply(acts []faultAct, packet *Packet, tailAt sim.Time) fate {
	var delay sim.Duration
	var lostBy *Fault
	for _, act := range acts {
		switch spec := &act.fault.spec; spec.Harm {
		case Corrupt:
			packet.flags |= corrupted
		case Rewrite:
			p.rewrite(packet, spec.Set)
		case Delay:
			delay += spec.By
		case Lose:
			lostBy = cmp.Or(lostBy, act.fault)
		case Duplicate:
			continue
		}
		packet.fault = act.fault.number
	}
	for _, act := range acts {
		if act.fault.spec.Harm == Duplicate {
			duplicate := p.node.NewPacket()
			duplicate.copyFrom(packet)
			duplicate.flags |= duplicated
			duplicate.fault = act.fault.number
			p.requeue(duplicate, tailAt)
		}
	}
	switch {
	case lostBy != nil:
		packet.fault = lostBy.number
		return lostOnLink
	case delay > 0:
		p.requeue(packet, p.node.sim.Now().Add(delay))
		return staysHere
	}
	return crossesLink
}

func (p *Port) rewrite(packet *Packet, settings []Setting) {
	for _, setting := range settings {
		if info := &fields[setting.Field]; info.has(p.node.completeEvent(Event{Kind: Tx}, packet)) {
			info.set(packet, setting.Value)
		}
	}
	packet.noteMulticast()
}

// requeue has a packet join the end of its lane's queue at a later time.
func (p *Port) requeue(packet *Packet, at sim.Time) {
	packet.flags |= requeued
	packet.readyAt = at
	p.node.sim.Schedule(at, p.node.fabric.actions.requeue, uint8(p.number), uint32(packet.index))
}

func (f *Fabric) onRequeue(e sim.Event) {
	f.portOf(e.Upcoming).enqueueAndWake(f.packets.at(packetIndex(e.Arg())))
}
