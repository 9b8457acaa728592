package director

import (
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// timing is when a step starts.
type timing struct {
	source *spec.Value
	at     sim.Duration
	after  *spec.Value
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
		spec.NewKey("after", &when.after, spec.Raw.Called("a step's id"), "Counts `at` from 1 µs after that step's end, whatever its status."),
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
	leaders := make([]int, len(timings))
	for i, when := range timings {
		if leaders[i] = -1; when.after == nil {
			continue
		}
		leader, err := s.Step().Read(when.after)
		if err != nil {
			return err
		}
		leaders[i] = slices.Index(s.Entries, leader)
		timings[leaders[i]].followers = append(timings[leaders[i]].followers, i)
	}
	for i, when := range timings {
		for ahead, hops := leaders[i], 0; ahead >= 0 && hops < len(timings); ahead, hops = leaders[ahead], hops+1 {
			if ahead == i {
				return when.after.Errorf("step %q waits for its own end", s.Entries[i].ID).Remedy(`remove one "after" of the circle`)
			}
		}
	}
	return nil
}

// StepSource returns where the scenario lists a step, by its place.
func (s *Setup) StepSource(step int) *spec.Value { return s.timings[step].source }
