package fabric

import "github.com/ibfab/ibfab/sim"

// strike is a fault's decision to harm a packet.
type strike struct {
	fault   *Fault
	ordinal uint64
}

// witness shows a packet that leaves to observers and faults, and reports whether it goes on its way now.
func (p *Port) witness(packet *Packet, madeHere bool, tailAt sim.Time) bool {
	n, kind := p.node, Forward
	if madeHere {
		kind = Tx
	}
	e := n.stamp(Event{Kind: kind, Port: p.number}, packet)
	// Every fault sees the packet as it came, before any harms it.
	var few [4]strike
	strikes := few[:0]
	for _, fault := range n.fabric.faults {
		if fault.active && (fault.perBit || !packet.IsCopy()) && fault.spec.Match.Matches(e) {
			if ordinal, hit := fault.strikes(n, packet); hit {
				strikes = append(strikes, strike{fault, ordinal})
			}
		}
	}
	if n.Observed(kind) {
		n.publish(e)
	}
	for _, s := range strikes {
		p.emit(Event{Kind: FaultAct, Fault: s.fault, Ordinal: s.ordinal}, packet)
	}
	return len(strikes) == 0 || p.harm(packet, strikes, tailAt)
}

// harm changes a packet, then copies it, and last loses or delays the original. It reports whether that leaves now.
func (p *Port) harm(packet *Packet, strikes []strike, tailAt sim.Time) bool {
	var delay sim.Duration
	var loser *Fault
	for _, s := range strikes {
		switch spec := &s.fault.spec; spec.Harm {
		case Corrupt:
			packet.flags |= corrupted
		case Rewrite:
			p.rewrite(packet, spec.Set)
		case Delay:
			delay += spec.By
		case Lose:
			if loser == nil {
				loser = s.fault
			}
		case Duplicate:
			continue
		}
		packet.fault = s.fault.number
	}
	for _, s := range strikes {
		if s.fault.spec.Harm == Duplicate {
			twin := p.node.NewPacket()
			twin.copyFrom(packet)
			twin.flags |= duplicated
			twin.fault = s.fault.number
			p.requeue(twin, tailAt)
		}
	}
	switch {
	case loser != nil:
		packet.fault = loser.number
		p.countSent(packet)
		p.Drop(packet, ByFault)
	case delay > 0:
		p.requeue(packet, p.node.sim.Now().Add(delay))
	default:
		return true
	}
	return false
}

func (p *Port) rewrite(packet *Packet, settings []Setting) {
	for _, setting := range settings {
		if info := &fields[setting.Field]; info.has(p.node.stamp(Event{Kind: Tx}, packet)) {
			info.set(packet, setting.Value)
		}
	}
}

// requeue has a packet join the end of its lane's queue at a later time.
func (p *Port) requeue(packet *Packet, at sim.Time) {
	packet.flags |= requeued
	packet.readyAt = at
	p.node.sim.Schedule(at, p.node.fabric.actions.requeue, uint8(p.number), uint32(packet.index))
}

func (f *Fabric) onRequeue(e sim.Event) {
	f.portOf(e.Upcoming).queueForWake(f.packets.at(packetIndex(e.Arg())))
}
