package topo

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
)

// maxFatTree is the largest radix whose tree is within maxNodes.
const maxFatTree = 98

// FatTree returns a three-level fat tree of switches with k ports: k pods, k³/4 hosts and 5k²/4
// switches. With h = k/2, the nodes come in this order:
//
//	host-P-E-N  on port N+1 of edge-P-E
//	edge-P-E    port h+A+1 to port E+1 of agg-P-A
//	agg-P-A     port h+C+1 to port P+1 of core-A-C
//	core-A-C
func FatTree(k int) (*Topology, error) {
	if k < 2 || k > maxFatTree || k%2 != 0 {
		return nil, refuse("there is no fat tree of radix %d", k).
			Remedy("use an even number from 2 to %d; 56 is the largest that fits one subnet", maxFatTree)
	}
	var g generator
	h := k / 2
	for i := range k * h * h {
		pod, edge, n := i/h/h, i/h%h, i%h
		g.add(wire.CA, fmt.Sprintf("host-%d-%d-%d", pod, edge, n), hostGUIDs|wire.GUID(pod<<16|edge<<8|2*n), 1)
	}
	addLevel := func(name string, guids wire.GUID, groups int) (first NodeIndex) {
		first = NodeIndex(g.builder.t.Len())
		for i := range groups * h {
			g.add(wire.Switch, fmt.Sprintf("%s-%d-%d", name, i/h, i%h), guids|wire.GUID(i/h<<16|i%h<<8), k)
		}
		return first
	}
	edges := addLevel("edge", switchGUIDs, k)
	aggs := addLevel("agg", aggGUIDs, k)
	cores := addLevel("core", coreGUIDs, h)

	for i := range k * h * h {
		g.join(NodeIndex(i), 1, edges+NodeIndex(i/h), i%h+1)
	}
	for i := range k * h * h {
		pod, edge, agg := i/h/h, i/h%h, i%h
		g.join(edges+NodeIndex(pod*h+edge), h+agg+1, aggs+NodeIndex(pod*h+agg), edge+1)
	}
	for i := range k * h * h {
		pod, agg, core := i/h/h, i/h%h, i%h
		g.join(aggs+NodeIndex(pod*h+agg), h+core+1, cores+NodeIndex(agg*h+core), pod+1)
	}
	return g.finish()
}
