package page

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
)

const (
	mostComparedMetrics = 6
	mostBarPairs        = 12
	mostComparedPoints  = 50
	mostOpenPoints      = 3
)

// Comparison is two results, and how they differ.
type Comparison struct {
	// Names are those of the result before, and of that after.
	Names       [2]string
	Differences []experiment.Difference
	// Thresholds are as the user gave them, and Passed says that none was exceeded.
	Thresholds []string
	Passed     bool
	// All shows the metrics that have not changed too.
	All     bool
	Release string
}

type comparisonDocument struct {
	Title, Verdict, Count, Release string
	Tiles                          []tile
	Figures                        []figure
	Points                         []comparedPoint
	LeftOut                        int
}

type comparedPoint struct {
	Heading  string
	Open     bool
	Verdicts []string
	Sides    []side // They are left out if neither has a diagnosis.
	Changes  table
}

// WriteComparison writes a page that shows two results before and after.
func WriteComparison(w io.Writer, c Comparison) error {
	d := comparisonDocument{Title: c.Names[0] + " → " + c.Names[1], Release: c.Release, Tiles: c.tiles(), Figures: c.figures()}
	listed := slices.DeleteFunc(slices.Clone(c.Differences), func(d experiment.Difference) bool { return !report.HasChanged(d) })
	d.Count = fmt.Sprintf("%s of %s changed.", thousands(len(listed)), counted(len(c.Differences), "point"))
	if len(c.Thresholds) > 0 {
		d.Verdict, d.Count = verdict(c.Passed, false), d.Count+" Thresholds: "+strings.Join(c.Thresholds, ", ")+"."
	}
	if c.All {
		listed = slices.Clone(c.Differences)
	}
	slices.SortStableFunc(listed, func(a, b experiment.Difference) int { return cmp.Compare(gravity(b), gravity(a)) })
	d.LeftOut = max(0, len(listed)-mostComparedPoints)
	for i, difference := range listed[:len(listed)-d.LeftOut] {
		d.Points = append(d.Points, c.point(difference))
		d.Points[i].Open = i < mostOpenPoints
	}
	templates, err := parseTemplates()
	if err != nil {
		return err
	}
	return templates.ExecuteTemplate(w, "comparison.html", d)
}

// size is how far a metric has moved, as the logarithm of a ratio.
func size(c experiment.Change) float64 {
	if c.Delta == nil {
		return math.Inf(1)
	}
	return math.Abs(math.Log1p(*c.Delta))
}

// gravity puts first the points whose verdicts or statuses differ or that exceed a threshold, and then those whose
// leading metrics have worsened most.
func gravity(d experiment.Difference) (worst float64) {
	if len(d.Verdicts)+len(d.Statuses) > 0 || slices.ContainsFunc(d.Changes, func(c experiment.Change) bool { return c.Exceeded != "" }) {
		return math.Inf(1)
	}
	for _, c := range d.Changes {
		if d.Trend(c) == experiment.Worse && slices.Contains(leadingMetrics, c.Metric) {
			worst = max(worst, min(size(c), math.MaxFloat64))
		}
	}
	return worst
}

func (c Comparison) tiles() []tile {
	counts := make(map[experiment.Trend]int)
	for _, d := range c.Differences {
		for _, row := range report.ChangeRows(d, true) {
			counts[row.Trend]++
		}
	}
	return []tile{
		{Value: thousands(counts[experiment.Better]), Label: "figures are better", Class: string(experiment.Better)},
		{Value: thousands(counts[experiment.Worse]), Label: "are worse", Class: string(experiment.Worse)},
		{Value: thousands(counts[experiment.Level]), Label: "show no clear change"},
	}
}

// comparedValue is one metric of one step at one point, before and after.
type comparedValue struct {
	experiment.Change
	label string
	trend experiment.Trend
}

// figures has bars for the leading metrics that have changed, and for the most telling one in any case.
func (c Comparison) figures() (figures []figure) {
	paired := slices.DeleteFunc(slices.Clone(c.Differences), func(d experiment.Difference) bool { return d.Before == nil || d.After == nil })
	isMixed := slices.ContainsFunc(paired, func(d experiment.Difference) bool { return d.After.Scenario != paired[0].After.Scenario })
	byMetric := make(map[string][]comparedValue)
	for _, d := range paired {
		for _, change := range d.Changes {
			if change.Before == nil || change.After == nil {
				continue
			}
			label := change.Step
			if len(paired) > 1 && len(d.After.Vars) > 0 {
				label += ", " + d.After.Vars.String()
			}
			if isMixed {
				label = d.After.Scenario + ": " + label
			}
			byMetric[change.Metric] = append(byMetric[change.Metric], comparedValue{change, label, d.Trend(change)})
		}
	}
	for _, metric := range leadingMetrics {
		values := byMetric[metric]
		if len(values) > 0 && len(figures) < mostComparedMetrics && (len(figures) == 0 || slices.ContainsFunc(values, comparedValue.Changed)) {
			figures = append(figures, c.figure(metric, values))
		}
	}
	return figures
}

var trendColors = map[experiment.Trend]draw.Color{experiment.Better: draw.Green, experiment.Worse: draw.Vermilion, experiment.Level: draw.Blue}

func (c Comparison) figure(metric string, values []comparedValue) figure {
	f := figure{Kind: "before-after", Title: metric + ", where less is better", Keys: []key{
		{Colors: []draw.Color{draw.Faint}, Text: "before"},
		{Colors: []draw.Color{draw.Green, draw.Blue, draw.Vermilion}, Text: "after: better, no clear change, worse"},
	}}
	if experiment.IsMoreBetter(metric) {
		f.Title = metric + ", where more is better"
	}
	if len(values) > mostBarPairs {
		f.Caption = fmt.Sprintf("These are the %d of %s that changed most.", mostBarPairs, thousands(len(values)))
		slices.SortStableFunc(values, func(a, b comparedValue) int { return cmp.Compare(size(b.Change), size(a.Change)) })
		values = values[:mostBarPairs]
	}
	var bars []draw.Bar
	for _, v := range values {
		before, after := barOf(v.Before, draw.Faint), barOf(v.After, trendColors[v.trend])
		if before.Label, before.Apart = v.label, true; v.Delta != nil && *v.Delta != 0 {
			after.Text += " (" + report.SignedPercent(*v.Delta) + ")"
		}
		bars = append(bars, before, after)
	}
	f.SVG = trusted(draw.Bars(bars, halfWidth))
	return f
}

func (c Comparison) point(d experiment.Difference) comparedPoint {
	p := comparedPoint{Heading: report.Heading(d, c.Names), Changes: changeTable([2]string{"before", "after"}, report.ChangeRows(d, c.All))}
	for _, v := range d.Verdicts {
		p.Verdicts = append(p.Verdicts, report.VerdictChange(d, v))
	}
	if d.Before == nil || d.After == nil {
		return p
	}
	sides := []side{newSide("Before", d.Before.First(), nil), newSide("After", d.After.First(), nil)}
	if len(sides[0].Findings)+len(sides[1].Findings) > 0 {
		p.Sides = sides
	}
	return p
}

func changeTable(names [2]string, rows []report.ChangeRow) table {
	t := table{Head: []string{"step", "metric", names[0], names[1], "change"}, Words: 2}
	for _, row := range rows {
		t.add(string(row.Trend), row.Cells...)
	}
	return t
}
