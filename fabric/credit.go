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
	in, vl := &n.ports[packet.inPort], packet.LRH.VL
	if vl == wire.VL15 {
		in.lane(vl).held--
		in.vl15Freed = append(in.vl15Freed, at)
		return
	}
	in.lane(vl).held -= packet.blocks()
	in.grant(vl, packet.blocks(), at)
}

// grant tells the far end of room that is free from a time.
func (p *Port) grant(vl wire.VL, room blocks, at sim.Time) {
	if n := p.node; p.state != wire.PortDown {
		n.sim.Send(p.peerNode, at+sim.Time(p.delay), n.fabric.actions.credit, uint8(p.peerPort), uint32(newCredit(p.epoch, vl, room)))
	}
}

func (f *Fabric) onCredit(e sim.Event) {
	p, update := f.portOf(e.Upcoming), credit(e.Arg())
	if update.epoch() != p.epoch {
		return
	}
	l := p.lane(update.vl())
	if l.spent -= update.blocks(); l.spent < 0 {
		sim.Broken("port %d of %v got back more credit on VL %d than it spent", p.number, p.node.spec, update.vl())
	}
	// A lone lane that is not blocked is due to be woken already.
	if p.waiting != 0 && (p.blocked != sim.Never || p.waiting != 1) {
		p.serve(e.At())
	}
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
