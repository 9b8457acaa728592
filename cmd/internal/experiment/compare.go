package experiment

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ibfab/ibfab/scenarios"
)

// Difference sets the runs of one point in a result beside those of the same point in a later one.
type Difference struct {
	// Before or After is nil if that result lacks the point.
	Before *Summary `json:"before"`
	After  *Summary `json:"after"`
	// Digests counts the seeds that both ran, and whose digests differ.
	Digests int `json:"digests_changed"`
	// Statuses has an entry for each step of both that ends otherwise than it did.
	Statuses []StatusChange `json:"statuses"`
	// Verdicts has an entry for each expectation that fails in another share of the runs than it did.
	Verdicts []VerdictChange `json:"verdicts"`
	// Changes has an entry for each metric that either has.
	Changes []Change `json:"changes"`
}

// StatusChange counts the runs in which a step ended with each status.
type StatusChange struct {
	Step   string         `json:"step"`
	Before map[string]int `json:"before"`
	After  map[string]int `json:"after"`
	// Exceeded is a threshold, if one was given and the step is ok in a smaller share of the runs.
	Exceeded string `json:"exceeded,omitempty"`
}

// VerdictChange counts the runs that fail one expectation.
type VerdictChange struct {
	Text   string `json:"text"`
	Before int    `json:"failed_before"`
	After  int    `json:"failed_after"`
	// Exceeded is a threshold, if one was given and a larger share of the runs fails.
	Exceeded string `json:"exceeded,omitempty"`
}

// Change sets a metric's statistics before beside those after.
type Change struct {
	Step   string `json:"step"`
	Metric string `json:"metric"`
	// Before or After is nil if it was not measured then.
	Before *Statistics `json:"-"`
	After  *Statistics `json:"-"`
	// Delta is the change of the [Statistics.Average], as a fraction of that before. It is nil if either is missing, or for
	// a change from 0.
	Delta *float64 `json:"delta"`
	// P is the chance of so large a change between sets of seeds of one model, by Welch's t-test. It is nil unless both
	// have several runs, and some of those differ.
	P *float64 `json:"p"`
	// Exceeded is the threshold that it has worsened beyond, if any.
	Exceeded string `json:"exceeded,omitempty"`
}

// Changed reports whether the average differs.
func (c Change) Changed() bool { return c.Delta == nil || *c.Delta != 0 }

// LeavesOutZeros reports whether the metric is a rate that some runs of both results have as 0. Both harmonic means are
// then 0, so the change is that of the other runs.
func (c Change) LeavesOutZeros() bool {
	someAreZero := func(s *Statistics) bool { return s != nil && s.HarmonicMean != nil && s.Min <= 0 && s.Max > 0 }
	return someAreZero(c.Before) && someAreZero(c.After)
}

// Compare pairs the points of two results. They are matched by scenario and by those variables that either result sweeps,
// so that runs with another --set or seed can be compared. If each has just one scenario, their names may differ too.
func Compare(before, after []*scenarios.Result) []Difference {
	match := newMatching(before, after)
	later := groupBySeed(after)
	waiting := make(map[string][]int)
	for i, group := range later {
		key := match.key(group[0])
		waiting[key] = append(waiting[key], i)
	}
	var differences []Difference
	for _, group := range groupBySeed(before) {
		var partner []*scenarios.Result
		if key := match.key(group[0]); len(waiting[key]) > 0 {
			i := waiting[key][0]
			partner, later[i], waiting[key] = later[i], nil, waiting[key][1:]
		}
		differences = append(differences, differ(group, partner))
	}
	for _, group := range later {
		if group != nil {
			differences = append(differences, differ(nil, group))
		}
	}
	return differences
}

type variable struct{ scenario, name string }

// matching says what makes two runs the same point.
type matching struct {
	byName bool
	swept  map[variable]bool
}

func newMatching(results ...[]*scenarios.Result) matching {
	m := matching{swept: make(map[variable]bool)}
	for _, runs := range results {
		m.byName = m.byName || slices.ContainsFunc(runs, func(r *scenarios.Result) bool { return r.Scenario != runs[0].Scenario })
	}
	for _, runs := range results {
		first := make(map[variable]string)
		for _, run := range runs {
			for _, v := range withoutSeed(run.Vars) {
				id := variable{m.scenario(run), v.Name}
				if value, seen := first[id]; !seen {
					first[id] = v.Value
				} else if value != v.Value {
					m.swept[id] = true
				}
			}
		}
	}
	return m
}

func (m matching) scenario(run *scenarios.Result) string {
	if m.byName {
		return run.Scenario
	}
	return ""
}

func (m matching) key(run *scenarios.Result) string {
	vars := slices.DeleteFunc(slices.Clone(run.Vars), func(v scenarios.Var) bool { return !m.swept[variable{m.scenario(run), v.Name}] })
	return keyOf(m.scenario(run), vars)
}

func differ(before, after []*scenarios.Result) Difference {
	d := Difference{Statuses: statusChanges(before, after), Verdicts: verdictChanges(before, after), Changes: []Change{}}
	var was, is Summary
	if before != nil {
		was, d.Before = summarize(before), &was
	}
	if after != nil {
		is, d.After = summarize(after), &is
	}
	for i, m := range was.Metrics {
		d.Changes = append(d.Changes, newChange(m, &was.Metrics[i], is.Find(m.Step, m.Metric)))
	}
	for i, m := range is.Metrics {
		if was.Find(m.Step, m.Metric) == nil {
			d.Changes = append(d.Changes, newChange(m, nil, &is.Metrics[i]))
		}
	}
	digests := make(map[uint64]string)
	for _, run := range before {
		digests[uint64(run.Seed)] = run.Digest
	}
	for _, run := range after {
		if digest, ran := digests[uint64(run.Seed)]; ran && digest != run.Digest {
			d.Digests++
		}
	}
	return d
}

// statusChanges compares shares, since the results may have different numbers of seeds.
func statusChanges(before, after []*scenarios.Result) []StatusChange {
	changes := []StatusChange{}
	if before == nil {
		return changes
	}
	// A run that broke down has no steps, so we take the list from one that has the most.
	for _, step := range slices.MaxFunc(before, func(a, b *scenarios.Result) int { return len(a.Steps) - len(b.Steps) }).Steps {
		was, is := countStatuses(before, step.ID), countStatuses(after, step.ID)
		if len(is) > 0 && !maps.EqualFunc(was, is, func(a, b int) bool { return a*len(after) == b*len(before) }) {
			changes = append(changes, StatusChange{Step: step.ID, Before: was, After: is})
		}
	}
	return changes
}

func countStatuses(runs []*scenarios.Result, id string) map[string]int {
	counts := make(map[string]int)
	for _, run := range runs {
		if step, has := run.Step(id); has {
			counts[step.Status]++
		}
	}
	return counts
}

// verdictChanges compares shares too. Failures are told apart by their text, so an expectation may move within its file.
func verdictChanges(before, after []*scenarios.Result) []VerdictChange {
	changes := []VerdictChange{}
	if before == nil || after == nil {
		return changes
	}
	was, is := countFailures(before), countFailures(after)
	texts := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		if was[text]*len(after) != is[text]*len(before) {
			changes = append(changes, VerdictChange{Text: text, Before: was[text], After: is[text]})
		}
	}
	return changes
}

// countFailures counts the runs that fail each expectation, and those that fail in any way.
func countFailures(runs []*scenarios.Result) map[string]int {
	counts := make(map[string]int)
	for _, run := range runs {
		failed := map[string]bool{"the run to pass": !run.Passed, "the run to reach its end": run.Error != ""}
		for _, v := range run.Failures() {
			failed[v.Text] = true
		}
		for text, yes := range failed {
			if yes {
				counts[text]++
			}
		}
	}
	return counts
}

func newChange(of Statistics, before, after *Statistics) Change {
	c := Change{Step: of.Step, Metric: of.Metric, Before: before, After: after}
	if before == nil || after == nil {
		return c
	}
	was, _ := before.Average()
	is, _ := after.Average()
	if c.LeavesOutZeros() { // Otherwise one run that delivers nothing would hide any change in the others.
		was, is = 1/before.tested.mean, 1/after.tested.mean
	}
	switch {
	case was == is:
		c.Delta = new(0.0)
	case was != 0:
		c.Delta = new(tidy((is - was) / math.Abs(was)))
	}
	if c.Before.HarmonicMean == nil || was > 0 && is > 0 {
		c.P = welch(before.tested, after.tested)
	}
	return c
}

func welch(a, b sample) *float64 {
	if a.n < 2 || b.n < 2 || a.stdev == 0 && b.stdev == 0 {
		return nil
	}
	varianceOfMean := func(s sample) float64 { return s.stdev * s.stdev / float64(s.n) }
	va, vb := varianceOfMean(a), varianceOfMean(b)
	freedom := (va + vb) * (va + vb) / (va*va/float64(a.n-1) + vb*vb/float64(b.n-1))
	t := math.Abs(a.mean-b.mean) / math.Sqrt(va+vb)
	return new(tidy(2 * distuv.StudentsT{Sigma: 1, Nu: freedom}.Survival(t)))
}
