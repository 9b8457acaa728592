package scenarios

import (
	"cmp"
	"slices"
)

// version is that of the JSON form of a [Report].
const version = 1

// Report is the results of runs that were asked for together. It reads what "ibfab run --json" prints, and
// writes the same but for statistics over seeds.
type Report struct {
	// Version is that of the JSON form.
	Version int  `json:"version"`
	Passed  bool `json:"passed"`
	// Partial is set if the runs were interrupted.
	Partial bool      `json:"partial,omitempty"`
	Runs    []*Result `json:"runs"`
}

// NewReport orders runs by their index, and settles the verdicts that depend on other runs: it judges each "versus"
// whose other point is there, and drops a skipped "where" if any run has met it. It changes the results.
// Joining the runs of several reports gives what one report of them all would have been.
func NewReport(runs []*Result) *Report {
	report := &Report{Version: version, Passed: true, Runs: append([]*Result{}, runs...)}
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
		run.compareWith(points)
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
	return pointKey{r.Scenario, r.Vars.with(changes).key()}
}

// settle sets Passed from the verdicts, and keeps the command that replays the run only while it may be needed.
func (r *Result) settle() {
	r.Passed = r.Error == "" && !r.Partial && len(r.Failures()) == 0
	if r.Passed && !slices.ContainsFunc(r.Expectations, Verdict.lacksBaseline) {
		r.Replay = ""
	}
}

// What is seen of an expectation that is skipped.
const (
	seenElsewhere   = "none of the points that it is for was run"
	seenNoBaseline  = "the point to compare with was not run"
	seenInterrupted = "the run did not end"
)

func (v Verdict) elsewhere() bool { return v.Skipped && v.Seen == seenElsewhere }

func (v Verdict) lacksBaseline() bool { return v.Skipped && v.Seen == seenNoBaseline }
