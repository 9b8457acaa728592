package steps

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

var (
	pkeysSetting = NodeSetting("pkeys", spec.Type[fixedTable]{Shape: spec.List(PKey).Shape, Read: readFixedTable}, "as the partitions say",
		"The P_Key table, slot by slot, with 0 for an empty one. The built-in SM leaves it.", nil)
	pkeyCacheSetting = NodeSetting("pkey_cache", spec.Bool, "`true`", "When false, each of the driver's P_Key look-ups is a device command.",
		func(c *NodeConfig, _ *topo.Node, on bool) { c.HCA.PKeyCache.Off = !on })
	_ = NodeSetting("pkey_cache_lag", spec.Duration, "`0s`", "How long after a P_Key table changes the driver's cache follows.",
		func(c *NodeConfig, _ *topo.Node, lag sim.Duration) { c.HCA.PKeyCache.Lag = lag })
)

func init() {
	// The tables are part of the subnet's plan, whose settings are read after those of nodes.
	afterSubnet(fixTables)
	RegisterNodeMetric(NodeMetric{
		Metric: Metric{Name: "pkeys", Help: "The valid keys in the P_Key cache, sorted."},
		PKeys:  cachedPKeys,
	})
	RegisterNodeMetric(NodeMetric{
		Metric: Metric{Name: "device_commands", Unit: unit.Count, Help: "Commands that the driver has given its adapter."},
		Node:   deviceCommands,
	})
}

// fixedTable is a value of "pkeys". Whether it fits depends on the node.
type fixedTable struct {
	keys []wire.PKey
	at   *spec.Value
}

func readFixedTable(v *spec.Value) (fixedTable, error) {
	keys, err := spec.List(PKey).Read(v)
	if err != nil {
		return fixedTable{}, err
	}
	for i, key := range keys {
		if key.Valid() && slices.Contains(keys[:i], key) {
			return fixedTable{}, v.Errorf("%v is there twice", key).Remedy("keep one, and write 0 for an empty slot")
		}
	}
	return fixedTable{keys, v}, nil
}

func fixTables(s *Setup) error {
	fixed := map[wire.GUID][]wire.PKey{}
	for node := range s.Topology.Nodes() {
		table, given := pkeysSetting.Of(s, node)
		if !given {
			continue
		}
		for end := range node.EndPorts() {
			if slots := sma.PKeyCapacity(node, end.Port); len(table.keys) > slots {
				return table.at.Errorf("%d keys do not fit the table of %v", len(table.keys), node).Remedy("give at most %d", slots)
			}
			fixed[node.PortGUID(end.Port)] = table.keys
		}
	}
	s.Options.Route.FixedPKeys = fixed
	return nil
}

func hasPKeyCache(r *Run, node *topo.Node) bool {
	on, given := pkeyCacheSetting.Of(r.Setup, node)
	return node.Type() != wire.Switch && (on || !given)
}

func cachedPKeys(r *Run, end topo.Endpoint) []wire.PKey {
	if hasPKeyCache(r, r.Setup.Topology.Node(end.Node)) {
		return r.Bed.PKeys(end)
	}
	return r.Bed.Fabric().Port(end).PKeys() // To ask a driver without a cache would add to its commands.
}

func deviceCommands(r *Run, node *topo.Node) int64 {
	if node.Type() == wire.Switch {
		return 0
	}
	if hasPKeyCache(r, node) { // Those that fill a cache count whether or not it was ever read.
		for end := range node.EndPorts() {
			r.Bed.PKeys(end)
		}
	}
	return int64(r.Bed.HCA(node.Index()).DeviceCommands())
}
