package topo_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

func selectionFabric() *topo.Topology {
	var b topo.Builder
	hub := must(b.AddNode(topo.NodeSpec{Type: wire.Switch, GUID: 0x10, NumPorts: 8, ID: "sw", Description: "MF0;leaf:SX6012/U1"}))
	for i, spec := range []topo.NodeSpec{
		{Type: wire.CA, GUID: 0x20, NumPorts: 2, ID: "a", Description: "node1 mlx5_0"},
		{Type: wire.CA, GUID: 0x30, NumPorts: 1, ID: "b", Description: "spare"},
		{Type: wire.CA, GUID: 0x40, NumPorts: 1, ID: "c", Description: "spare"},
	} {
		n := must(b.AddNode(spec))
		for p := range wire.PortNum(spec.NumPorts) {
			must(0, b.Connect(topo.Cable{A: topo.Endpoint{Node: n, Port: p + 1}, B: topo.Endpoint{Node: hub, Port: wire.PortNum(2*i+1) + p}}))
		}
	}
	return must(b.Build())
}

func TestSelect(t *testing.T) {
	fabric := selectionFabric()
	ids := func(selectors ...string) (ids string) {
		for _, n := range must(fabric.Select(selectors...)) {
			ids += n.ID()
		}
		return ids
	}
	for selector, want := range map[string]string{
		"a": "a", "spare": "bc", "node1 mlx5_0": "a",
		"0x30": "b", "0X0000000000000031": "b",
		"ca.first": "a", "ca.last": "c", "ca.1": "b", "ca.*": "abc", "switch.0": "sw",
		"node? *": "a", "[bc]": "bc", "MF0*": "sw", "*/U1": "sw",
		"ca.0..1": "ab", "ca.1..1": "b", "ca.1..last": "bc", "ca.1..": "bc", "node1": "a", "node[0-9]": "a",
	} {
		assert.Equal(t, want, ids(selector), selector)
	}
	assert.Equal(t, "cab", ids("c", "ca.*"))
}

func TestAggregationNodesAreNoHosts(t *testing.T) {
	fabric := must(read(`Ca 1 "n0" # "Mellanox Technologies Aggregation Node"
		[1] "s"[3]
		vendid=0x2c9
		devid=0xcf09
		Ca 1 "n1" # "renamed by a node name map"
		[1] "s"[4]
		Ca 1 "n2"
		[1] "s"[1]
		Switch 4 "s"
		[1] "n2"[1]
		[3] "n0"[1]
		[4] "n1"[1]`))
	for selector, want := range map[string]string{
		"ca.*": "n2", "ca.first": "n2", "n?": "n2", "*": "n2s", "aggregation.*": "n0n1", "aggregation.last": "n1", "*Aggregation*": "n0", "n1": "n1",
	} {
		var ids []string
		for _, n := range must(fabric.Select(selector)) {
			ids = append(ids, n.ID())
		}
		assert.Equal(t, want, strings.Join(ids, ""), selector)
	}
	first, _ := fabric.FirstEndPort()
	assert.Equal(t, "n2", fabric.Node(first.Node).ID())
	_, err := fabric.SelectProgramPort("n0")
	require.ErrorContains(t, err, "runs no programs")
}

func TestSelectPortFollowsAPortGUID(t *testing.T) {
	fabric := selectionFabric()
	assert.Equal(t, topo.Endpoint{Node: 1, Port: 1}, must(fabric.SelectPort("0x20")))
	assert.Equal(t, topo.Endpoint{Node: 1, Port: 2}, must(fabric.SelectPort("0x22")))
	assert.Equal(t, topo.Endpoint{Node: 0, Port: 0}, must(fabric.SelectPort("sw")))
}

func TestSelectOneSaysWhatToTypeInstead(t *testing.T) {
	for selector, want := range map[string]string{
		"spare":        `fits 2 nodes where one is needed: "b" (spare), "c" (spare)`,
		"spar":         `did you mean "spare"?`,
		"nodel":        `did you mean "node1"?`,
		"ca.1..3":      "there is no ca.3; use ca.0 to ca.2",
		"ca.2..1":      "write ca.1..2",
		"ca.frist":     `did you mean "ca.first"?`,
		"ca.3":         "use ca.0 to ca.2",
		"ca.-1":        "use ca.0 to ca.2",
		"router.first": "the topology has no router",
		"0x99":         "no node or cabled port has the GUID 0x0000000000000099",
		"30":           "did you mean the GUID 0x30?",
		"gpu-*":        `no node fits "gpu-*"`,
		"x[":           "not a valid glob",
	} {
		_, err := selectionFabric().SelectOne(selector)
		require.ErrorContains(t, err, want)
	}
}

// FuzzSelect demands of any selector nodes without repeats, or else an error with a remedy, and that SelectOne agrees.
func FuzzSelect(f *testing.F) {
	for _, selector := range []string{"a", "spare", "0x31", "ca.1", "ca.0..1", "node1", "switch.*", "node? *", "[bc]", `*/U\1`} {
		f.Add(selector)
	}
	fabric := selectionFabric()
	f.Fuzz(func(t *testing.T, selector string) {
		nodes, err := fabric.Select(selector, selector)
		one, errOfOne := fabric.SelectOne(selector)
		if err != nil {
			require.Regexp(t, `(?s).+; .+`, err.Error())
			require.Equal(t, err, errOfOne)
			return
		}
		require.NotEmpty(t, nodes)
		require.Equal(t, must(fabric.Select(selector)), nodes)
		require.Equal(t, len(nodes) == 1, errOfOne == nil && one == nodes[0])
	})
}
