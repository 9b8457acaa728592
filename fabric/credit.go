package fabric

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/unchecked"
	"github.com/ibfab/ibfab/sim"
)

// credit is a flow-control update as an event's argument: the link's epoch, a lane and a number of blocks.
type credit uint32

func newCredit(epoch linkEpoch, vl wire.VL, count blocks) credit {
	return credit(epoch)<<16 | credit(vl)<<12 | credit(count)
}

func (c credit) epoch() linkEpoch { return linkEpoch(c >> 16) }
func (c credit) vl() wire.VL      { return wire.VL(c >> 12 & 15) }
func (c credit) blocks() blocks   { return blocks(c & 0xfff) }

// release frees the room that a packet has in an input buffer of its node, if it has any, and returns the credit
// for it. The room is free from a time that is not past.
func (p *Packet) release(at sim.Time) {
	flags := p.flags
	p.flags &^= buffered
	switch {
	case flags&(buffered|onVL15) == buffered:
		p.buffer.free(p.LRH.VL, p.blocks(), at)
	case flags&buffered != 0:
		p.buffer.freeVL15(at)
	case flags&sharesRoom != 0:
		p.releaseShare(at)
	}
}

// free is [Packet.release] for a packet that has some room to itself on a data lane.
func (l *receiveLane) free(vl wire.VL, room blocks, at sim.Time) {
	in := l.port
	n, delay := in.node, sim.Time(in.delay)
	l.used -= room
	if l.canHold(at+delay, n.sim.Now()-delay) {
		l.hold(room, at+delay)
	} else if in.state != wire.PortDown {
		if e := n.fabric.actions.credit.At(in.far, at+delay, uint32(newCredit(in.epoch, vl, room))); !n.sim.TrySend(in.far, e) {
			n.sim.Send(e)
		}
	}
}

// storeVL15 gives a subnet management packet a place in the port's buffer, and reports whether one was free.
// If none was, it drops the packet.
func (p *Port) storeVL15(l *receiveLane, packet *Packet) bool {
	now := p.node.sim.Now()
	p.vl15Freed = slices.DeleteFunc(p.vl15Freed, func(at sim.Time) bool { return at <= now })
	if int(l.used)+len(p.vl15Freed) >= p.node.vl15Buffer {
		p.discard(packet, VL15Overflow, wire.PerfVL15Dropped)
		return false
	}
	l.used++
	return true
}

// freeVL15 frees a place that [Port.storeVL15] gave, from a time that is not past.
func (l *receiveLane) freeVL15(at sim.Time) {
	l.used--
	l.port.vl15Freed = append(l.port.vl15Freed, at)
}

// creditHandler returns what takes a credit that comes as an event.
//
//go:noinline
func (f *Fabric) creditHandler() func(sim.Event) {
	return func(e sim.Event) {
		index, update := f.indexAt(e.Node(), e.Port()), credit(e.Arg())
		p, vl := unchecked.At(f.ports, index), update.vl()
		if update.epoch() != p.epoch {
			return
		}
		l := unchecked.At(f.lanes.send[vl], index)
		p.regain(l, vl, update.blocks())
		if l.flags&starved == 0 { // If the lane has a packet, the port is already due to be served when that can leave.
			p.allowHolding(l)
			return
		}
		l.flags &^= starved
		if p.needsArbitration() {
			p.reconsider() // The arbiter chooses only once all the credits and packets of this time have arrived.
		} else {
			p.serve(e.At())
		}
	}
}

func (p *Port) regain(l *sendLane, vl wire.VL, room blocks) {
	if l.spent -= room; l.spent < 0 {
		p.reportExcessCredit(vl)
	}
}

// reportExcessCredit stands apart so that [Port.regain] can be inlined.
//
//go:noinline
func (p *Port) reportExcessCredit(vl wire.VL) {
	sim.Broken("port %d of %v got back more credit on VL %d than it spent", p.number, p.node.spec, vl)
}

// hasCredit reports whether the far end has room for the head of a lane.
func (p *Port) hasCredit(l *sendLane, vl wire.VL) bool {
	return l.hasRoomFor(blocks(l.headBlocks), p.capacity) || p.findsCredit(l, vl, blocks(l.headBlocks))
}

// hasRoomFor reports whether the far end has room for a packet, without the credits that it holds. VL 15 never spends any.
func (l *sendLane) hasRoomFor(size, capacity blocks) bool { return l.spent+size <= capacity }

// findsCredit is [sendLane.hasRoomFor] with the credits that the far end holds.
func (p *Port) findsCredit(l *sendLane, vl wire.VL, size blocks) bool {
	p.collectCredit(l, vl)
	return l.hasRoomFor(size, p.capacity)
}

// starve notes that the head of a lane lacks credit. The next credit for that lane will have the port served again.
func (p *Port) starve(l *sendLane, vl wire.VL) {
	l.flags |= starved
	p.stopHolding(l, vl)
}

// block notes that the port has packets which could leave from a time, but that their lanes lack credit.
func (p *Port) block(from sim.Time) {
	p.blockedAt, p.flags = min(p.blockedAt, from), p.flags|lacksCredit
}

// resetCredits starts flow control afresh, as training a link does: what the far end's buffers still hold counts
// as spent. Far is nil for a link that has gone down.
func (p *Port) resetCredits(far *Port) {
	for vl := range (p.node.fabric.lanes.inUse() & dataLanes).all {
		l := p.sendLane(vl)
		if l.spent = 0; far != nil {
			l.spent = far.receiveLane(vl).used
		}
	}
}
