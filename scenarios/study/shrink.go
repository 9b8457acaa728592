package study

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim/unit"
)

// shrinker holds the smallest set of faults that is known to fail the same way.
type shrinker struct {
	ctx     context.Context
	draft   *draft
	options ExploreOptions
	symptom []string
	faults  []*fault
	// harmed counts the packets that each fault acts on, from just before their acts are written out.
	harmed map[string]int
}

func shrink(ctx context.Context, d *draft, found *scenarios.Result, options ExploreOptions) (*Finding, error) {
	s := &shrinker{ctx: ctx, draft: d, options: options, faults: d.faults}
	finding := &Finding{Found: found}
	shortfall, err := s.minimize()
	if finding.Shortfall = shortfall; err != nil {
		finding.Shortfall = "the shrinking was cut short"
		if ctx.Err() == nil {
			return nil, err
		}
	}
	if err := finding.write(d, renumbered(s.faults)); err != nil {
		return nil, err
	}
	return finding, err
}

func (f *Finding) write(d *draft, faults []*fault) error {
	written, err := d.write(faults)
	if err != nil {
		return err
	}
	f.Scenario = fmt.Appendf(nil, "# Shrunk by ibfab explore from the failure of %q with seed %d.\n%s", f.Found.Title(), f.Found.Seed, written.text)
	for _, node := range written.faults {
		line, err := encode(node)
		if err != nil {
			return err
		}
		f.Faults = append(f.Faults, strings.TrimSpace(string(line)))
	}
	return nil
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
	acts, err := s.recordActs()
	if err != nil {
		return "", err
	}
	for _, stretch := range stretchesOf(acts) {
		switch same, err := s.tryFewer(s.explicitFaults(stretch)); {
		case err != nil:
			return "", err
		case same:
			return "", s.removeWhatIsIdle()
		}
	}
	if len(acts) > mostActs {
		return fmt.Sprintf("neither the first nor the last %d acts of its faults bring the failure about", mostActs), nil
	}
	return "it does not fail so once each act of a fault is written out", nil
}

// removeWhatIsIdle is Zeller's delta debugging: it takes away ever smaller stretches of the faults, and ends when no single one can go.
func (s *shrinker) removeWhatIsIdle() error {
	for stretch := len(s.faults); stretch > 0; {
		before := len(s.faults)
		for end := before; end > 0; end = min(end-stretch, len(s.faults)) {
			if _, err := s.tryFewer(slices.Concat(s.faults[:max(0, end-stretch)], s.faults[end:])); err != nil {
				return err
			}
		}
		if stretch > 1 || len(s.faults) == before {
			stretch = min(stretch-1, (stretch+1)/2)
		}
	}
	return nil
}

// tryFewer allows for packets that were sent again only because of what has been taken away, and now come sooner.
func (s *shrinker) tryFewer(rest []*fault) (same bool, err error) {
	same, err = s.try(rest)
	if sooner, differs := withFirstSendings(rest); !same && err == nil && differs {
		return s.try(sooner)
	}
	return same, err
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
	written, err := s.draft.write(faults)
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
	if place, ok := unit.Place(seen, is); ok {
		return strconv.Itoa(place)
	}
	if strings.ContainsAny(seen, "0123456789") {
		return ""
	}
	return seen
}
