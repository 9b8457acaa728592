package steps

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/hugepage"
	"github.com/ibfab/ibfab/internal/memory"
)

// prepareHeap puts a fabric that is too large for the processor's caches on huge pages.
func prepareHeap(topology *topo.Topology) {
	const leastNodes, bytesPerNode, slack = 512, 48 << 10, 32 << 20
	if bytes := int64(topology.Len())*bytesPerNode + slack; topology.Len() >= leastNodes && bytes < memory.Limit()/4 {
		hugepage.GrowHeap(bytes)
	}
}
