package director

import (
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// timing is when a step starts.
type timing struct {
	source *spec.Value
	at     sim.Duration
	after  []*spec.Value
	// followers are the steps that start after this one, by their place in the scenario.
	followers []int
}

func (s *Setup) stepsKey() spec.Key {
	shape := spec.Shape{
		Name: "a step",
		Keys: func() spec.Keys { return stepKeys(new(steps.Entry), new(timing)) },
		Variants: func() (variants []spec.Variant) {
			for _, kind := range steps.Kinds() {
				variants = append(variants, spec.Variant{Name: kind.Name, Help: kind.Help, Keys: kind.New().Keys(s.Setup)})
			}
			return variants
		},
	}
	list := spec.Then(spec.List(spec.Type[*timing]{Shape: shape, Read: s.readStep}), func(timings []*timing) ([]*timing, error) {
		if err := s.linkSteps(timings); err != nil {
			return nil, err
		}
		return timings, s.StepsRead()
	})
	return spec.NewKey("steps", &s.timings, list, "What is done.").Implied()
}

func stepKeys(entry *steps.Entry, when *timing) spec.Keys {
	return spec.Keys{
		spec.NewKey("do", &entry.Kind, steps.KindType(), "The kind of step.").Required(),
		spec.NewKey("id", &entry.ID, spec.ID, "The step's name in results and expectations.").Required(),
		spec.NewKey("at", &when.at, spec.Duration, "When it starts, from time 0 or from `after`.").Default("0s"),
		spec.NewKey("after", &when.after, spec.OneOrMany(spec.Raw.Called("a step's id")), "Counts `at` from 1 µs after the last of those steps has ended, whatever their status."),
		spec.NewKey("enabled", &entry.Enabled, spec.Bool, "When false, the step ends as `skipped` at its start. With a variable, a sweep can turn it off.").Default("true"),
	}
}

func (s *Setup) readStep(v *spec.Value) (*timing, error) {
	entry, when := new(steps.Entry), &timing{source: v}
	keys := stepKeys(entry, when)
	if err := keys.ReadVariant(v, func() spec.Keys {
		entry.Step = entry.Kind.New()
		return entry.Step.Keys(s.Setup)
	}); err != nil {
		return nil, err
	}
	if err := spec.CheckEntry(v, "step", len(s.Entries), s.Find(entry.ID) != nil); err != nil {
		return nil, err
	}
	s.Add(entry)
	if checker, ok := entry.Step.(steps.Checker); ok {
		return when, v.Wrap(checker.Check(s.Setup, v))
	}
	return when, nil
}

// linkSteps resolves each "after", which may name a step further down.
func (s *Setup) linkSteps(timings []*timing) error {
	places := make(map[*steps.Entry]int, len(s.Entries))
	for i, entry := range s.Entries {
		places[entry] = i
	}
	leaders := make([][]int, len(timings))
	for i, when := range timings {
		for _, id := range when.after {
			entry, err := s.Step().Read(id)
			if err != nil {
				return err
			}
			leader := places[entry]
			leaders[i], timings[leader].followers = append(leaders[i], leader), append(timings[leader].followers, i)
		}
	}
	return s.refuseCircle(timings, leaders)
}

// refuseCircle follows each step's leaders depth first, and returns an error if that leads back to a step on the way.
func (s *Setup) refuseCircle(timings []*timing, leaders [][]int) error {
	visited, onTheWay := make([]bool, len(timings)), make([]bool, len(timings))
	var visit func(step int) error
	visit = func(step int) error {
		if onTheWay[step] {
			return timings[step].source.Get("after").Errorf("step %q waits for its own end", s.Entries[step].ID).Remedy(`remove one "after" of the circle`)
		}
		if visited[step] {
			return nil
		}
		visited[step], onTheWay[step] = true, true
		for _, leader := range leaders[step] {
			if err := visit(leader); err != nil {
				return err
			}
		}
		onTheWay[step] = false
		return nil
	}
	for step := range timings {
		if err := visit(step); err != nil {
			return err
		}
	}
	return nil
}

// StepSource returns where the scenario lists a step, by its place.
func (s *Setup) StepSource(step int) *spec.Value { return s.timings[step].source }
