package fabric

import "github.com/ibfab/ibfab/sim"

// Four credits in five come back to a port that has no need of them yet. So the far end holds lane 0's instead of
// sending events, each with the time at which it would arrive. The sender collects those that are due when it runs
// short. Once it must react to each as it comes, it has them sent as events again. That saves a run of 1,024 hosts
// a third of its events and a seventh of its time.
//
// It changes no result, not even the order of ties: tests compare it with the reference engine, which holds none.
// It is the one place where nodes touch each other's state, so both must run on one thread.

// heldCredit is a time of arrival above a number of blocks. It is 0 for none.
type heldCredit uint64

const (
	heldBlockBits = 12
	// lastHeld is the latest time that fits, after 75 minutes. Credits are events from then on.
	lastHeld sim.Time = 1<<(64-heldBlockBits) - 1
)

func (c heldCredit) at() sim.Time   { return sim.Time(c >> heldBlockBits) }
func (c heldCredit) blocks() blocks { return blocks(c & (1<<heldBlockBits - 1)) }

// holdCredit holds a credit that would arrive at a time, if there is room.
// The older one makes room if it is before passed, a time that every node's clock has reached.
func (p *Port) holdCredit(room blocks, at, passed sim.Time) bool {
	if p.flags&holdsCredit == 0 || p.credits[0].at() >= passed || at > lastHeld {
		return false
	}
	p.lane0.owed += p.credits[0].blocks()
	p.credits[0], p.credits[1] = p.credits[1], heldCredit(at)<<heldBlockBits|heldCredit(room)
	return true
}

// sendHeld makes an event of a held credit.
func (p *Port) sendHeld(c *heldCredit) {
	n := p.node
	n.sim.SendLate(p.peerNode, c.at(), n.fabric.actions.credit, uint8(p.peerPort), uint32(newCredit(p.epoch, 0, c.blocks())))
	*c = 0
}

// sendHeldAt lets the credits for a time go ahead of another for that time.
func (p *Port) sendHeldAt(at sim.Time) {
	for i := range p.credits {
		if p.credits[i].at() == at {
			p.sendHeld(&p.credits[i])
		}
	}
}

// collectCredit takes what the far end holds and would have arrived. Credits are the first events of their time.
func (p *Port) collectCredit() {
	far, arrived := p.peer(), p.node.sim.Now()
	if p.node.fabric.engine.AtStop() {
		arrived--
	}
	room := far.lane0.owed
	for i, c := range far.credits {
		if c.at() <= arrived {
			room, far.credits[i] = room+c.blocks(), 0
		}
	}
	far.lane0.owed = 0
	p.regain(0, room)
}

// expectCredit has each credit come as an event from now on.
func (p *Port) expectCredit() {
	if p.flags&peerHoldsCredit == 0 {
		return
	}
	p.collectCredit()
	far := p.peer()
	for i, c := range far.credits {
		if c != 0 {
			far.sendHeld(&far.credits[i])
		}
	}
	p.letHold(false)
}

func (p *Port) letHold(on bool) {
	p.setFlag(peerHoldsCredit, on)
	p.peer().setFlag(holdsCredit, on)
}

// allHeld returns the blocks that the port holds for its peer, and when the last of them would arrive.
func (p *Port) allHeld() (blocks, sim.Time) {
	return p.lane0.owed + p.credits[0].blocks() + p.credits[1].blocks(), max(p.credits[0], p.credits[1]).at()
}
