package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

var powerOnArbitration = wire.DefaultVLArbitration()

// Arbitration returns the port's arbitration tables, which must not be changed.
func (p *Port) Arbitration() *wire.VLArbitration {
	if p.arbitration == nil {
		return &powerOnArbitration
	}
	return p.arbitration
}

// SetArbitration sets how the port shares its link. The tables are not copied, and must not be changed afterwards.
// A lane that has no weight in either is never served.
func (p *Port) SetArbitration(tables *wire.VLArbitration) {
	p.arbitration, p.arbiter, p.unserved = tables, arbiter{}, dataLanes
	for _, table := range [...][]wire.VLWeight{tables.High, tables.Low} {
		for _, entry := range table {
			if entry.Weight > 0 {
				p.unserved &^= laneBit(entry.VL)
			}
		}
	}
	p.reconsider()
}

// arbiter remembers whose turn it is.
type arbiter struct {
	high, low turn
	highSent  int // The bytes sent from the high table since the low one last had its chance.
}

// turn is a place in an arbitration table.
type turn struct {
	entry uint16
	used  blocks
}

const highLimitUnit = 4096

// needsArbitration is false while only one lane has packets, and may send them.
// That lane then has the link to itself, and uses up no turns.
func (p *Port) needsArbitration() bool { return p.waiting&(p.waiting-1|p.unserved) != 0 }

// arbitrate is [Port.next] for any set of waiting lanes.
func (p *Port) arbitrate(now sim.Time) (*sendLane, wire.VL) {
	if p.busyUntil > now {
		p.wake(p.busyUntil)
		return nil, 0
	}
	ready, starved, nextReady := p.survey(now)
	if ready.has(wire.VL15) {
		return p.sendLane(wire.VL15), wire.VL15
	}
	if ready != 0 {
		if vl, found := p.choose(ready); found {
			return p.sendLane(vl), vl
		}
	}
	if ready|starved != 0 {
		p.awaitCredit(starved, now)
	}
	p.wake(nextReady)
	return nil, 0
}

// survey sorts the waiting lanes into those that can send, those without credit, and those whose head is not yet due.
func (p *Port) survey(now sim.Time) (ready, starved laneSet, nextReady sim.Time) {
	nextReady = sim.Never
	for vl := range p.waiting.all {
		switch l := p.sendLane(vl); {
		case l.head.readyAt > now:
			nextReady = min(nextReady, l.head.readyAt)
		case p.hasCredit(l, vl):
			ready |= laneBit(vl)
		default:
			starved |= laneBit(vl)
		}
	}
	return ready, starved, nextReady
}

// choose picks one of the data lanes that are ready, and charges its head to the table that it came from.
func (p *Port) choose(ready laneSet) (wire.VL, bool) {
	a, tables := &p.arbiter, p.Arbitration()
	lowIsDue := tables.HighLimit != wire.NoHighLimit && a.highSent > 0 && a.highSent >= int(tables.HighLimit)*highLimitUnit
	if lowIsDue {
		a.highSent = 0
		if vl, found := a.low.take(tables.Low, ready, p); found {
			return vl, true
		}
	}
	if vl, found := a.high.take(tables.High, ready, p); found {
		a.highSent += p.sendLane(vl).head.Size()
		return vl, true
	}
	a.highSent = 0
	return a.low.take(tables.Low, ready, p)
}

// take finds the next entry with weight left whose lane is ready. A turn is rounded up to whole packets.
func (t *turn) take(table []wire.VLWeight, ready laneSet, p *Port) (wire.VL, bool) {
	if len(table) == 0 {
		return 0, false
	}
	next := *t
	for range len(table) + 1 {
		if entry := table[next.entry]; ready.has(entry.VL) && next.used < blocks(entry.Weight) {
			*t = turn{next.entry, next.used + p.sendLane(entry.VL).head.blocks()}
			return entry.VL, true
		}
		if next = (turn{entry: next.entry + 1}); int(next.entry) == len(table) {
			next.entry = 0
		}
	}
	return 0, false
}
