package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Busy reports whether any event is pending or any packet is under way. Timers and stops do not count.
func (f *Fabric) Busy() bool { return !f.engine.Idle() || f.livePackets() > 0 || f.creditUnderWay() }

func (f *Fabric) creditUnderWay() bool {
	for i := range f.ports {
		if _, last := f.ports[i].allHeld(); last != 0 && last >= f.engine.Now() {
			return true
		}
	}
	return false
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
