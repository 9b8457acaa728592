package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	vgdraw "gonum.org/v1/plot/vg/draw"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim/unit"
)

const (
	mostCurvePlots = 8
	mostTickLabels = 8
	mostDots       = 50
)

// leadingMetrics get their plots first.
var leadingMetrics = []string{"duration", "throughput", "busbw", "time.p50", "latency.p50", "latency.p99", "message_rate", "retransmits", "timeouts"}

// grid lays the points of one scenario's sweep out: the variable with the most values along the axis, and a curve for
// each combination of the others.
type grid struct {
	axis   string
	values []string
	// isOrdered tells quantities from words, between which a line would mean nothing.
	isOrdered bool
	curves    []string
	points    map[[2]string]*experiment.Summary // By curve and value.
}

func newGrid(summaries []experiment.Summary) grid {
	g := grid{points: make(map[[2]string]*experiment.Summary)}
	swept := report.Varying(summaries)
	for _, name := range swept {
		if values := valuesOf(summaries, name); len(values) > len(g.values) {
			g.axis, g.values = name, values
		}
	}
	g.isOrdered = unit.Sort(g.values)
	known := make(map[string]bool)
	for i, s := range summaries {
		value, _ := s.Vars.Get(g.axis)
		curve := slices.DeleteFunc(slices.Clone(s.Vars), func(v scenarios.Var) bool { return v.Name == g.axis || !slices.Contains(swept, v.Name) }).String()
		if !known[curve] {
			known[curve], g.curves = true, append(g.curves, curve)
		}
		g.points[[2]string{curve, value}] = &summaries[i]
	}
	return g
}

func valuesOf(summaries []experiment.Summary, name string) (values []string) {
	seen := make(map[string]bool)
	for _, s := range summaries {
		if value, _ := s.Vars.Get(name); !seen[value] {
			seen[value], values = true, append(values, value)
		}
	}
	return values
}

// curveFigures plots the metrics that a scenario's sweep changes. The note says what holds for all the plots.
func curveFigures(summaries []experiment.Summary) (figures []figure, note string) {
	g := newGrid(summaries)
	if len(g.values) < 2 {
		return nil, ""
	}
	if experiment.HasSeeds(summaries) {
		note = "Points are means over seeds (harmonic means for rates), and bars 95% confidence intervals (cut off at the axis). "
	}
	if len(g.curves) > len(seriesColors) {
		note += fmt.Sprintf("These are the first %d of %d curves. ", len(seriesColors), len(g.curves))
		g.curves = g.curves[:len(seriesColors)]
	}
	metrics := report.Changing(summaries)
	if len(metrics) > mostCurvePlots {
		note += fmt.Sprintf("Of the %d metrics that change, %d are plotted; CSV holds them all. ", len(metrics), mostCurvePlots)
	}
	rank := func(m experiment.Statistics) int {
		if i := slices.Index(leadingMetrics, m.Metric); i >= 0 {
			return i
		}
		return len(leadingMetrics)
	}
	slices.SortStableFunc(metrics, func(a, b experiment.Statistics) int { return rank(a) - rank(b) })
	for _, m := range metrics[:min(len(metrics), mostCurvePlots)] {
		caption := fmt.Sprintf("%s of %s against %s.", m.Metric, m.Step, g.axis)
		figures = append(figures, figure{Kind: "sweep", Caption: caption, SVG: g.plot(m.Step, m.Metric)})
	}
	return figures, note
}

// errorBars are means with their confidence intervals.
type errorBars struct {
	plotter.XYs
	plotter.YErrors
}

// series returns a curve's means, shifted sideways a little so that the bars of several do not hide each other.
func (g grid) series(curve int, step, metric string) (bars errorBars) {
	shift := (float64(curve) - float64(len(g.curves)-1)/2) * 0.012 * float64(len(g.values))
	for x, value := range g.values {
		point := g.points[[2]string{g.curves[curve], value}]
		if point == nil {
			continue
		}
		if m := point.Find(step, metric); m != nil {
			average, ci95 := m.Average()
			half := *cmp.Or(ci95, new(0.0))
			bars.XYs = append(bars.XYs, plotter.XY{X: float64(x) + shift, Y: average})
			bars.YErrors = append(bars.YErrors, struct{ Low, High float64 }{half, half})
		}
	}
	return bars
}

func (g grid) plot(step, metric string) markup {
	var all []errorBars
	least, lowestBar, most := math.Inf(1), math.Inf(1), 0.0
	for curve := range g.curves {
		all = append(all, g.series(curve, step, metric))
		for i, point := range all[curve].XYs {
			least, most = min(least, point.Y), max(most, point.Y)
			lowestBar = min(lowestBar, max(point.Y-all[curve].YErrors[i].Low, point.Y/10))
		}
	}
	symbol := scenarios.Metric{Name: metric}.Unit()
	scale, isWide, floor := scaleFor(symbol, most), least > 0 && most > 100*least, 0.0
	p := newPlot(draw.Shorten(g.axis, 40), scale.label(metric))
	if isWide {
		floor, p.Y.Label.Text = math.Pow(10, math.Floor(math.Log10(lowestBar/scale.factor))), report.Plain(metric)
	}
	for curve, bars := range all {
		for i := range bars.XYs {
			bars.XYs[i].Y /= scale.factor
			bars.YErrors[i].High /= scale.factor
			bars.YErrors[i].Low = min(bars.YErrors[i].High, bars.XYs[i].Y-floor)
		}
		color, name := seriesColors[curve], draw.Shorten(g.curves[curve], 32)
		if g.isOrdered {
			addLine(p, name, bars.XYs, color)
			name = ""
		}
		if len(g.values) <= mostDots || !g.isOrdered {
			addGlyphs(p, name, bars.XYs, color, vgdraw.CircleGlyph{})
		}
		if slices.ContainsFunc(bars.YErrors, func(e struct{ Low, High float64 }) bool { return e.High > 0 }) {
			p.Add(&plotter.YErrorBars{XYs: bars.XYs, YErrors: bars.YErrors, LineStyle: vgdraw.LineStyle{Color: rgb(color), Width: 0.8}, CapWidth: 5})
		}
	}
	if p.Y.Min = floor; isWide {
		logarithmic(&p.Y, func(y float64) string { return formatIn(symbol, y*scale.factor) })
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = -0.3, float64(len(g.values))-0.7, g.ticks()
	return render(p)
}

// ticks spaces the values evenly, as they may be words, or numbers that include 0 and grow tenfold.
func (g grid) ticks() (ticks plot.ConstantTicks) {
	every := (len(g.values) + mostTickLabels - 1) / mostTickLabels
	for x := 0; x < len(g.values); x += every {
		label := draw.Shorten(g.values[x], 60/min(len(g.values), mostTickLabels))
		ticks = append(ticks, plot.Tick{Value: float64(x), Label: report.Plain(label)})
	}
	return ticks
}
