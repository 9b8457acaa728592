package testbed

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/sim"
)

// installCongestion gives a node's agent the plan's settings of congestion control, if it has any.
func (t *Testbed) installCongestion(node *topo.Node) {
	for _, set := range t.plan.CongestionSets(node.Index()) {
		for end := range node.EndPorts() {
			if status := t.SMA(end.Node).SetCongestion(end.Port, set.Attribute, set.Modifier, &set.Data); status != 0 {
				sim.Broken("%v refuses the plan's attribute %#04x of congestion control, with status %#04x", node, uint16(set.Attribute), uint16(status))
			}
		}
	}
}

// Marks returns how many packets a port has set FECN on. Only the ports of a switch do that.
func (t *Testbed) Marks(end topo.Endpoint) uint64 {
	if s := t.switches[end.Node]; s != nil {
		return s.Marks(end.Port)
	}
	return 0
}
