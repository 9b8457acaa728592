package scenarios

import (
	"math"

	"github.com/ibfab/ibfab/internal/memory"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim/unit"
)

// admit returns an error if the point cannot be run on this machine with these options.
func (p *Point) admit(options RunOptions) error {
	const mebibyte = 1 << 20
	switch n, limit := p.needs, memory.Limit(); {
	case n.ExecAt != nil && !options.AllowExec:
		return refuseProgram(n.ExecAt)
	case n.Memory > limit:
		return n.MemoryAt.Errorf("the run needs at least %s of memory, and this process can have %s",
			unit.Size.Format(n.Memory&-mebibyte), unit.Size.Format(limit&-mebibyte)).Remedy("make it smaller, or use a larger machine")
	}
	return nil
}

// RefuseOwnPrograms returns an error if the scenario itself starts a real program, or gives one its arguments. It is for
// a caller who has asked for OpenSM by [Options.BringUp], and will allow that and nothing else.
func (p *Point) RefuseOwnPrograms() error {
	if at := p.needs.OwnExecAt; at != nil {
		return refuseProgram(at)
	}
	return nil
}

func refuseProgram(at *spec.Value) error {
	return at.Errorf("the scenario runs a real program on this machine").Remedy("read it, and pass --allow-exec if you trust it")
}

// Admit returns how many of the scenario's runs may go on at once without crowding this machine's memory, which is at
// least 1. Its error is one that [Point.Run] would give before it starts: a run lacks [RunOptions.AllowExec], or is known
// not to fit in memory.
func (s *Scenario) Admit(options RunOptions) (atOnce int, err error) {
	const headroom = 3 // The collector lets the heap grow to twice what is in use.
	largest := int64(1)
	for _, p := range s.points {
		if err := p.admit(options); err != nil {
			return 0, err
		}
		largest = max(largest, p.needs.Memory)
	}
	return int(min(math.MaxInt32, max(1, memory.Limit()/headroom/largest))), nil
}

// Size returns the number of nodes in the point's fabric, and that of their ports. Unlike [Point.Topology] it costs nothing.
func (p *Point) Size() (nodes, ports int) { return p.needs.Nodes, p.needs.Ports }
