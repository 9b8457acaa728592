// Package memory tells how much memory this process can have, and how much of that it uses.
//
// Limitations: it does not know what other processes of the same cgroup use. On systems other than Linux it knows only
// the size of the machine's memory.
package memory

import (
	"math"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit returns the most bytes that the machine, the cgroup and "ulimit" allow.
func Limit() int64 {
	addresses, data := ulimits()
	return min(physical(), addresses, data)
}

var physical = sync.OnceValue(func() int64 {
	limit := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bound, err := find(); err == nil && bound > 0 {
			limit = min(limit, bound)
		}
	}
	return int64(limit)
})

// Usage is the memory of Go's runtime at one moment, in bytes.
type Usage struct {
	// Used includes garbage that has not been collected yet.
	Used int64
	// Most is what Used can grow to. It is less than [Limit] by what the program's code and threads take, or other processes.
	Most int64
	// Mapped is Used with the gaps in it, and never falls. It is what "ulimit" counts, and can grow to MostMapped.
	Mapped, MostMapped int64
}

// Measure takes some tens of microseconds.
func Measure() Usage {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	mapped, released, free := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())
	u := Usage{Used: mapped - released - free, Mapped: mapped, MostMapped: mostMapped(mapped)}
	u.Most = min(physical(), mostResident(mapped-released), u.MostMapped)
	return u
}
