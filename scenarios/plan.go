package scenarios

import (
	"cmp"
	"path/filepath"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// plan is a point as it has been read. It holds the state of its steps, so it serves one run.
type plan struct {
	*steps.Setup
	point        *Point
	body         *spec.Value
	description  string
	limit        sim.Duration
	timings      []*timing // In step with the setup's entries.
	faults       []*fault
	expectations []*expectation
	matchers     []*matcher
}

func (p *Point) read() (*plan, error) {
	body, err := p.point.Body()
	if err != nil {
		return nil, err
	}
	if body, err = p.scenario.options.amendSubnet(body); err != nil {
		return nil, err
	}
	read := &plan{Setup: &steps.Setup{Dir: input.Folder(p.scenario.path)}, point: p, body: body}
	if err := read.keys().Read(body); err != nil {
		return nil, err
	}
	return read, read.checkMatchers(0)
}

func (o Options) amendSubnet(body *spec.Value) (*spec.Value, error) {
	if o.BringUp != "" {
		body = body.With("subnet", body.Get("subnet").With("bring_up", spec.NewText("--bring-up", o.BringUp)))
	}
	if o.Partitions == "" {
		return body, nil
	}
	path, err := filepath.Abs(o.Partitions) // It is not relative to the scenario.
	return body.With("subnet", body.Get("subnet").With("partitions", spec.NewText("--partitions", path))), err
}

// checkMatchers checks the faults that the matchers name, from a given one on.
func (p *plan) checkMatchers(first int) error {
	for _, m := range p.matchers[first:] {
		if err := m.checkFaults(p.faults); err != nil {
			return err
		}
	}
	return nil
}

// subnetSource is where errors of the bring-up are placed.
func (p *plan) subnetSource() *spec.Value {
	return cmp.Or(p.body.Get("subnet"), p.body.Get("topology"), p.body)
}

// keys are those of the file's top level, in the order of reading.
func (p *plan) keys() spec.Keys {
	variables := spec.Raw.Called("a map")
	return spec.Keys{
		spec.VersionKey(),
		spec.NewKey("description", &p.description, spec.Prose, "What the scenario shows, in one sentence."),
		spec.NewKey("vars", new(*spec.Value), variables, "A value for each name. `$name` stands for it, and `--set` replaces it."),
		spec.NewKey("sweep", new(*spec.Value), variables, "A list of values, or a range of whole numbers, for each name. Every combination is run."),
		spec.NewKey("seed", &p.Seed, spec.Then(spec.Seed, p.chooseSeed), "Decides every random draw. A swept `seed` takes its place.").Default("1"),
		spec.NewKey("limit", &p.limit, spec.PositiveDuration, "The bound on simulated time, from power-on.").Default("1h"),
		p.topologyKey(),
		p.NodesKey(),
		p.SubnetKey(),
		p.stepsKey(),
		spec.NewKey("faults", new([]*fault), spec.List(p.faultType()), "What goes wrong."),
		spec.NewKey("expect", new([]*expectation), spec.List(p.expectationType()), "What must hold."),
	}
}

func (p *plan) chooseSeed(written sim.Seed) (sim.Seed, error) {
	switch s := p.point.scenario; {
	case p.point.reseeded:
		return p.point.seed, nil
	case s.file.Sweeps(spec.SeedVariable):
		return p.point.sweptSeed()
	case s.options.Seed != nil:
		return *s.options.Seed, nil
	}
	return written, nil
}

// blankPlan is a plan whose keys can be described, though not read.
func blankPlan() *plan { return &plan{Setup: &steps.Setup{}} }
