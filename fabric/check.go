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

// lastHeldCredit returns when the last of the held credits that are still on a cable arrives, or [sim.Never] if there is none.
func (f *Fabric) lastHeldCredit() sim.Time {
	var last sim.Time
	for i := range f.ports {
		_, arrives := f.ports[i].allHeld()
		last = max(last, arrives)
	}
	if last == 0 || last < f.engine.Now() {
		return sim.Never
	}
	return last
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
		for packet := p.lane(vl).head; packet != nil; packet = packet.next {
			packets++
		}
	}
	return packets
}

func (p *Port) checkCredits(idle bool) {
	far := p.peer()
	for vl := range wire.VL15 {
		if vl > 0 && p.lanes == nil && far.lanes == nil {
			return
		}
		spent, held := p.lane(vl).spent, far.lane(vl).held
		if owed, _ := far.allHeld(); vl == 0 {
			spent -= owed
		}
		if spent < held || idle && spent != held {
			sim.Broken("port %d of %v has spent %d credits on VL %d, but its peer holds %d blocks", p.number, p.node.spec, spent, vl, held)
		}
	}
}
