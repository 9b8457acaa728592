package steps

import (
	"sync"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/hugepage"
	"github.com/ibfab/ibfab/internal/memory"
)

// ballast is never touched, and so takes no memory. It makes the heap look big enough for the collector to leave
// the set-up alone, which makes little garbage. Those collections took 3% of a run of 1,024 hosts.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 32<<20) })

// prepareHeap puts a fabric that is too large for the processor's caches on huge pages.
func prepareHeap(topology *topo.Topology) {
	const leastNodes, bytesPerNode, slack = 512, 48 << 10, 32 << 20
	if bytes := int64(topology.Len())*bytesPerNode + slack; topology.Len() >= leastNodes && bytes < memory.Limit()/4 {
		ballast()
		hugepage.GrowHeap(bytes)
	}
}
