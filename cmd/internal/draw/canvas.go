// Package draw makes the pictures that are not plots of curves: a topology as SVG or DOT, and as SVG a sequence chart,
// lanes against time, and bars. Whatever a user's file calls a node, it comes out as text, and no label lies on another.
package draw

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"

	"github.com/ibfab/ibfab/cmd/internal/report"
)

// Color is an SVG color.
type Color string

// The palette is Okabe and Ito's, which stays distinct under color blindness.
const (
	Blue      Color = "#0072b2"
	Green     Color = "#009e73"
	Vermilion Color = "#d55e00"
	Purple    Color = "#cc79a7"
	Orange    Color = "#e69f00"
	Sky       Color = "#56b4e9"
	Ink       Color = "#22272e"
	Gray      Color = "#6a737d"
	Faint     Color = "#c9ced4"
	Pale      Color = "#eef1f4"
	White     Color = "#ffffff"
)

const margin = 16.0

type point struct{ x, y float64 }

// towards returns the point at a fraction of the way to another.
func (p point) towards(q point, fraction float64) point {
	return point{p.x + (q.x-p.x)*fraction, p.y + (q.y-p.y)*fraction}
}

// String writes the point as a path has it, to a tenth of a pixel.
func (p point) String() string { return fmt.Sprint(tenths(p.x), " ", tenths(p.y)) }

func tenths(x float64) float64 { return math.Round(x*10) / 10 }

// anchor says which part of a text is at its point.
type anchor string

const (
	anchorStart  anchor = "start"
	anchorMiddle anchor = "middle"
	anchorEnd    anchor = "end"
)

// canvas gathers the elements of an SVG picture.
type canvas struct {
	font font
	body strings.Builder
}

func (c *canvas) addf(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

// text writes a line that is centered vertically on p.
func (c *canvas) text(p point, at anchor, color Color, text string) {
	if text != "" {
		c.addf(`<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`, p.x, p.y+c.font.baseline(), at, color, escapeXML(text))
	}
}

// titled gives a tooltip to the elements that a function adds.
func (c *canvas) titled(tooltip string, add func()) {
	c.addf(`<g><title>%s</title>`, escapeXML(tooltip))
	add()
	c.addf(`</g>`)
}

func (c *canvas) rect(corner, size point, color Color) {
	c.addf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`, corner.x, corner.y, size.x, size.y, color)
}

func (c *canvas) line(from, to point, color Color, extra string) {
	c.addf(`<path d="M%vL%v" stroke="%s" %s/>`, from, to, color, extra)
}

// diamond marks a moment.
func (c *canvas) diamond(center point, color Color) {
	c.addf(`<path d="M%vl5 5-5 5-5-5z" fill="%s"/>`, point{center.x, center.y - 5}, color)
}

// stroke draws the lines of a path's data, if it has any.
func (c *canvas) stroke(lines string, color Color, width float64) {
	if lines != "" {
		c.addf(`<path d="%s" stroke="%s" stroke-width="%.2f"/>`, lines, color, width)
	}
}

// finish wraps the elements as a picture that stands alone or within HTML.
func (c *canvas) finish(size point, title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" `+
		`role="img" aria-label="%s" font-family="Helvetica,Arial,sans-serif" font-size="%.0f">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", size.x, size.y, escapeXML(title), c.font, c.body.String())
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(report.Plain(text))) // A Builder does not fail.
	return escaped.String()
}
