package steps

import (
	"cmp"
	"math"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// builtInManager is the word for it after "bring_up".
const builtInManager = "sm"

func managerKeys(_ *Setup, c *sm.Config) spec.Keys {
	positive := spec.Number(1, math.MaxInt32)
	// In a Config zero stands for the default, and a negative time for none.
	orNone := spec.Then(spec.Duration, func(d sim.Duration) (sim.Duration, error) { return cmp.Or(d, -1), nil })
	return spec.Keys{
		spec.NewKey("sa_service_time", &c.ServiceTime, orNone, "How long the built-in SA works on each request.").Default("10us"),
		spec.NewKey("sa_queue", &c.Queue, positive, "How many requests can wait for it; it drops the rest.").Default("65536"),
		spec.NewKey("smps_outstanding", &c.Outstanding, spec.Number(1, 4096), "The most SMPs that the built-in SM has unanswered.").Default("4"),
		spec.NewKey("smp_timeout", &c.Timeout, spec.Quantity(unit.Time, sim.Microsecond, sim.Hour),
			"Its first wait for a response. Each further one is twice as long, up to 200 ms.").Default("2ms"),
		spec.NewKey("smp_attempts", &c.Attempts, positive, "How often it sends an SMP before it gives up.").Default("11"),
		spec.NewKey("sweep_interval", &c.SweepInterval, orNone, "The time between its periodic sweeps; `0s` for none.").Default("10s"),
		spec.NewKey("subnet_timeout", &c.SubnetTimeout, spec.Number[wire.TimeCode](1, 31),
			"With this as N, a port sends a trap of one kind at most once in 4.096 µs × 2^N.").Default("18"),
	}
}

var managerSection = SubnetKeys(managerKeys, func(s *Setup, c *sm.Config, at *spec.Value) error {
	for _, name := range managerKeys(s, c).Names() {
		s.warnUnlessBringUpUses(at, name, s.BringUp.Name == builtInManager, builtInManager)
	}
	return nil
})

// runningManager is a run's built-in subnet manager, if it has one.
type runningManager struct {
	*sm.Manager
	at topo.Endpoint
}

func managerOf(r *Run) *runningManager {
	return Shared(r, func() *runningManager { return new(runningManager) })
}

func init() {
	RegisterBringUp(BringUp{
		Name: builtInManager, Help: "The built-in subnet manager finds and configures the fabric by SMPs, and keeps it up.",
		Manages: true, Check: checkManager, Start: startManager,
	})
	partitionSetters[builtInManager] = func(t *Task, partitions *route.Partitions) {
		manager := managerOf(t.Run)
		part := t.Await(manager.at.Node)
		manager.SetPartitions(partitions, func() { part.End(OK) })
	}
	managerMetric("sm_sweeps", "Sweeps that the built-in SM began at the node.", func(s sm.Stats) int64 { return s.Sweeps })
	managerMetric("sm_smps", "SMPs that the built-in SM sent as requests, retries included.", func(s sm.Stats) int64 { return s.SMPs })
	managerMetric("sm_timeouts", "Those of its SMPs that drew no response in time.", func(s sm.Stats) int64 { return s.SMPTimeouts })
	managerMetric("sm_traps", "Traps that the built-in SM received.", func(s sm.Stats) int64 { return s.Traps })
	managerMetric("sa_served", "Requests that the built-in SA worked on at the node.", func(s sm.Stats) int64 { return s.SAServed })
	managerMetric("sa_dropped", "Requests that found the built-in SA's queue full.", func(s sm.Stats) int64 { return s.SADropped })
}

func managerMetric(name, help string, read func(sm.Stats) int64) {
	RegisterNodeMetric(NodeMetric{Metric: Metric{Name: name, Unit: unit.Count, Help: help}, Node: func(r *Run, node *topo.Node) int64 {
		if manager := managerOf(r); manager.Manager != nil && manager.at.Node == node.Index() {
			return read(manager.Stats())
		}
		return 0
	}})
}

func checkManager(s *Setup, at *spec.Value) error {
	if _, ok := s.ManagerPort(); !ok {
		return at.Errorf("no node has a port for a subnet manager").Remedy("add a cable to the topology")
	}
	return nil
}

func startManager(r *Run, up func()) (err error) {
	manager := managerOf(r)
	manager.at, _ = r.Setup.ManagerPort()
	config := *managerSection.Of(r.Setup)
	config.OnSubnetUp, config.OnProblem = up, func(problem error) { r.Setup.Warn(problem) }
	if manager.Manager, err = r.Bed.StartManager(manager.at, config); err != nil {
		return err
	}
	r.BusyWhile(manager.Busy)
	r.OnPower(func(node topo.NodeIndex, on bool) {
		if !on || node != manager.at.Node {
			return
		}
		if err := manager.Resume(); err != nil {
			r.Abort(err)
		}
	})
	return nil
}
