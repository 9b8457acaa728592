// Package page writes a report as one HTML file, which has no scripts and loads nothing.
//
// It shows only the parts that the runs have. A [Recording] of a run adds pictures of what happened in it.
package page

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim"
)

// mostRows bounds each table. JSON and CSV hold everything.
const mostRows = 200

//go:embed page.html
var layout string

// markup is a picture that this program has drawn, with all text in it escaped.
type markup = template.HTML

func trusted(svg string) markup { return markup(svg) }

type figure struct {
	Kind, Caption string
	SVG           markup
}

// table has words in its first columns, and numbers in the rest.
type table struct {
	Head    []string
	Words   int
	Rows    []tableRow
	LeftOut int
}

type tableRow struct {
	Class string
	Cells []string
}

func (t *table) add(class string, cells ...string) {
	if len(t.Rows) == mostRows {
		t.LeftOut++
		return
	}
	t.Rows = append(t.Rows, tableRow{class, cells})
}

type document struct {
	Title, Verdict, Count, Release string
	Scenarios                      []section
}

// section is all about one scenario.
type section struct {
	Name, Description, Verdict string
	Runs, Summary              table
	Curves                     []figure
	CurveNote                  string
	Details                    []detail
}

// detail is all about one run.
type detail struct {
	*scenarios.Result
	Verdict, Facts             string
	Open                       bool
	Verdicts, Measures, Links  table
	Sequence, Progress, Timing []figure
	Fabric                     *figure
}

// Sources is what a page shows beyond the report itself. All of it is optional.
type Sources struct {
	Release string
	// Descriptions are by the name of the scenario, and Recordings by the index of the run.
	Descriptions map[string]string
	Recordings   map[int]*Recording
}

// Write writes the page.
func Write(w io.Writer, r *experiment.Report, sources Sources) error {
	d := document{Verdict: verdict(r.Passed, r.Partial), Release: sources.Release}
	passed := 0
	for _, run := range r.Runs {
		if run.Passed {
			passed++
		}
	}
	d.Count = fmt.Sprintf("%s of %s passed", thousands(passed), counted(len(r.Runs), "run", "runs"))
	groups := report.RunsByScenario(r.Runs)
	for _, runs := range groups {
		d.Scenarios = append(d.Scenarios, newSection(runs, r.SummariesOf(runs[0].Scenario), sources, len(groups) == 1))
	}
	if d.Title = counted(len(groups), "scenario", "scenarios"); len(groups) == 1 {
		d.Title = d.Scenarios[0].Name
	}
	page, err := template.New("page").Funcs(template.FuncMap{"plain": report.Plain}).Parse(layout)
	if err != nil {
		return err
	}
	return page.Execute(w, d)
}

func verdict(passed, partial bool) string {
	switch {
	case partial:
		return "interrupted"
	case passed:
		return "passed"
	}
	return "failed"
}

// Featured returns the runs that a page shows in detail: the first of each scenario, and its first to fail.
func Featured(runs []*scenarios.Result) (featured []*scenarios.Result) {
	for _, group := range report.RunsByScenario(runs) {
		if i := slices.IndexFunc(group, func(run *scenarios.Result) bool { return !run.Passed && !run.Partial }); i > 0 {
			featured = append(featured, group[i])
		}
		featured = append(featured, group[0])
	}
	return featured
}

func newSection(runs []*scenarios.Result, summaries []experiment.Summary, sources Sources, alone bool) section {
	s := section{Name: runs[0].Scenario, Description: sources.Descriptions[runs[0].Scenario]}
	s.Verdict = verdict(!slices.ContainsFunc(runs, func(run *scenarios.Result) bool { return !run.Passed }),
		slices.ContainsFunc(runs, func(run *scenarios.Result) bool { return run.Partial }))
	if len(runs) > 1 && len(summaries) > 0 {
		s.Runs = runTable(runs)
		s.Curves, s.CurveNote = curveFigures(summaries)
		if experiment.HasSeeds(summaries) {
			var rows [][]string
			s.Summary.Head, rows, s.Summary.Words = report.SummaryRows(summaries)
			for _, row := range rows {
				s.Summary.add("", row...)
			}
		}
	}
	for i, run := range Featured(runs) {
		d := newDetail(run, sources.Recordings[run.Index])
		d.Open = i == 0 && (alone || !run.Passed)
		s.Details = append(s.Details, d)
	}
	return s
}

// runTable lists the failures first, so that none is among those left out.
func runTable(runs []*scenarios.Result) table {
	t := table{Head: []string{"", "variables", "what failed", "seed", "simulated", "digest"}, Words: 3}
	for _, passed := range []bool{false, true} {
		for _, run := range runs {
			if run.Passed != passed {
				continue
			}
			var failures []string
			for _, v := range run.Failures() {
				failures = append(failures, fmt.Sprintf("%s: saw %s", v.Text, v.Seen))
			}
			word := verdict(run.Passed, run.Partial)
			t.add(word, word, run.Vars.String(), cmp.Or(run.Error, strings.Join(failures, "; ")),
				fmt.Sprint(run.Seed), formatSeconds(run.Simulated), run.Digest)
		}
	}
	return t
}

func newDetail(run *scenarios.Result, recording *Recording) detail {
	d := detail{Result: run, Verdict: verdict(run.Passed, run.Partial), Timing: latencyFigures(run.Steps)}
	d.Facts = fmt.Sprintf("Seed %d, %s simulated, %s packet hops, digest %s.",
		run.Seed, formatSeconds(run.Simulated), thousands(int(run.Totals.PacketHops)), run.Digest)
	d.Verdicts = table{Head: []string{"", "expected", "seen"}, Words: 3}
	for _, v := range run.Expectations {
		word := verdict(v.Passed, false)
		if v.Skipped {
			word = "skipped"
		}
		d.Verdicts.add(word, word, v.Text, v.Seen)
	}
	d.Measures = table{Head: []string{"step", "status", "metrics"}, Words: 3}
	for _, step := range run.Steps {
		metrics := make([]string, len(step.Metrics))
		for i, m := range step.Metrics {
			metrics[i] = m.Name + "\u00a0" + report.Metric(m.Name, m.Value)
		}
		d.Measures.add("", step.ID, strings.TrimSuffix(step.Status+": "+step.Reason, ": "), strings.Join(metrics, ", "))
	}
	if recording != nil {
		zero := sim.Time(run.BringUp*float64(sim.Second) + 0.5)
		d.Sequence, d.Progress = recording.sequenceFigures(zero), recording.progressFigures(zero)
		d.Fabric = new(figure)
		*d.Fabric, d.Links = recording.linkFigure(cmp.Or(run.Simulated-run.BringUp, run.Simulated))
	}
	return d
}
