package director

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
)

// Needs is what a run asks of the machine that it is on.
type Needs struct {
	// ExecAt is where the run first asks for a real program, if it does. OwnExecAt leaves out an OpenSM that only
	// the caller's bring-up has asked for, but not the arguments that the scenario gives it.
	ExecAt, OwnExecAt *spec.Value
	// Memory is a lower bound, of which most is due to MemoryAt.
	Memory   int64
	MemoryAt *spec.Value
	// Nodes and Ports count those of the fabric.
	Nodes, Ports int
}

// Needs returns what a run of the setup asks of the machine.
func (s *Setup) Needs() Needs {
	const leastPerNode = 1 << 10
	nodes := int64(s.Topology.Len())
	fabric := nodes * leastPerNode
	if s.BringUp.Name != "none" {
		fabric += nodes * int64(len(s.Topology.OfType(wire.Switch))) // A byte for each LID in each forwarding table.
	}
	work, workAt := s.memoryOfSteps()
	if fabric > work {
		workAt = cmp.Or(s.body.Get("topology"), s.body)
	}
	ports := 0
	for node := range s.Topology.Nodes() {
		ports += node.NumPorts()
	}
	return Needs{ExecAt: s.ExecAt, OwnExecAt: s.ownExecAt(), Memory: fabric + work, MemoryAt: workAt, Nodes: s.Topology.Len(), Ports: ports}
}

func (s *Setup) ownExecAt() *spec.Value {
	subnet := s.body.Get("subnet")
	for _, at := range s.ExecsAt {
		if at != subnet.Get("bring_up") || s.source.BringUp == "" {
			return at
		}
		if args := subnet.Get("args"); args != nil {
			return args
		}
	}
	return nil
}

// memoryOfSteps returns the most that steps need which start at the same moment. Others may never overlap.
func (s *Setup) memoryOfSteps() (most int64, at *spec.Value) {
	type start struct {
		after string
		at    sim.Duration
	}
	sums := map[start]int64{}
	for i, step := range s.Entries {
		if !step.Enabled {
			continue
		}
		when := start{after: fmt.Sprint(s.timings[i].after), at: s.timings[i].at}
		if sums[when] += min(step.Memory, math.MaxInt64/2/spec.MaxEntries); sums[when] > most {
			most, at = sums[when], step.MemoryAt
		}
	}
	return most, at
}
