package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/ibfab/ibfab/scenarios/internal/unit"
)

// Version is that of the scenario language and of the JSON form of a [Report].
const Version = 1

// Report is the results of runs that were asked for together. Its JSON form is what "ibfab run --json" prints.
type Report struct {
	Version int  `json:"version"`
	Passed  bool `json:"passed"`
	// Partial is set if the runs were interrupted.
	Partial bool `json:"partial,omitempty"`
	// Shard and Summaries are for package study to fill.
	Shard     json.RawMessage `json:"shard,omitempty"`
	Runs      []*Result       `json:"runs"`
	Summaries json.RawMessage `json:"summaries,omitempty"`
}

// NewReport orders runs by their index, and settles the verdicts that depend on other runs: it judges each "versus"
// whose other point is there, and drops a skipped "where" if any run has met it. It changes the results.
// Joining the runs of several reports gives what one report of them all would have been.
func NewReport(runs []*Result) *Report {
	report := &Report{Version: Version, Passed: true, Runs: append([]*Result{}, runs...)}
	slices.SortStableFunc(report.Runs, func(a, b *Result) int { return cmp.Compare(a.Index, b.Index) })

	points, met := map[pointKey]*Result{}, map[expectationKey]bool{}
	for _, run := range report.Runs {
		points[run.keyAt(nil)] = run
		for _, v := range run.Expectations {
			if !v.elsewhere() {
				met[expectationKey{run.Scenario, v.Number}] = true
			}
		}
	}
	for _, run := range report.Runs {
		run.Expectations = slices.DeleteFunc(run.Expectations, func(v Verdict) bool {
			return v.elsewhere() && met[expectationKey{run.Scenario, v.Number}]
		})
		for i, v := range run.Expectations {
			if v.Versus != nil {
				run.Expectations[i].compare(points[run.keyAt(v.Versus.Vars)])
			}
		}
		run.settle()
		report.Passed, report.Partial = report.Passed && run.Passed, report.Partial || run.Partial
	}
	return report
}

type pointKey struct {
	scenario, vars string
}

type expectationKey struct {
	scenario string
	number   int
}

func (r *Result) keyAt(changes Vars) pointKey {
	return pointKey{r.Scenario, fmt.Sprintf("%q", []Var(r.Vars.With(changes)))}
}

// settle sets Passed from the verdicts.
func (r *Result) settle() {
	r.Passed = r.Error == "" && !r.Partial && len(r.Failures()) == 0
	for _, v := range r.Failures() {
		if v.Versus != nil && v.Versus.Replay != "" { // Alone, the run would skip this one.
			r.Replay = v.Versus.Replay
		}
	}
	if r.Passed && !slices.ContainsFunc(r.Expectations, func(v Verdict) bool { return v.Skipped && v.Versus != nil }) {
		r.Replay = ""
	}
}

// What is seen of an expectation that is skipped.
const (
	seenElsewhere   = "none of the points that it is for was run"
	seenNoBaseline  = "the point to compare with was not run"
	seenInterrupted = "the run did not end"
	seenNothing     = "no samples"
)

func (v *Verdict) elsewhere() bool { return v.Skipped && v.Seen == seenElsewhere }

// compare judges a "versus" against the other point's run, which may be nil.
func (v *Verdict) compare(other *Result) {
	if other == nil {
		return
	}
	baseline, measured := other.Baselines[v.Number]
	u, known := unit.BySymbol(v.Versus.Unit)
	is, err := unit.Ratio.ParseRange(v.Versus.Is)
	if !measured || !known || err != nil {
		return
	}
	v.Passed, v.Skipped = false, false
	switch value := v.Versus.Value; {
	case value == nil:
		v.Seen = seenNothing
	case baseline == nil:
		v.Seen = fmt.Sprintf("%s, and no samples at %v", u.Round(*value), v.Versus.Vars)
	case *baseline == 0:
		v.Seen = fmt.Sprintf("%s, which is no percentage of the %s at %v", u.Round(*value), u.Round(0), v.Versus.Vars)
	default:
		low, high := ratio(*value, *baseline)
		v.Passed = is.Contains(low) && is.Contains(high)
		v.Seen = fmt.Sprintf("%s (%s against %s)", unit.Ratio.Round(low), u.Round(*value), u.Round(*baseline))
	}
	if v.Passed {
		v.Versus.Replay = ""
	}
}

// ratio returns value over baseline as a [unit.Ratio], rounded down and up.
func ratio(value, baseline int64) (low, high int64) {
	scaled := new(big.Int).Mul(big.NewInt(value), big.NewInt(unit.WholeRatio))
	quotient, rest := scaled.DivMod(scaled, big.NewInt(baseline), new(big.Int))
	if quotient.BitLen() > 62 {
		return math.MaxInt64, math.MaxInt64
	}
	return quotient.Int64(), quotient.Int64() + int64(rest.Sign())
}
