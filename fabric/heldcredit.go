package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Held credits are a short cut. Most credits come back to a lane that does not need them yet. So instead of sending an
// event, the receiving end holds the credit, together with the time at which it would arrive. The sender collects the
// ones that have arrived whenever it needs to know its credit. While it waits for credit, they are sent as events again.
//
// This changes no result: tests compare it with the reference engine, which holds none. It is the one place where
// a node touches another's state, so it is used only where both ends of a link run on one thread.

// heldCredit has a time of arrival in its high bits, and a number of blocks in its low ones. It is 0 for none.
type heldCredit uint64

const (
	heldBlockBits = 12
	// lastHeld is the latest time that fits, 75 minutes after power-on. Later credits are always events.
	lastHeld sim.Time = 1<<(64-heldBlockBits) - 1
	// cannotHold fills the older place of a lane whose credits must be events. It has no blocks, and never gives up its place.
	cannotHold = heldCredit(lastHeld) << heldBlockBits
)

var nothingHeld = [2]heldCredit{cannotHold}

func (c heldCredit) at() sim.Time   { return sim.Time(c >> heldBlockBits) }
func (c heldCredit) blocks() blocks { return blocks(c & (1<<heldBlockBits - 1)) }

// canHold reports whether the lane can keep a credit that would arrive at a time. There are places for two. The older
// gives up its place only if it arrived before passed, which is a time that every node's clock has reached.
func (l *receiveLane) canHold(at, passed sim.Time) bool {
	return l.held[0].at() < passed && at <= lastHeld
}

func (l *receiveLane) hold(room blocks, at sim.Time) {
	l.heldDue += l.held[0].blocks()
	l.held[0], l.held[1] = l.held[1], heldCredit(at)<<heldBlockBits|heldCredit(room)
}

// allHeld returns the blocks that the lane holds for the far end, and when the last of them would arrive.
func (l *receiveLane) allHeld() (blocks, sim.Time) {
	if l.held == nothingHeld {
		return 0, 0
	}
	return l.heldDue + l.held[0].blocks() + l.held[1].blocks(), max(l.held[0], l.held[1]).at()
}

// collectCredit takes the credits of a lane that the far end holds, and that have arrived by now.
func (p *Port) collectCredit(l *sendLane, vl wire.VL) {
	if l.flags&peerHolds == 0 {
		return
	}
	// Credits are the first events of their time, but a stop comes before any event.
	far, arrived := l.far, p.node.sim.Now()
	if p.node.fabric.engine.AtStop() {
		arrived--
	}
	room := far.heldDue
	for i, c := range &far.held {
		if c.at() <= arrived {
			room, far.held[i] = room+c.blocks(), 0
		}
	}
	far.heldDue = 0
	p.regain(l, vl, room)
}

// allowHolding lets the far end hold a lane's credits from now on, if the link allows the short cut.
func (p *Port) allowHolding(l *sendLane) {
	if p.flags&mayHoldCredit != 0 && l.flags&peerHolds == 0 {
		l.flags, l.far.held[0] = l.flags|peerHolds, 0
	}
}

// stopHolding has each credit of a lane come as an event from now on, those that are held but under way included.
func (p *Port) stopHolding(l *sendLane, vl wire.VL) {
	if l.flags&peerHolds == 0 {
		return
	}
	p.collectCredit(l, vl)
	n, far := p.node, l.far
	for _, c := range far.held {
		if c != 0 {
			n.sim.Schedule(c.at(), n.fabric.actions.credit, uint8(p.number), uint32(newCredit(p.epoch, vl, c.blocks())))
		}
	}
	l.flags, far.held = l.flags&^peerHolds, nothingHeld
}

// forbidHolding has all credits of the port come as events, for a port whose credit is read more often than it comes back.
func (p *Port) forbidHolding() {
	for vl := range p.node.fabric.lanes.inUse().all {
		p.stopHolding(p.sendLane(vl), vl)
	}
	p.setFlag(mayHoldCredit, false)
}

// lastHeldCredit returns when the last of the held credits that are still on a cable arrives, or [sim.Never] if there is none.
func (f *Fabric) lastHeldCredit() sim.Time {
	var last sim.Time
	for vl := range (f.lanes.inUse() & dataLanes).all {
		for i := range f.lanes.receive[vl] {
			_, arrives := f.lanes.receive[vl][i].allHeld()
			last = max(last, arrives)
		}
	}
	if last == 0 || last < f.engine.Now() {
		return sim.Never
	}
	return last
}
