// Package page writes a report as one HTML file, which has no scripts and loads nothing.
//
// It shows only the parts that the runs have. A run's series adds pictures of its links and flows, and a [Recording] those of its MADs.
package page

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/internal/ordered"
	"github.com/ibfab/ibfab/scenarios"
)

// mostRows bounds each table. JSON and CSV hold everything.
const mostRows = 200

//go:embed *.html
var layouts embed.FS

func parseTemplates() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{"plain": report.Plain}).ParseFS(layouts, "*.html")
}

// markup is a picture that this program has drawn, with all text in it escaped.
type markup = template.HTML

func trusted(svg string) markup { return markup(svg) }

type figure struct {
	Kind, Title, Caption string
	Keys                 []key
	SVG                  markup
}

// key is one entry of a figure's legend: a symbol or some colors, with words before and after.
type key struct {
	Lead, Text string
	Symbol     markup
	Colors     []draw.Color
}

// tile is one figure of a headline.
type tile struct{ Value, Label, Class string }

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
	Pair                       *pair
	Details                    []detail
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
	if len(r.Runs) != 1 {
		d.Count = fmt.Sprintf("%s of %s runs passed", thousands(passed), thousands(len(r.Runs)))
	}
	groups := report.RunsByScenario(r.Runs)
	for _, runs := range groups {
		d.Scenarios = append(d.Scenarios, newSection(runs, r.SummariesOf(runs[0].Scenario), sources, len(groups) == 1))
	}
	if d.Title = counted(len(groups), "scenario"); len(groups) == 1 {
		d.Title = d.Scenarios[0].Name
	}
	templates, err := parseTemplates()
	if err != nil {
		return err
	}
	return templates.ExecuteTemplate(w, "page.html", d)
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

// Featured returns the runs that a page shows in detail. Of each scenario they are its first to fail, its worst and its best.
// Where all runs are alike, the first stands for them.
func Featured(runs []*scenarios.Result) (featured []*scenarios.Result) {
	for _, group := range report.RunsByScenario(runs) {
		if i := slices.IndexFunc(group, func(run *scenarios.Result) bool { return !run.Passed && !run.Partial }); i >= 0 {
			featured = append(featured, group[i])
		}
		if e := extremesOf(group); e != nil {
			featured = append(featured, e.worst, e.best)
		} else {
			featured = append(featured, group[0])
		}
	}
	return ordered.Unique(featured)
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
	if e := extremesOf(runs); e != nil {
		s.Pair = newPair(e)
	}
	featured := Featured(runs)
	// Real programs are not run again for the page, so then only the first run has pictures.
	if isSampled := func(run *scenarios.Result) bool { return run.Series != nil }; isSampled(runs[0]) && !slices.ContainsFunc(featured, isSampled) {
		featured = append(featured, runs[0])
	}
	for i, run := range featured {
		d := newDetail(run, sources.Recordings[run.Index])
		d.Open, d.IsAll = i == 0 && (alone && s.Pair == nil || !run.Passed), alone && len(runs) == 1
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
