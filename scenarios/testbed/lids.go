package testbed

import "github.com/ibfab/ibfab/fabric/route"

// presetLIDs gives ports the LIDs of the topology's file from power-on, as ibsim does. Any subnet manager then keeps them.
func (t *Testbed) presetLIDs() {
	lids, lmc := route.PowerOnLIDs(t.Topology(), t.options.Route)
	for guid, lid := range lids { // Each port has one entry, so the order of the map does not matter.
		if end, _ := t.Topology().ByPortGUID(guid); end.Port == 0 {
			t.fabric.Port(end).SetLID(lid, 0)
		} else {
			t.fabric.Port(end).SetLID(lid, lmc)
		}
	}
}
