package scenarios

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/memory"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/unit"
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
	n := needs{execAt: p.ExecAt, memory: fabric + p.Memory, memoryAt: p.MemoryAt}
	if fabric > p.Memory {
		n.memoryAt = cmp.Or(p.body.Get("topology"), p.body)
	}
	return n
}

// Allowed returns the error that [Point.Run] would give before it starts: the run lacks [RunOptions.AllowExec],
// or is known not to fit in this machine's memory.
func (p *Point) Allowed(options RunOptions) error {
	const mebibyte = 1 << 20
	switch n, limit := p.needs, memory.Limit(); {
	case n.execAt != nil && !options.AllowExec:
		return n.execAt.Errorf("the scenario runs a real program on this machine").Remedy("read it, and pass --allow-exec if you trust it")
	case n.memory > limit:
		return n.memoryAt.Errorf("the run needs at least %s of memory, and this process can have %s",
			unit.Size.Format(n.memory&-mebibyte), unit.Size.Format(limit&-mebibyte)).Remedy("make it smaller, or use a larger machine")
	}
	return nil
}

// Fitting returns how many runs of the point may go on at once without crowding this machine's memory. It is at least 1.
func (p *Point) Fitting() int {
	const headroom, most = 3, 1 << 20 // The collector lets the heap grow to twice what is in use.
	return int(min(most, max(1, memory.Limit()/headroom/max(1, p.needs.memory))))
}
