package steps_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

func TestSelectorsBySwitchHostAndExclusion(t *testing.T) {
	fabric, err := topo.LeafSpine(topo.Pod{Leaves: 4, Spines: 1, Hosts: 2, Rails: 2}, topo.Core{})
	require.NoError(t, err)
	setup := &steps.Setup{Topology: fabric}
	read := func(text string) (indexes []topo.NodeIndex, err error) {
		v, err := spec.ParseValue("from", text)
		require.NoError(t, err)
		ports, err := setup.Ports().Read(v)
		for _, port := range ports {
			indexes = append(indexes, port.Node)
		}
		return indexes, err
	}
	for text, want := range map[string][]topo.NodeIndex{
		"host-1":                                {2, 3},
		"{on: leaf-1}":                          {1, 3},
		"{on: [leaf-2, leaf-0]}":                {0, 2, 4, 6},
		"{select: ca.2..5, except: host-1}":     {4, 5},
		"{except: {on: 'leaf-[0-2]'}}":          {5, 7},
		"{select: [ca.6, ca.1..4], on: leaf-2}": {6, 4},
		"[ca.7, {on: leaf-3}, host-0]":          {7, 5, 0, 1},
		"{select: switch.*, on: leaf-0}":        {12},
	} {
		got, err := read(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"{on: spine-0}":                  "no node fits {on: spine-0}",
		"{on: host-0}":                   "is not a switch",
		"{select: ca.0, except: host-0}": "no node fits",
		"{excepts: ca.0}":                `did you mean "except"?`,
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSelectorBySwitchTakesThePortThatIsCabledThere(t *testing.T) {
	fabric, err := topo.Cables([]string{"s1", "s2"}, []topo.Link{{A: "a", PortA: 1, B: "s1", PortB: 1}, {A: "a", PortA: 2, B: "s2", PortB: 1}})
	require.NoError(t, err)
	v, err := spec.ParseValue("from", "{on: s2}")
	require.NoError(t, err)
	port, err := (&steps.Setup{Topology: fabric}).Port().Read(v)
	require.NoError(t, err)
	assert.Equal(t, topo.Endpoint{Node: 0, Port: 2}, port)
}

// FuzzSelector holds the ways to select to each other: one node or many, and nodes or their ports.
func FuzzSelector(f *testing.F) {
	fabric, err := topo.FatTree(4)
	require.NoError(f, err)
	for _, text := range []string{"ca.first", "ca.7", "switch.*", "host-1-*", "[ca.last, edge-0-0, ca.*]", "*-[01]", "{on: edge-0-*, except: [ca.1..3]}", fabric.Node(3).GUID().String()} {
		f.Add(text)
	}
	setup := &steps.Setup{Topology: fabric}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := spec.ParseValue("from", text)
		if err != nil {
			return
		}
		nodes, nodesErr := setup.Nodes().Read(v)
		ports, portsErr := setup.Ports().Read(v)
		one, oneErr := setup.Node().Read(v)
		require.Equal(t, nodesErr == nil, portsErr == nil, "%v, %v", nodesErr, portsErr)
		require.Equal(t, len(nodes) == 1 && !v.IsList(), oneErr == nil, oneErr)
		require.Equal(t, nodesErr == nil, len(nodes) > 0)
		var owners []*topo.Node
		for _, port := range ports {
			require.False(t, slices.Contains(owners, fabric.Node(port.Node)))
			owners = append(owners, fabric.Node(port.Node))
		}
		require.ElementsMatch(t, nodes, owners)
		if oneErr == nil {
			require.Same(t, nodes[0], one)
		}
	})
}
