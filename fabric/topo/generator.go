package topo

import (
	"strconv"

	"github.com/ibfab/ibfab/fabric/wire"
)

// Generated GUIDs have the bit set that marks them as locally administered, so they clash with no
// real device.
const (
	hostGUIDs   wire.GUID = 0x0200000100000000
	switchGUIDs wire.GUID = 0x0200000300000000
	aggGUIDs    wire.GUID = 0x0200000400000000
	coreGUIDs   wire.GUID = 0x0200000500000000

	// guidStride leaves room after a node's GUID for those of all its ports.
	guidStride = 0x100
)

// generator is a Builder that keeps its first error, so that a layout reads without checks.
type generator struct {
	builder Builder
	err     error
}

func (g *generator) add(nodeType wire.NodeType, id string, guid wire.GUID, ports int) NodeIndex {
	var index NodeIndex
	if g.err == nil {
		index, g.err = g.builder.AddNode(NodeSpec{Type: nodeType, ID: id, GUID: guid, NumPorts: ports, EnhancedPort0: true})
	}
	return index
}

// addHost adds the CA that is number i among the hosts.
func (g *generator) addHost(i int, id string, ports int) NodeIndex {
	return g.add(wire.CA, id, hostGUIDs+wire.GUID(i)*guidStride, ports)
}

// addSwitch adds the switch that is number i among the switches.
func (g *generator) addSwitch(i int, id string, ports int) NodeIndex {
	return g.add(wire.Switch, id, switchGUIDs+wire.GUID(i)*guidStride, ports)
}

func (g *generator) join(a NodeIndex, portA int, b NodeIndex, portB int) {
	if g.err == nil {
		g.err = g.builder.Connect(Cable{A: Endpoint{a, wire.PortNum(portA)}, B: Endpoint{b, wire.PortNum(portB)}})
	}
}

func (g *generator) finish() (*Topology, error) {
	if g.err != nil {
		return nil, g.err
	}
	return g.builder.Build()
}

// boundedProduct multiplies numbers that are not negative. Rather than overflow, it stops just past the largest limit on a topology.
func boundedProduct(factors ...int) int {
	const bound = maxTotalPorts + 1
	product := int64(1)
	for _, factor := range factors {
		product = min(product*int64(min(factor, bound)), bound)
	}
	return int(product)
}

// boundedCount writes a number that may come from [boundedProduct].
func boundedCount(n int) string {
	if n > maxTotalPorts {
		return "millions of"
	}
	return strconv.Itoa(n)
}
