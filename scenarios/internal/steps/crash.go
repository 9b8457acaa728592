package steps

import "github.com/ibfab/ibfab/fabric/topo"

// OnPower has changed called whenever a fault takes a node down or brings it back.
func (r *Run) OnPower(changed func(node topo.NodeIndex, on bool)) {
	r.onPower = append(r.onPower, changed)
}

// SetPower takes a node down or brings it back. A host that goes down crashes: the steps that were sending from it
// fail, and its QPs, agents and half-received messages are gone.
func (r *Run) SetPower(node topo.NodeIndex, on bool) {
	host := r.Bed.HCA(node)
	if host != nil && on && !host.Node().Powered() {
		r.crash(node) // What steps have set up there while it was down does not outlive the boot either.
	}
	if !r.Bed.Fabric().SetPower(node, on) {
		return
	}
	for _, changed := range r.onPower {
		changed(node, on)
	}
	if host != nil && !on {
		r.crash(node)
	}
}

func (r *Run) crash(node topo.NodeIndex) {
	for _, t := range r.Tasks {
		t.failSendersOn(node)
	}
	r.Bed.HCA(node).Crash()
}

func (t *Task) failSendersOn(node topo.NodeIndex) {
	if t.over {
		return
	}
	for _, p := range t.parts {
		if p.awaited && p.at == node {
			p.Fail("%v crashed", t.Setup.Topology.Node(node))
		}
	}
}
