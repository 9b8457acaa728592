package sm

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// UsualSubnetTimeout is the default of [Config.SubnetTimeout].
const UsualSubnetTimeout wire.TimeCode = 18

// Config describes a manager. A field left zero has the default that its comment gives. The callbacks run on the manager's node, and may be nil.
type Config struct {
	// Outstanding is the most SMPs that await a response at once: 4.
	Outstanding int
	// Timeout is the first wait for a response: 2 ms. It doubles with each further attempt, as long as that keeps it within 200 ms.
	Timeout sim.Duration
	// Attempts is how often an SMP is sent before the manager gives up: 11.
	Attempts int
	// SweepInterval is the time from the end of one periodic sweep to the next: 10 s. If it is negative there are none.
	SweepInterval sim.Duration
	// SubnetTimeout is given to every port, where it is the least time between two traps of a kind: 18, or 1.07 s.
	// Paths have it as their packet lifetime.
	SubnetTimeout wire.TimeCode

	// ServiceTime is how long the SA works on each request: 10 µs. If it is negative, the SA answers at once.
	ServiceTime sim.Duration
	// Queue is how many requests can wait for the SA, beside the one that it is serving: 65,536. It drops the rest.
	Queue int

	// OnSubnetUp is called when a sweep has configured every port that it reached, unless it had neither work nor a trap 128.
	OnSubnetUp func()
	// OnProblem is told of what the manager could not do, such as route a fabric or reach a node. It is told of each only once.
	OnProblem func(error)
}

func (c Config) withDefaults() Config {
	c.Outstanding = cmp.Or(max(c.Outstanding, 0), 4)
	c.Timeout = cmp.Or(max(c.Timeout, 0), 2*sim.Millisecond)
	c.Attempts = cmp.Or(max(c.Attempts, 0), 11)
	c.SweepInterval = cmp.Or(c.SweepInterval, 10*sim.Second)
	c.SubnetTimeout = cmp.Or(c.SubnetTimeout, UsualSubnetTimeout)
	c.ServiceTime = cmp.Or(c.ServiceTime, 10*sim.Microsecond)
	c.Queue = cmp.Or(max(c.Queue, 0), 1<<16)
	return c
}

// Stats count a manager's work.
type Stats struct {
	Sweeps      int64 // Those begun.
	SMPs        int64 // Requests sent, with their retries.
	SMPTimeouts int64
	Traps       int64
	SAServed    int64
	SADropped   int64 // Requests that found the queue full.
}
