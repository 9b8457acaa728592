package fabric

import (
	"math/bits"
	"slices"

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
	p.arbitration, p.arbiter = tables, nil
	servesLane0 := func(entry wire.VLWeight) bool { return entry.VL == 0 && entry.Weight > 0 }
	p.setFlag(lane0Unserved, !slices.ContainsFunc(tables.High, servesLane0) && !slices.ContainsFunc(tables.Low, servesLane0))
	p.reconsider()
}

// reconsider has the port look at its queues again, after a change that may have freed them.
func (p *Port) reconsider() {
	if p.waiting != 0 {
		p.wake(max(p.node.sim.Now(), p.busyUntil))
	}
}

// arbiter remembers whose turn it is. While lane 0 has the link to itself, it is not asked.
type arbiter struct {
	high, low turn
	highSent  int // Bytes since the low table last had its chance.
}

// turn is a place in an arbitration table.
type turn struct {
	entry int
	used  blocks
}

const highLimitUnit = 4096

// arbitrate is [Port.serve] for any set of lanes. It reports whether it has sent a packet.
func (p *Port) arbitrate(now sim.Time) bool {
	if p.busyUntil > now {
		p.wake(p.busyUntil)
		return false
	}
	ready, starved, nextReady := p.survey(now)
	vl, found := wire.VL15, ready&(1<<wire.VL15) != 0
	if !found && ready != 0 {
		vl, found = p.choose(ready)
	}
	if !found {
		if ready|starved != 0 {
			p.block(now)
		}
		p.wake(nextReady)
		return false
	}
	if p.waiting&^(1<<vl) != 0 && p.flags&watchdogSet == 0 {
		p.setWatchdog() // A lane can also wait too long on a link that is busy.
	}
	p.transmit(vl, now)
	return true
}

// survey sorts the waiting lanes into those that can send, those without credit, and those whose head is not yet due.
func (p *Port) survey(now sim.Time) (ready, starved laneSet, nextReady sim.Time) {
	nextReady = sim.Never
	for vl := range p.waiting.all {
		switch l := p.lane(vl); {
		case l.head.readyAt > now:
			nextReady = min(nextReady, l.head.readyAt)
		case p.starved(vl):
			starved |= 1 << vl
		default:
			ready |= 1 << vl
		}
	}
	return ready, starved, nextReady
}

// starved reports whether a lane has a packet that lacks credit.
func (p *Port) starved(vl wire.VL) bool {
	l := p.lane(vl)
	return vl != wire.VL15 && l.head != nil && !p.hasCredit(l, l.head)
}

func (s laneSet) all(yield func(wire.VL) bool) {
	for ; s != 0; s &= s - 1 {
		if !yield(wire.VL(bits.TrailingZeros16(uint16(s)))) {
			return
		}
	}
}

// choose picks one of the data lanes that are ready, and charges its head to the table that it came from.
func (p *Port) choose(ready laneSet) (wire.VL, bool) {
	if p.arbiter == nil {
		p.arbiter = new(arbiter)
	}
	a, tables := p.arbiter, p.Arbitration()
	lowIsDue := tables.HighLimit != wire.NoHighLimit && a.highSent > 0 && a.highSent >= int(tables.HighLimit)*highLimitUnit
	if lowIsDue {
		a.highSent = 0
		if vl, found := a.low.take(tables.Low, ready, p); found {
			return vl, true
		}
	}
	if vl, found := a.high.take(tables.High, ready, p); found {
		a.highSent += p.lane(vl).head.Size()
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
		if entry := table[next.entry]; ready&(1<<entry.VL) != 0 && next.used < blocks(entry.Weight) {
			*t = turn{next.entry, next.used + p.lane(entry.VL).head.blocks()}
			return entry.VL, true
		}
		next = turn{entry: (next.entry + 1) % len(table)}
	}
	return 0, false
}
