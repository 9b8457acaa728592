package draw

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// AnyWidth lets a picture grow until every switch has a label, within what viewers can open.
const AnyWidth = 30_000

// Mark singles out the cable in a port.
type Mark struct {
	Port   topo.Endpoint
	Color  Color
	Dashed bool
	// Tag is a few characters to show on the cable, and Note is its tooltip.
	Tag, Note string
}

// Topology draws a topology as SVG, no wider than mostWidth. Trees are drawn in levels, and other shapes in a circle.
func Topology(t *topo.Topology, mostWidth float64, marks []Mark) string {
	g := newGraph(t)
	lay := layInRows
	if g.isDirect() {
		lay = layInCircle
	}
	l := lay(g, mostWidth)
	var c canvas
	drawEdges(&c, g, l)
	for _, mark := range marks {
		cable, _ := t.CableAt(mark.Port)
		dashes := "none"
		if mark.Dashed {
			dashes = "6 4"
		}
		c.addf(`<path d="%s" fill="none" stroke="%s" stroke-width="3" stroke-dasharray="%s"><title>%s</title></path>`,
			curve(g.edgeOf(cable), l), mark.Color, dashes, escapeXML(mark.Note))
	}
	for _, v := range g.vertices {
		drawVertex(&c, v, l.shown[v])
	}
	c.addf(`<g paint-order="stroke" stroke="#fff" stroke-width="3" stroke-linejoin="round">`)
	for _, v := range g.vertices {
		if p := l.shown[v]; p.labeled {
			c.text(p.labelAt, p.anchor, p.degrees, Ink, v.label())
		}
	}
	drawTags(&c, t, g, l, marks)
	c.addf(`</g>`)
	return c.finish(l.size, fmt.Sprintf("Topology of %d nodes and %d cables", t.Len(), t.NumCables()))
}

// drawEdges draws parallel cables as one thicker line. A path holds many lines, as browsers are slow with many elements.
func drawEdges(c *canvas, g *graph, l layout) {
	var byThickness [3]strings.Builder
	for _, e := range g.edges {
		cables := g.cables[e] / max(e.a.count, e.b.count)
		byThickness[min(max(cables, 1), len(byThickness))-1].WriteString(curve(e, l))
	}
	// The more lines cross a picture, the finer each must be for any to show.
	fineness := min(1, max(0.08, math.Sqrt(l.size.x/8/float64(len(g.edges)+1))))
	for i := range byThickness {
		if lines := byThickness[i].String(); lines != "" {
			c.addf(`<path d="%s" fill="none" stroke="#9aa3ad" stroke-width="%.2f"/>`, lines, float64(i+1)*fineness)
		}
	}
}

func curve(e edge, l layout) string {
	a, b, bend := e.a.at, e.b.at, l.bend(e)
	switch {
	case e.a == e.b:
		return fmt.Sprintf("M%.1f %.1fc35 -20 35 20 0 0", a.x, a.y)
	case bend == midpoint(e):
		return fmt.Sprintf("M%.1f %.1fL%.1f %.1f", a.x, a.y, b.x, b.y)
	}
	return fmt.Sprintf("M%.1f %.1fQ%.1f %.1f %.1f %.1f", a.x, a.y, bend.x, bend.y, b.x, b.y)
}

func drawVertex(c *canvas, v *vertex, p placed) {
	tooltip := escapeXML(v.tooltip())
	if v.isSwitch() {
		c.addf(`<rect x="%.1f" y="%.1f" width="%.1f" height="%.1[3]f" fill="%s"><title>%s</title></rect>`,
			v.at.x-p.radius, v.at.y-p.radius, 2*p.radius, Ink, tooltip)
		return
	}
	color := Sky
	if v.node.Type() == wire.Router && v.count == 1 {
		color = Purple
	}
	c.addf(`<circle cx="%.1f" cy="%.1f" r="%.1f" fill="%s"><title>%s</title></circle>`, v.at.x, v.at.y, p.radius, color, tooltip)
}

// drawTags puts each mark's tag on its cable, at the first spot that no other tag has taken.
func drawTags(c *canvas, t *topo.Topology, g *graph, l layout, marks []Mark) {
	var taken []point
	isFree := func(p point) bool {
		for _, other := range taken {
			if math.Abs(other.x-p.x) < 3*glyphWidth && math.Abs(other.y-p.y) < fontSize {
				return false
			}
		}
		return true
	}
	for _, mark := range marks {
		cable, _ := t.CableAt(mark.Port)
		e := g.edgeOf(cable)
		bend, spot := l.bend(e), point{}
		for _, s := range []float64{0.5, 0.3, 0.7, 0.15, 0.85} {
			a, m, b := (1-s)*(1-s), 2*s*(1-s), s*s
			if p := (point{a*e.a.at.x + m*bend.x + b*e.b.at.x, a*e.a.at.y + m*bend.y + b*e.b.at.y}); isFree(p) {
				spot = cmp.Or(spot, p)
			}
		}
		if spot != (point{}) {
			taken = append(taken, spot)
			c.text(spot, anchorMiddle, 0, mark.Color, mark.Tag)
		}
	}
}
