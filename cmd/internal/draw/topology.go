package draw

import (
	"fmt"
	"math"
	"strings"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// AnyWidth lets a picture grow until every switch has a label, within what viewers can open.
const AnyWidth = 30_000

// Fabric is a topology that has been laid out, and can be drawn with any colors.
type Fabric struct {
	*graph
	layout
}

// NewFabric lays a topology out, no wider than mostWidth. Trees are drawn in levels, and other shapes in a circle.
// Switches that are too many for a label each share a box.
func NewFabric(t *topo.Topology, names Names, mostWidth float64) *Fabric {
	g := newGraph(t, int((mostWidth-margin)/leastPitch))
	if g.isDirect() {
		return &Fabric{g, layInCircle(g, names, mostWidth)}
	}
	return &Fabric{g, layInRows(g, names, mostWidth)}
}

// Topology draws a topology alone, as SVG.
func Topology(t *topo.Topology) string { return NewFabric(t, NewNames(t), AnyWidth).SVG(Overlay{}) }

// Overlay is what a run adds to the picture of its fabric.
type Overlay struct {
	// Shares color the half of each cable that is nearer to a port. A box, or a line that stands for several cables,
	// takes the greatest share of its ports.
	Shares map[topo.Endpoint]float64
	Ramp   Ramp
	Marks  []Mark
}

// Mark singles out the cable in a port.
type Mark struct {
	Port    topo.Endpoint
	Symbol  Symbol
	Tooltip string
}

// SVG draws the fabric.
func (f *Fabric) SVG(o Overlay) string {
	c := canvas{font: nodeFont}
	// An edge here runs from the sender to the receiver.
	byDirection, byVertex := make(map[edge]float64), make(map[*vertex]float64)
	for port, share := range o.Shares {
		if far, cabled := f.topology.Node(port.Node).Peer(port.Port); cabled {
			e := edge{f.byNode[port.Node], f.byNode[far.Node]}
			byDirection[e], byVertex[e.a] = max(byDirection[e], share), max(byVertex[e.a], share)
		}
	}
	c.addf(`<g class="cables" fill="none">`)
	f.drawCables(&c, o.Shares != nil)
	f.drawShares(&c, byDirection, o.Ramp)
	c.addf(`</g>`)
	for _, v := range f.vertices {
		f.drawBox(&c, v, o.Ramp, byVertex[v])
	}
	f.drawMarks(&c, o.Marks)
	return c.finish(f.size, fmt.Sprintf("Topology of %d nodes and %d cables", f.topology.Len(), f.topology.NumCables()))
}

// lineWidth returns the width of one cable. It falls as the picture gets denser, or the lines would merge into a blot.
func (f *Fabric) lineWidth() float64 {
	return min(1, max(0.15, math.Sqrt(f.size.x/8/float64(len(f.edges)+1))))
}

// drawCables draws parallel cables as one thicker line. A path holds many lines, as browsers are slow with many elements.
func (f *Fabric) drawCables(c *canvas, faintly bool) {
	var byThickness [3]strings.Builder
	for _, e := range f.edges {
		cables := f.cables[e] / (e.a.count * e.b.count)
		byThickness[min(max(cables, 1), len(byThickness))-1].WriteString(f.course(e).String())
	}
	color, lineWidth := Color("#9aa3ad"), f.lineWidth()
	if faintly {
		color, lineWidth = Faint, max(0.15, lineWidth*lineWidth)
	}
	for i := range byThickness {
		c.stroke(byThickness[i].String(), color, float64(i+1)*lineWidth)
	}
}

// drawShares draws the greatest shares last and widest, so that they show where many cables cross.
// Each direction colors the half of the cable at its sender. A dark one also gets a hairline on the other half, to show where it leads.
func (f *Fabric) drawShares(c *canvas, shares map[edge]float64, ramp Ramp) {
	type lines struct {
		near, far strings.Builder
		count     int
	}
	bySteps := make([]lines, len(ramp.Colors))
	for _, e := range f.edges {
		halves := f.course(e).halves()
		for i, direction := range []edge{e, {e.b, e.a}} {
			if step := ramp.step(shares[direction]); step >= 0 {
				bySteps[step].near.WriteString(halves[i].String())
				bySteps[step].count++
				if 2*step >= len(bySteps) && ramp.step(shares[edge{direction.b, direction.a}]) < step {
					bySteps[step].far.WriteString(halves[1-i].String())
				}
			}
		}
	}
	for step, color := range ramp.Colors {
		if l := &bySteps[step]; l.count > 0 {
			// A few lines may be bold even in a large fabric, if they are the dark ones.
			darkness := float64(step+1) / float64(len(bySteps))
			width := max(f.lineWidth()*(2+2*darkness), min(4*darkness, 12*darkness/math.Sqrt(float64(l.count))))
			c.stroke(l.near.String(), color, width)
			c.stroke(l.far.String(), color, width/4)
		}
	}
}

func (f *Fabric) drawBox(c *canvas, v *vertex, ramp Ramp, share float64) {
	b := f.boxes[v]
	class, rounding, outline, fill, ink := "switch", 1.0, Ink, Pale, Ink
	if !v.isSwitch() {
		class, rounding, outline, fill = "host", min(b.thickness/2, 7), Gray, White
	}
	if v.node.Type() == wire.Router && v.count == 1 {
		outline = Purple
	}
	if step := ramp.step(share); step >= 0 {
		if fill = ramp.Colors[step]; ramp.isDark(step) {
			ink = White
		}
	}
	c.addf(`<g transform="translate(%v) rotate(%.1f)"><title>%s</title>`, b.center, b.degrees, escapeXML(v.tooltip()))
	c.addf(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="%.0f" fill="%s" stroke="%s" stroke-width=".6"/>`,
		class, -b.length/2, -b.thickness/2, b.length, b.thickness, rounding, fill, outline)
	c.text(point{}, anchorMiddle, ink, b.label)
	c.addf(`</g>`)
}

// drawMarks puts each kind of symbol once on each line. Several on one line stand side by side.
func (f *Fabric) drawMarks(c *canvas, marks []Mark) {
	drawn := make(map[edge]map[Symbol]bool)
	var symbols canvas // They go on top of all the lines.
	for _, mark := range marks {
		cable, cabled := f.topology.CableAt(mark.Port)
		if !cabled {
			continue
		}
		e := f.edgeOf(cable)
		course := f.course(e)
		if drawn[e] == nil {
			drawn[e] = make(map[Symbol]bool)
		}
		if drawn[e][mark.Symbol] {
			continue
		}
		c.addf(`<path d="%v" fill="none" stroke="%s" stroke-width="1.6" stroke-dasharray="5 4"/>`, course, mark.Symbol.Color())
		at := course.halves()[0].to
		at.x += 2 * symbolRadius * float64(len(drawn[e]))
		drawn[e][mark.Symbol] = true
		symbols.titled(mark.Tooltip, func() { symbols.symbol(at, mark.Symbol) })
	}
	c.body.WriteString(symbols.body.String())
}
