package scenarios

import (
	"cmp"
	"math"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/memory"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// needs is what a run asks of the machine that it is on.
type needs struct {
	execAt *spec.Value
	// memory is a lower bound, of which most is due to memoryAt.
	memory   int64
	memoryAt *spec.Value
}

func (p *plan) needs() needs {
	const leastPerNode = 1 << 10
	nodes := int64(p.Topology.Len())
	fabric := nodes * leastPerNode
	if p.BringUp.Name != "none" {
		fabric += nodes * int64(len(p.Topology.OfType(wire.Switch))) // A byte for each LID in each forwarding table.
	}
	work, workAt := p.memoryOfSteps()
	if fabric > work {
		workAt = cmp.Or(p.body.Get("topology"), p.body)
	}
	return needs{execAt: p.ExecAt, memory: fabric + work, memoryAt: workAt}
}

// memoryOfSteps returns the most that steps need which start at the same moment. Others may never overlap.
func (p *plan) memoryOfSteps() (most int64, at *spec.Value) {
	type start struct {
		after string
		at    sim.Duration
	}
	sums := map[start]int64{}
	for i, step := range p.Entries {
		when := start{at: p.timings[i].at}
		if after := p.timings[i].after; after != nil {
			when.after = after.String()
		}
		if sums[when] += min(step.Memory, math.MaxInt64/2/maxEntries); sums[when] > most {
			most, at = sums[when], step.MemoryAt
		}
	}
	return most, at
}

func (n needs) admit(options RunOptions) error {
	const mebibyte = 1 << 20
	switch limit := memory.Limit(); {
	case n.execAt != nil && !options.AllowExec:
		return n.execAt.Errorf("the scenario runs a real program on this machine").Remedy("read it, and pass --allow-exec if you trust it")
	case n.memory > limit:
		return n.memoryAt.Errorf("the run needs at least %s of memory, and this process can have %s",
			unit.Size.Format(n.memory&-mebibyte), unit.Size.Format(limit&-mebibyte)).Remedy("make it smaller, or use a larger machine")
	}
	return nil
}

// Admit returns how many of the scenario's runs may go on at once without crowding this machine's memory, which is at
// least 1. Its error is one that [Point.Run] would give before it starts: a run lacks [RunOptions.AllowExec], or is known
// not to fit in memory.
func (s *Scenario) Admit(options RunOptions) (atOnce int, err error) {
	const headroom = 3 // The collector lets the heap grow to twice what is in use.
	largest := int64(1)
	for _, p := range s.points {
		if err := p.needs.admit(options); err != nil {
			return 0, err
		}
		largest = max(largest, p.needs.memory)
	}
	return int(min(math.MaxInt32, max(1, memory.Limit()/headroom/largest))), nil
}
