// Package memory tells how much memory this process can have at the most.
//
// Limitations: it knows the machine's memory and the limits set on the process, not what other processes are using.
package memory

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit returns the least of the bounds that can be found, in bytes.
var Limit = sync.OnceValue(func() int64 {
	limit := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, addressSpace} {
		if bound, err := find(); err == nil && bound > 0 {
			limit = min(limit, bound)
		}
	}
	return int64(limit)
})
