package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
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

// release frees the room that a packet has in one of the node's buffers, if any, as of a time that is not past.
func (n *Node) release(packet *Packet, at sim.Time) {
	if packet.flags&buffered == 0 {
		return
	}
	packet.flags &^= buffered
	in, vl := n.port(packet.inPort), packet.LRH.VL
	if vl == wire.VL15 {
		in.lane(vl).held--
		in.vl15Freed = append(in.vl15Freed, at)
		return
	}
	in.lane(vl).held -= packet.blocks()
	if vl != 0 || !in.holdCredit(packet.blocks(), at+sim.Time(in.delay), n.sim.Now()-sim.Time(n.fabric.lookahead)) {
		in.sendCredit(n, vl, packet.blocks(), at)
	}
}

// sendCredit tells the far end of room that is free from a time. The node is the port's, whose line this spares.
func (p *Port) sendCredit(n *Node, vl wire.VL, room blocks, at sim.Time) {
	if p.state == wire.PortDown {
		return
	}
	if at += sim.Time(p.delay); p.flags&holdsCredit != 0 {
		p.sendHeldAt(at)
	}
	n.sim.Send(p.peerNode, at, n.fabric.actions.credit, uint8(p.peerPort), uint32(newCredit(p.epoch, vl, room)))
}

func (f *Fabric) onCredit(e sim.Event) {
	p, update := f.portOf(e.Upcoming), credit(e.Arg())
	if update.epoch() != p.epoch {
		return
	}
	p.regain(update.vl(), update.blocks())
	switch {
	case p.waiting > 1 || p.flags&lacksCredit != 0: // A lone lane that is not blocked is due to be woken already.
		p.serve(e.At())
	case p.flags&(mayHoldCredit|peerHoldsCredit) == mayHoldCredit && update.vl() == 0:
		p.letHold(true)
	}
}

func (p *Port) regain(vl wire.VL, room blocks) {
	l := p.lane(vl)
	if l.spent -= room; l.spent < 0 {
		sim.Broken("port %d of %v got back more credit on VL %d than it spent", p.number, p.node.spec, vl)
	}
}

func (p *Port) hasCredit(l *lane, packet *Packet) bool {
	if !p.knowsOfCredit(l, packet) && p.flags&peerHoldsCredit != 0 {
		p.collectCredit()
	}
	return p.knowsOfCredit(l, packet)
}

// knowsOfCredit is [Port.hasCredit] without the credits that the peer holds.
func (p *Port) knowsOfCredit(l *lane, packet *Packet) bool {
	return l.spent+packet.blocks() <= p.capacity
}

// resetCredits counts as spent what the far end's buffers hold, or nothing if there is none, as training a link does.
func (p *Port) resetCredits(far *Port) {
	for vl := range wire.VL15 {
		switch {
		case far != nil && (vl == 0 || far.lanes != nil):
			p.lane(vl).spent = far.lane(vl).held
		case vl == 0 || p.lanes != nil:
			p.lane(vl).spent = 0
		}
	}
}
