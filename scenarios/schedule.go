package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
)

// maxEntries bounds each of the lists of steps, faults and expectations.
const maxEntries = 10_000

// timing is when a step starts.
type timing struct {
	source *spec.Value
	at     sim.Duration
	after  *spec.Value
	// followers are the steps that start after this one, by their place in the scenario.
	followers []int
}

var idType = spec.Scalar("a name", func(text string) (string, error) {
	if strings.TrimSpace(text) == "" || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%q cannot be an id; write a short name on one line", text)
	}
	return text, nil
})

func (p *plan) stepsKey() spec.Key {
	shape := spec.Shape{
		Name: "a step",
		Keys: func() spec.Keys { return stepKeys(new(steps.Entry), new(timing)) },
		Variants: func() (variants []spec.Variant) {
			for _, kind := range steps.Kinds() {
				variants = append(variants, spec.Variant{Name: kind.Name, Help: kind.Help, Keys: kind.New().Keys(p.Setup)})
			}
			return variants
		},
	}
	list := spec.Then(spec.List(spec.Type[*timing]{Shape: shape, Read: p.readStep}), func(timings []*timing) ([]*timing, error) {
		if err := p.linkSteps(timings); err != nil {
			return nil, err
		}
		return timings, p.StepsRead()
	})
	return spec.NewKey("steps", &p.timings, list, "What is done.").Implied()
}

func stepKeys(entry *steps.Entry, when *timing) spec.Keys {
	return spec.Keys{
		spec.NewKey("do", &entry.Kind, steps.KindType(), "The kind of step.").Required(),
		spec.NewKey("id", &entry.ID, idType, "The step's name in results and expectations.").Required(),
		spec.NewKey("at", &when.at, spec.Duration, "When it starts, from time 0 or from `after`.").Default("0s"),
		spec.NewKey("after", &when.after, spec.Raw.Called("a step's id"), "Counts `at` from 1 µs after that step's end, whatever its status."),
	}
}

func (p *plan) readStep(v *spec.Value) (*timing, error) {
	entry, when := new(steps.Entry), &timing{source: v}
	keys := stepKeys(entry, when)
	if err := keys.ReadVariant(v, func() spec.Keys {
		entry.Step = entry.Kind.New()
		return entry.Step.Keys(p.Setup)
	}); err != nil {
		return nil, err
	}
	if err := checkEntry(v, "step", len(p.Entries), p.Find(entry.ID) != nil); err != nil {
		return nil, err
	}
	p.Add(entry)
	if checker, ok := entry.Step.(steps.Checker); ok {
		return when, v.Wrap(checker.Check(p.Setup, v))
	}
	return when, nil
}

// checkEntry checks that a list has room for one more entry, and that its id is new.
func checkEntry(v *spec.Value, what string, earlier int, idTaken bool) error {
	if idTaken {
		return v.Get("id").Errorf("another %s is called %q", what, v.Get("id").String()).Remedy("give each its own id")
	}
	if earlier >= maxEntries {
		return v.Errorf("there are more than %d %ss", maxEntries, what).Remedy("split the scenario, or use a sweep")
	}
	return nil
}

// linkSteps resolves each "after", which may name a step further down.
func (p *plan) linkSteps(timings []*timing) error {
	leaders := make([]int, len(timings))
	for i, when := range timings {
		if leaders[i] = -1; when.after == nil {
			continue
		}
		leader, err := p.Step().Read(when.after)
		if err != nil {
			return err
		}
		leaders[i] = slices.Index(p.Entries, leader)
		timings[leaders[i]].followers = append(timings[leaders[i]].followers, i)
	}
	for i, when := range timings {
		for ahead, hops := leaders[i], 0; ahead >= 0 && hops < len(timings); ahead, hops = leaders[ahead], hops+1 {
			if ahead == i {
				return when.after.Errorf("step %q waits for its own end", p.Entries[i].ID).Remedy(`remove one "after" of the circle`)
			}
		}
	}
	return nil
}
