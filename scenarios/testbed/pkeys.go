package testbed

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// PKeys returns the P_Key table of a port as its node's software sees it: on a host by way of the driver, whose cache
// may lag. It is nil if the node has no such port.
func (t *Testbed) PKeys(end topo.Endpoint) []wire.PKey {
	port := t.fabric.Port(end)
	if port == nil {
		return nil
	}
	if h := t.hcas[end.Node]; h != nil {
		table, _ := h.PKeys(end.Port) // Only a port that is not there fails.
		return table
	}
	return slices.Clone(port.PKeys())
}

// presetPKeys gives the ports whose tables are fixed those tables from power-on.
func (t *Testbed) presetPKeys() {
	for guid, table := range t.options.Route.FixedPKeys { // Each port has one entry, so the order of the map does not matter.
		if end, ok := t.Topology().ByPortGUID(guid); ok {
			t.fabric.Port(end).SetPKeys(table)
		}
	}
}
