// Package draw makes the pictures that are not plots: a topology as SVG or DOT, and a sequence chart as SVG.
// Whatever a user's file calls a node, it comes out as text.
package draw

import (
	"encoding/xml"
	"fmt"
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
)

const (
	fontSize = 12.0
	// glyphWidth is a generous mean for sans-serif fonts. Which font the viewer has cannot be known.
	glyphWidth = 0.6 * fontSize
)

type point struct{ x, y float64 }

// anchor says which part of a text is at its point.
type anchor string

const (
	anchorStart  anchor = "start"
	anchorMiddle anchor = "middle"
	anchorEnd    anchor = "end"
)

// canvas gathers the elements of an SVG picture.
type canvas struct{ body strings.Builder }

func (c *canvas) addf(format string, args ...any) { fmt.Fprintf(&c.body, format+"\n", args...) }

// text writes a line that is centered vertically on p, and turned by so many degrees about it.
func (c *canvas) text(p point, at anchor, degrees float64, color Color, text string) {
	c.addf(`<text transform="translate(%.1f %.1f) rotate(%.0f)" y="4" text-anchor="%s" fill="%s">%s</text>`,
		p.x, p.y, degrees, at, color, escapeXML(text))
}

func (c *canvas) line(from, to point, color Color, extra string) {
	c.addf(`<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" %s/>`, from.x, from.y, to.x, to.y, color, extra)
}

// finish wraps the elements as a picture that stands alone or within HTML.
func (c *canvas) finish(size point, title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" `+
		`role="img" aria-label="%s" font-family="Helvetica,Arial,sans-serif" font-size="%.0f">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s</svg>\n", size.x, size.y, escapeXML(title), fontSize, c.body.String())
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(report.Plain(text))) // A Builder does not fail.
	return escaped.String()
}

// Shorten cuts the middle out of a text of more than so many characters, since names tend to differ at their ends.
func Shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	head := (most - 1) / 2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(most-1-head):])
}

func textWidth(text string) float64 { return glyphWidth * float64(len([]rune(text))) }
