package sm

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// What the zero values of a [Config] stand for.
const (
	DefaultOutstanding                 = 4
	DefaultTimeout                     = 2 * sim.Millisecond
	DefaultAttempts                    = 11
	DefaultSweepInterval               = 10 * sim.Second
	DefaultSubnetTimeout wire.TimeCode = 18
	DefaultServiceTime                 = 10 * sim.Microsecond
	DefaultQueue                       = 1 << 16
)

// Config describes a manager. Its callbacks run on the manager's node, and may be nil.
type Config struct {
	// Route holds the settings of the subnet. The manager fills in Manager and PKeyCapacity. Ports keep the LIDs that it gives
	// them, or else those that they have. It writes SL-to-VL and arbitration tables only if one of them is set.
	Route route.Options

	// Outstanding is the most SMPs that await a response at once.
	Outstanding int
	// Timeout is the first wait for a response. It doubles with each further attempt, as long as that keeps it within 200 ms.
	Timeout sim.Duration
	// Attempts is how often an SMP is sent before the manager gives up.
	Attempts int
	// SweepInterval is the time from the end of one periodic sweep to the next. If it is negative there are none.
	SweepInterval sim.Duration
	// SubnetTimeout is given to every port, where it is the least time between two traps of a kind. Paths have it as their
	// packet lifetime.
	SubnetTimeout wire.TimeCode

	// ServiceTime is how long the SA works on each request. If it is negative, the SA answers at once.
	ServiceTime sim.Duration
	// Queue is how many requests can wait for the SA, beside the one that it is serving. It drops those that find no room.
	Queue int

	// OnSubnetUp is called when a sweep has configured every port that it reached, unless it had neither work nor a trap 128.
	OnSubnetUp func()
	// OnProblem is told of what the manager could not do, such as route a fabric or reach a node. It is told of each only once.
	OnProblem func(error)
}

func (c Config) withDefaults() Config {
	c.Outstanding = cmp.Or(max(c.Outstanding, 0), DefaultOutstanding)
	c.Timeout = cmp.Or(max(c.Timeout, 0), DefaultTimeout)
	c.Attempts = cmp.Or(max(c.Attempts, 0), DefaultAttempts)
	c.SweepInterval = cmp.Or(c.SweepInterval, DefaultSweepInterval)
	c.SubnetTimeout = cmp.Or(c.SubnetTimeout, DefaultSubnetTimeout)
	c.ServiceTime = cmp.Or(c.ServiceTime, DefaultServiceTime)
	c.Queue = cmp.Or(max(c.Queue, 0), DefaultQueue)
	return c
}

// hasQoS reports whether the settings differ from the tables that ports have at power-on.
func (c *Config) hasQoS() bool {
	var plain route.Options
	arbitration := c.Route.Arbitration
	return c.Route.SLToVL != plain.SLToVL || len(arbitration.High)+len(arbitration.Low) > 0 || arbitration.HighLimit > 0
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
