package page

import (
	"fmt"
	"image/color"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	vgdraw "gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/cmd/internal/report"
)

const (
	// figureWidth is the page's, in pixels. Two plots fit in it side by side.
	figureWidth           = 1040
	plotWidth, plotHeight = 380, 240 // In points.
)

// Liberation Sans has the metrics of the fonts that the SVG asks for.
var plotFont = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}

func rgb(c draw.Color) color.Color {
	n, _ := strconv.ParseUint(string(c[1:]), 16, 24) // The palette is all #rrggbb.
	return color.RGBA{R: uint8(n >> 16), G: uint8(n >> 8), B: uint8(n), A: 0xff}
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = report.Plain(x), report.Plain(y)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding = plotFont, plotFont, 4
		axis.Color, axis.Tick.Color, axis.Tick.Length = rgb(draw.Gray), rgb(draw.Gray), 4
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	p.Legend.TextStyle.Font, p.Legend.Top, p.Legend.Left, p.Legend.ThumbnailWidth, p.Legend.Padding = plotFont, true, true, 14, 2
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 0xe8}, color.Gray{Y: 0xe8}
	p.Add(grid)
	return p
}

// addLine adds a curve, and a name other than "" to the legend.
func addLine(p *plot.Plot, name string, points plotter.XYs, c draw.Color) *plotter.Line {
	line := &plotter.Line{XYs: points, LineStyle: vgdraw.LineStyle{Color: rgb(c), Width: 1.2}}
	if len(points) > 0 {
		addNamed(p, name, line)
	}
	return line
}

func addGlyphs(p *plot.Plot, name string, points plotter.XYs, c draw.Color, shape vgdraw.GlyphDrawer) {
	if len(points) > 0 {
		addNamed(p, name, &plotter.Scatter{XYs: points, GlyphStyle: vgdraw.GlyphStyle{Color: rgb(c), Radius: 3, Shape: shape}})
	}
}

func addNamed(p *plot.Plot, name string, series interface {
	plot.Plotter
	plot.Thumbnailer
}) {
	p.Add(series)
	if name != "" {
		p.Legend.Add(report.Plain(name), series)
	}
}

var fontFamily = regexp.MustCompile(`style="font-family:Liberation Sans;font-variant:\w+;`)

// render draws the legend beside the plot, where it can hide nothing.
func render(p *plot.Plot) markup {
	canvas := vgsvg.New(plotWidth, plotHeight)
	area, legend := vgdraw.Crop(vgdraw.New(canvas), 2, -6, 2, -6), p.Legend
	p.Legend = plot.NewLegend()
	if width := min(legend.Rectangle(area).Size().X, plotWidth/2); width > 0 {
		legend.Draw(vgdraw.Crop(area, area.Size().X-width, 0, 0, 0))
		area = vgdraw.Crop(area, 0, -width-vg.Points(8), 0, 0)
	}
	p.Draw(area)
	var svg strings.Builder
	_, _ = canvas.WriteTo(&svg)                        // A Builder does not fail.
	_, element, _ := strings.Cut(svg.String(), "<svg") // What comes before it has no place in HTML.
	return trusted(`<svg role="img"` + fontFamily.ReplaceAllString(element, `style="font-family:Helvetica,Arial,'Liberation Sans',sans-serif;`))
}

// roundTicks marks about five multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/5)))
	for _, growth := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6.5 {
			step *= growth
		}
	}
	decimals := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	for i := range 8 {
		if value := (math.Ceil(low/step)+float64(i))*step + 0; value <= high {
			ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', decimals, 64)})
		}
	}
	return ticks
}

func wholeTicks(low, high float64) []plot.Tick {
	ticks := slices.DeleteFunc(roundTicks(low, high), func(t plot.Tick) bool { return math.Abs(t.Value-math.Round(t.Value)) > 1e-9 })
	for i, tick := range ticks {
		ticks[i].Label = thousands(int(math.Round(tick.Value)))
	}
	return ticks
}

// logarithmic makes an axis of positive values so, with each power of ten labeled by format.
func logarithmic(axis *plot.Axis, format func(float64) string) {
	first, last := math.Floor(math.Log10(axis.Min)), math.Ceil(math.Log10(axis.Max))
	axis.Scale, axis.Min, axis.Max = plot.LogScale{}, math.Pow(10, first), math.Pow(10, max(last, first+1))
	var ticks plot.ConstantTicks
	for power := first; power <= max(last, first+1); power += math.Ceil((last - first + 1) / 8) {
		ticks = append(ticks, plot.Tick{Value: math.Pow(10, power), Label: format(math.Pow(10, power))})
	}
	axis.Tick.Marker = ticks
}

// scale is a multiple of a metric's unit.
type scale struct {
	symbol string
	factor float64
}

var scales = map[string][]scale{
	"s":   {{"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}},
	"B":   {{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}},
	"b/s": {{"b/s", 1}, {"kb/s", 1e3}, {"Mb/s", 1e6}, {"Gb/s", 1e9}},
	"/s":  {{"/s", 1}, {"k/s", 1e3}, {"M/s", 1e6}},
}

// scaleFor returns the largest multiple of a unit that a value fills.
func scaleFor(unit string, value float64) scale {
	chosen := scale{unit, 1}
	for i, s := range scales[unit] {
		if i == 0 || s.factor <= value*(1+1e-9) {
			chosen = s
		}
	}
	return chosen
}

func (s scale) label(quantity string) string {
	if s.symbol == "" {
		return quantity
	}
	return fmt.Sprintf("%s (%s)", quantity, s.symbol)
}
