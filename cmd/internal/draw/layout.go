package draw

import (
	"cmp"
	"math"
	"slices"
)

const (
	nodeFont font = 10
	// leastPitch is the least room in which boxes stay apart, side by side.
	leastPitch = 13.0
	// A box is longer than its label by labelPadding, and no thicker than mostThickness.
	labelPadding, mostThickness = 10.0, 20.0
)

// box is how a vertex is shown. Its label is inside it and its cables end on its edge, so no label lies on a cable.
type box struct {
	center            point
	length, thickness float64
	degrees           float64 // By which it is turned.
	label             string
	// up is where the cables to the same or a higher level end, and down where the others do.
	up, down point
}

// curve is a quadratic Bézier curve, or without a bend a straight line.
type curve struct {
	from, to point
	bend     *point
}

// halves cuts a curve in the middle. Each half starts at one of its ends.
func (c curve) halves() [2]curve {
	if c.bend == nil {
		middle := c.from.towards(c.to, 0.5)
		return [2]curve{{from: c.from, to: middle}, {from: c.to, to: middle}}
	}
	near, far := c.from.towards(*c.bend, 0.5), c.to.towards(*c.bend, 0.5)
	middle := near.towards(far, 0.5)
	return [2]curve{{c.from, middle, &near}, {c.to, middle, &far}}
}

// String writes the curve as a path has it.
func (c curve) String() string {
	if c.bend == nil {
		return "M" + c.from.String() + "L" + c.to.String()
	}
	return "M" + c.from.String() + "Q" + c.bend.String() + " " + c.to.String()
}

// layout is a graph whose vertices have their places.
type layout struct {
	size  point
	boxes map[*vertex]box
	// course returns the way of an edge, from its vertex a to b.
	course func(edge) curve
}

func longestBox(vertices []*vertex, names Names) (length float64) {
	for _, v := range vertices {
		length = max(length, nodeFont.width(v.label(names))+labelPadding)
	}
	return length
}

// newBox leaves the label out if the boxes are too close for any.
func newBox(label string, length, pitch float64) box {
	if pitch < leastPitch-0.01 {
		label = ""
	}
	return box{length: length, thickness: min(mostThickness, max(0.9*pitch, pitch-3)), label: label}
}

// arcHeight is how far a cable between two boxes of one row rises above them, at most.
const arcHeight = 36.0

// layInRows puts the hosts at the bottom, and each level of switches above the last.
func layInRows(g *graph, names Names, mostWidth float64) layout {
	rows := g.rows()
	width := 440.0
	for _, row := range rows {
		roomy := min(float64(len(row))*(longestBox(row, names)+2*margin), 1200)
		width = max(width, roomy, float64(len(row))*leastPitch+margin)
	}
	width = min(width, mostWidth)
	l := layout{boxes: make(map[*vertex]box)}
	y, top := margin/2, rows[len(rows)-1][0].level
	if slices.ContainsFunc(g.edges, func(e edge) bool { return e.a.level == top && e.b.level == top }) {
		y += arcHeight
	}
	for i, row := range slices.Backward(rows) {
		pitch, length := (width-margin)/float64(len(row)), longestBox(row, names)
		isUpright := pitch < length+4
		height := mostThickness
		if isUpright {
			height = length
		} else {
			length = max(length, min(56, pitch-8))
		}
		for j, v := range row {
			b := newBox(v.label(names), length, pitch)
			b.center = point{margin/2 + pitch*(float64(j)+0.5), y + height/2}
			b.up, b.down = point{b.center.x, y}, point{b.center.x, y + height}
			if isUpright {
				b.degrees = -90
			} else {
				b.thickness = height
			}
			l.boxes[v] = b
		}
		l.size = point{width, y + height + margin/2}
		if y += height + 50; i > 1 {
			y += min(width/12, 350)
		}
	}
	l.course = func(e edge) curve {
		a, b := l.boxes[e.a], l.boxes[e.b]
		switch {
		case e.a.level < e.b.level:
			return curve{from: a.up, to: b.down}
		case e.a.level > e.b.level:
			return curve{from: a.down, to: b.up}
		case e.a == e.b:
			a.up.x, b.up.x = a.up.x-4, b.up.x+4
		}
		bend := a.up.towards(b.up, 0.5)
		bend.y -= 2 * min(arcHeight, 14+math.Abs(a.up.x-b.up.x)/12)
		return curve{a.up, b.up, &bend}
	}
	return l
}

// layInCircle puts the switches on a circle in the order of the file, and their hosts outside them.
func layInCircle(g *graph, names Names, mostWidth float64) layout {
	var switches, hosts []*vertex
	turn := make(map[*vertex]int)
	for _, v := range g.vertices {
		if v.isSwitch() {
			turn[v] = len(switches)
			switches = append(switches, v)
		} else {
			hosts = append(hosts, v)
		}
	}
	turnOfHost := func(v *vertex) int {
		if len(v.neighbors) == 0 {
			return len(switches)
		}
		return turn[v.neighbors[0]]
	}
	slices.SortStableFunc(hosts, func(a, b *vertex) int { return cmp.Compare(turnOfHost(a), turnOfHost(b)) })

	const spoke = 36
	rim := longestBox(switches, names) + spoke + longestBox(hosts, names) + margin/2
	inner := max(110, float64(len(switches))*leastPitch/(2*math.Pi))
	inner = max(60, min(inner, min(mostWidth, 4000)/2-rim))
	center := point{inner + rim, inner + rim}
	l := layout{size: point{2 * center.x, 2 * center.y}, boxes: make(map[*vertex]box)}
	around := func(ring []*vertex, radius float64) {
		pitch, length := 2*math.Pi*radius/float64(len(ring)), longestBox(ring, names)
		for i, v := range ring {
			angle := 2*math.Pi*(float64(i)+0.5)/float64(len(ring)) - math.Pi/2
			out := func(r float64) point { return point{center.x + r*math.Cos(angle), center.y + r*math.Sin(angle)} }
			b := newBox(v.label(names), length, pitch)
			b.up, b.center, b.down, b.degrees = out(radius), out(radius+length/2), out(radius+length), angle*180/math.Pi
			if math.Cos(angle) < 0 { // Its label would be upside down.
				b.degrees += 180
			}
			l.boxes[v] = b
		}
	}
	around(switches, inner)
	around(hosts, inner+longestBox(switches, names)+spoke)
	l.course = func(e edge) curve {
		a, b := l.boxes[e.a], l.boxes[e.b]
		switch {
		case e.a.isSwitch() == e.b.isSwitch():
			return curve{a.up, b.up, new(a.up.towards(b.up, 0.5).towards(center, 0.3))}
		case e.a.isSwitch():
			return curve{from: a.down, to: b.up}
		}
		return curve{from: a.up, to: b.down}
	}
	return l
}
