package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Busy reports whether any event is pending or any packet is under way. Timers and stops do not count.
func (f *Fabric) Busy() bool {
	return !f.engine.Idle() || f.livePackets() > 0 || f.lastHeldCredit() != sim.Never
}

// NextChange returns a time before which [Fabric.Busy] cannot change, or [sim.Never] if nothing more will happen.
// A held credit is no event, so the engine alone does not know when it arrives.
func (f *Fabric) NextChange() sim.Time {
	if !f.engine.Idle() { // The fabric stays busy until that event has run, which spares us a look at every port.
		return f.engine.Next()
	}
	return min(f.engine.Next(), f.lastHeldCredit())
}

// Check calls [sim.Broken] unless credits and packets add up over the whole fabric.
// The sums are exact only when no event is pending; otherwise it checks that no credit has come from nowhere.
func (f *Fabric) Check() {
	idle, resting := f.engine.Idle(), 0
	for i := range f.nodes {
		n := &f.nodes[i]
		resting += len(n.parked)
		for number := range n.ports {
			p := &n.ports[number]
			resting += p.queued()
			if p.cabled() && p.state != wire.PortDown {
				p.checkCredits(idle)
			}
		}
	}
	if live := f.livePackets(); live < resting || idle && live != resting {
		sim.Broken("%d packets exist, but %d are in queues", live, resting)
	}
}

func (p *Port) queued() (packets int) {
	for vl := range p.waiting.all {
		for packet := p.sendLane(vl).head; packet != nil; packet = packet.next {
			packets++
		}
	}
	return packets
}

func (p *Port) checkCredits(idle bool) {
	for vl := range (p.node.fabric.lanes.inUse() & dataLanes).all {
		l := p.sendLane(vl)
		held, _ := l.far.allHeld()
		spent, used := l.spent-held, l.far.used
		if spent < used || idle && spent != used {
			sim.Broken("port %d of %v has spent %d credits on VL %d, but its peer holds %d blocks", p.number, p.node.spec, spent, vl, used)
		}
	}
}
