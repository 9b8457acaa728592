package steps_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// FuzzSelector holds the ways to select to each other: one node or many, and nodes or their ports.
func FuzzSelector(f *testing.F) {
	fabric, err := topo.FatTree(4)
	require.NoError(f, err)
	for _, text := range []string{"ca.first", "ca.7", "switch.*", "host-1-*", "[ca.last, edge-0-0, ca.*]", "*-[01]", fabric.Node(3).GUID().String()} {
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
