// Package hugepage puts Go's heap on huge pages, where the system offers them only on request.
//
// A large fabric's state is read at random, and with ordinary pages nearly every read also misses the processor's
// cache of address translations. Huge pages save a run of 1,024 hosts a tenth of its time.
package hugepage

import (
	"runtime"
	"sync"
)

var (
	mutex sync.Mutex
	grown int64
)

// GrowHeap has the next so many bytes of the heap lie on huge pages, unless as many already do.
// It takes address space, but no memory until the heap uses it.
func GrowHeap(bytes int64) {
	mutex.Lock()
	defer mutex.Unlock()
	if bytes <= grown {
		return
	}
	grown = bytes
	// The advice sticks to the addresses, which the runtime uses again once the slice has been collected.
	advise(make([]byte, bytes))
	runtime.GC()
}
