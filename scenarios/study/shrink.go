package study

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/internal/unit"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// shrinker holds the smallest set of faults that is known to fail the same way.
type shrinker struct {
	ctx     context.Context
	draft   *draft
	options ExploreOptions
	symptom []string
	faults  []*fault
}

func shrink(ctx context.Context, d *draft, found *scenarios.Result, options ExploreOptions) (*Finding, error) {
	s := &shrinker{ctx: ctx, draft: d, options: options, faults: d.faults}
	finding := &Finding{Found: found, Acts: total(found.Faults)}
	shortfall, err := s.minimize()
	if finding.Shortfall = shortfall; err != nil {
		finding.Shortfall = "the shrinking was cut short"
		if ctx.Err() == nil {
			return nil, err
		}
	}
	written, writeErr := d.write(renumbered(s.faults), found)
	if writeErr != nil {
		return nil, writeErr
	}
	finding.Scenario, finding.Faults = written.text, written.faults
	return finding, err
}

func (s *shrinker) minimize() (shortfall string, err error) {
	if _, s.symptom, err = s.run(s.faults, nil); err != nil {
		return "", err
	}
	if len(s.symptom) == 0 {
		return "the failure does not repeat", nil
	}
	// Whole faults go first: one that does not matter may have acted thousands of times.
	if err := s.removeWhatIsIdle(); err != nil {
		return "", err
	}
	explicit, err := s.explicitFaults()
	switch {
	case err != nil:
		return "", err
	case len(explicit) > mostActs:
		return fmt.Sprintf("its faults act more than %d times", mostActs), nil
	}
	if same, err := s.try(explicit); err != nil || !same {
		return "it does not fail so once each act of a fault is written out", err
	}
	return "", s.removeWhatIsIdle()
}

// removeWhatIsIdle is Zeller's delta debugging: it takes away ever smaller stretches of the faults, and ends when no single one can go.
func (s *shrinker) removeWhatIsIdle() error {
	for stretch := len(s.faults); stretch > 0; {
		before := len(s.faults)
		for end := before; end > 0; end = min(end-stretch, len(s.faults)) {
			if err := s.tryWithout(max(0, end-stretch), end); err != nil {
				return err
			}
		}
		if stretch > 1 || len(s.faults) == before {
			stretch = min(stretch-1, (stretch+1)/2)
		}
	}
	return nil
}

func (s *shrinker) tryWithout(from, to int) error {
	rest := without(s.faults, from, to)
	same, err := s.try(rest)
	// A packet that was sent again only because of what has been taken away now comes sooner.
	if sooner, differs := withFirstSendings(rest); !same && err == nil && differs {
		_, err = s.try(sooner)
	}
	return err
}

// try keeps a set of faults if it fails the same way, less the acts whose packets were never sent.
func (s *shrinker) try(faults []*fault) (same bool, err error) {
	result, symptom, err := s.run(faults, nil)
	if err != nil || !slices.Equal(symptom, s.symptom) {
		return false, err
	}
	acting := slices.DeleteFunc(slices.Clone(faults), func(f *fault) bool { return f.act != nil && result.Faults[f.id] == 0 })
	if len(acting) < len(faults) {
		return s.try(acting)
	}
	s.faults = faults
	return true, nil
}

// run returns how the scenario fails with some faults: which expectations, and on which side of their ranges.
func (s *shrinker) run(faults []*fault, attach func(*testbed.Testbed)) (result *scenarios.Result, symptom []string, err error) {
	written, err := s.draft.write(faults, nil)
	if err != nil {
		return nil, nil, err
	}
	scenario, err := scenarios.Parse(s.options.Path, written.text, scenarios.Options{})
	if err != nil {
		return nil, nil, fmt.Errorf("the scenario cannot be rewritten: %w", err)
	}
	options := s.options.runOptions()
	options.Attach = attach
	if result, err = scenario.Points()[0].Run(s.ctx, options); err != nil {
		return nil, nil, err
	}
	missed := make(map[string]bool)
	for _, f := range faults {
		missed[fmt.Sprintf("fault %s to act", f.id)] = f.act != nil
	}
	for _, v := range result.Failures() {
		seen, _, _ := strings.Cut(v.Seen, ":")
		if v.Number > 0 {
			e := written.expectations[v.Number-1]
			symptom = append(symptom, fmt.Sprint(e.number, side(seen, e.is)))
		} else if !missed[v.Text] {
			symptom = append(symptom, v.Text+seen)
		}
	}
	return result, symptom, s.ctx.Err()
}

// side tells too little from too much, and returns what is no quantity as it is.
func side(seen, is string) string {
	for _, u := range []*unit.Unit{unit.Count, unit.Time, unit.Size, unit.BitRate} {
		value, valueErr := u.Parse(seen)
		within, rangeErr := u.ParseRange(is)
		if valueErr == nil && rangeErr == nil {
			return fmt.Sprint(value < within.Min)
		}
	}
	if strings.ContainsAny(seen, "0123456789") {
		return ""
	}
	return seen
}
