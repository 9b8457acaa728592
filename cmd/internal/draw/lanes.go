package draw

import (
	"fmt"
	"slices"
	"strings"
)

const chartFont font = 11

// TimeAxis is the horizontal axis that lanes share. Places on it run from 0 to 1.
type TimeAxis struct {
	Ticks []Tick
	// Rules are places at which a line crosses all lanes.
	Rules []Rule
	// Breaks are the stretches that are not to scale. They are shaded.
	Breaks []Span
}

// Tick is a labeled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Rule is a vertical line.
type Rule struct {
	At    float64
	Color Color
}

// Lane is one row of a chart against time.
type Lane struct {
	// Label names the lane. Aside follows it where there is room, and Tooltip says more.
	Label, Aside, Tooltip string
	Symbols               []Symbol
	// Content is nil for a heading.
	Content Content
}

// Content is what a lane shows: an [Area], a [Heat] or [Spans].
type Content interface {
	height() float64
	draw(c *canvas, f frame)
}

// frame is the place of a lane in its picture.
type frame struct {
	left, right, top, bottom float64
}

func (f frame) x(place float64) float64 { return f.left + (f.right-f.left)*place }

// Series has a value between each two edges, which are places on the axis.
type Series struct{ Edges, Values []float64 }

// Area is a quantity that changes in steps, filled from 0.
type Area struct {
	Series
	// Top is the value at the lane's upper edge, and TopLabel says it in words.
	Top      float64
	TopLabel string
	Color    Color
	Height   float64
}

func (a Area) height() float64 { return a.Height }

func (a Area) draw(c *canvas, f frame) {
	top, bottom := f.top+chartFont.height()+4, f.bottom-4
	c.line(point{f.left, top}, point{f.right, top}, Faint, `stroke-dasharray="2 3"`)
	c.text(point{f.right, top - chartFont.height()/2 - 1}, anchorEnd, Gray, a.TopLabel)
	var outline strings.Builder
	last := tenths(bottom)
	for i, value := range a.Values {
		if y := tenths(bottom - (bottom-top)*min(1, value/a.Top)); y != last {
			fmt.Fprint(&outline, "H", tenths(f.x(a.Edges[i])), "V", y)
			last = y
		}
	}
	c.line(point{f.left, bottom}, point{f.right, bottom}, Faint, "")
	c.addf(`<path class="area" d="M%v%sH%.1fV%.1f" fill="%s" fill-opacity=".3" stroke="%[5]s" stroke-width="1.3"/>`,
		point{f.x(a.Edges[0]), bottom}, outline.String(), f.x(a.Edges[len(a.Values)]), bottom, a.Color)
}

// Heat is a share of the time, as a color in each interval.
type Heat struct {
	Series
	Ramp Ramp
	// Hatched are the times during which the link was down.
	Hatched []Span
}

func (Heat) height() float64 { return 17 }

func (h Heat) draw(c *canvas, f frame) {
	middle, thickness := (f.top+f.bottom)/2, f.bottom-f.top-2
	c.rect(point{f.left, f.top + 1}, point{f.right - f.left, thickness}, "#f6f7f9")
	bySteps := make([]strings.Builder, len(h.Ramp.Colors))
	for first, next := 0, 0; first < len(h.Values); first = next {
		step := h.Ramp.step(h.Values[first])
		for next < len(h.Values) && h.Ramp.step(h.Values[next]) == step {
			next++
		}
		if step >= 0 {
			fmt.Fprint(&bySteps[step], "M", point{f.x(h.Edges[first]), middle}, "H", tenths(f.x(h.Edges[next])))
		}
	}
	for step, color := range h.Ramp.Colors {
		if cells := bySteps[step].String(); cells != "" {
			c.addf(`<path class="heat" d="%s" stroke="%s" stroke-width="%.0f" shape-rendering="crispEdges"/>`, cells, color, thickness)
		}
	}
	for _, span := range h.Hatched {
		c.line(point{f.x(span.From), middle}, point{f.x(span.To), middle}, Gray, fmt.Sprintf(`stroke-width="%.0f" stroke-dasharray="1 3"`, thickness))
	}
}

// Span is a stretch of time, or a moment.
type Span struct {
	From, To float64
	Color    Color
	Tooltip  string
}

// Spans are things that happened: a bar for each that took time, and a diamond for each that is too short to see.
type Spans []Span

func (Spans) height() float64 { return 20 }

func (spans Spans) draw(c *canvas, f frame) {
	middle := (f.top + f.bottom) / 2
	c.line(point{f.left, middle}, point{f.right, middle}, Pale, "")
	for _, span := range spans {
		c.titled(span.Tooltip, func() {
			if from, to := f.x(span.From), f.x(span.To); to-from > 4 {
				c.rect(point{from, middle - 4}, point{to - from, 8}, span.Color)
			} else {
				c.diamond(point{from, middle}, span.Color)
			}
		})
	}
}

const headingHeight = 26.0

// labelWidth is what a lane would like for its symbols, its label and its aside.
func (l Lane) labelWidth() float64 {
	return l.symbolsWidth() + chartFont.width(strings.TrimSpace(l.Label+" "+l.Aside))
}

func (l Lane) symbolsWidth() float64 { return float64(len(l.Symbols)) * (2*symbolRadius + 2) }

// Lanes draws charts against time as SVG, one for each list of lanes. A time has the same place in all of them.
func Lanes(axis TimeAxis, width float64, charts ...[]Lane) (pictures []string) {
	const gap = 10
	gutter := 60.0
	for _, lane := range slices.Concat(charts...) {
		if lane.Content != nil {
			gutter = max(gutter, min(lane.labelWidth(), max(0.3*width, 210)))
		}
	}
	for _, lanes := range charts {
		c, f := canvas{font: chartFont}, frame{left: gutter + gap, right: width - margin/2}
		for _, lane := range lanes {
			if f.top = f.bottom; lane.Content == nil {
				f.bottom += headingHeight
				c.addf(`<g font-weight="bold">`)
				c.text(point{f.left, f.bottom - chartFont.height()*0.75}, anchorStart, Ink, c.font.fit(lane.Label, (f.right-f.left)/boldWidening))
				c.addf(`</g>`)
				continue
			}
			f.bottom += lane.Content.height()
			lane.drawLabel(&c, point{gutter, (f.top + f.bottom) / 2})
			lane.Content.draw(&c, f)
			axis.drawAcross(&c, f)
		}
		pictures = append(pictures, c.finish(point{width, drawTicks(&c, f, axis.Ticks, width)}, fmt.Sprintf("Chart of %d rows against time", len(lanes))))
	}
	return pictures
}

func (axis TimeAxis) drawAcross(c *canvas, f frame) {
	for _, span := range axis.Breaks {
		c.addf(`<path d="M%vH%.1fV%.1fH%.1fz" fill="%s" fill-opacity=".14"/>`, point{f.x(span.From), f.top}, f.x(span.To), f.bottom, f.x(span.From), Gray)
	}
	for _, rule := range axis.Rules {
		c.line(point{f.x(rule.At), f.top}, point{f.x(rule.At), f.bottom}, rule.Color, `stroke-dasharray="3 2"`)
	}
}

// drawLabel ends the label at a point. The room for it is all that lies to the left.
func (l Lane) drawLabel(c *canvas, end point) {
	text := c.font.fit(l.Label, end.x-l.symbolsWidth())
	if l.labelWidth() <= end.x {
		text = strings.TrimSpace(l.Label + " " + l.Aside)
	}
	c.titled(l.Tooltip, func() {
		c.text(point{end.x - l.symbolsWidth(), end.y}, anchorEnd, Ink, text)
		for i, s := range l.Symbols {
			c.symbol(point{end.x - symbolRadius - float64(i)*(2*symbolRadius+2) + 2, end.y}, s)
		}
	})
}

// drawTicks draws the axis below the last lane, and returns where the picture ends. A label with no room is left out.
func drawTicks(c *canvas, f frame, ticks []Tick, width float64) (bottom float64) {
	y, free := f.bottom+4, 0.0
	c.line(point{f.left, y}, point{f.right, y}, Gray, "")
	for _, tick := range ticks {
		x, half := f.x(tick.At), c.font.width(tick.Label)/2
		c.line(point{x, y}, point{x, y + 4}, Gray, "")
		if x = min(x, width-half); x-half >= free {
			c.text(point{x, y + 13}, anchorMiddle, Gray, tick.Label)
			free = x + half + 6
		}
	}
	return y + 24
}
