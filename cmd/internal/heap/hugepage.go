package heap

import (
	"runtime"
	"runtime/debug"

	"github.com/ibfab/ibfab/internal/memory"
	"github.com/ibfab/ibfab/scenarios"
)

// Prepare tunes the heap for runs of some points, until release is called.
//
// A large fabric's state is read at random, and with ordinary pages nearly every read also misses the processor's
// cache of address translations. Huge pages save a run of 1,024 hosts a tenth of its time. Many systems give them only
// on request.
func Prepare(points ...*scenarios.Point) (release func()) {
	nodes := 0
	for _, point := range points {
		own, _ := point.Size()
		nodes = max(nodes, own)
	}
	const leastNodes, bytesPerNode, slack = 256, 48 << 10, 64 << 20
	bytes := int64(nodes)*bytesPerNode + slack
	if nodes < leastNodes || bytes >= memory.Measure().Most/4 {
		return func() {}
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // Each of the two allocations would start a collection of its own.
	// The ballast is never touched, and so takes no memory. It makes the heap look so large that the collector leaves
	// the set-up alone, which makes little garbage. Those collections took 3% of a run of 1,024 hosts.
	ballast := make([]byte, slack)
	// The advice stays with the addresses, which the runtime uses again once this slice has been collected.
	advise(make([]byte, bytes))
	runtime.GC()
	return func() { runtime.KeepAlive(ballast) }
}
