package draw

import (
	"cmp"
	"math"
	"slices"
)

const (
	margin = 16.0
	// labelPitch is the least room in which turned labels stay apart.
	labelPitch = fontSize + 1
	mostRadius = 7.0
)

// placed is how a vertex is shown.
type placed struct {
	radius  float64
	labeled bool
	labelAt point
	anchor  anchor
	degrees float64
}

// layout is a graph whose vertices have their points.
type layout struct {
	size  point
	shown map[*vertex]placed
	// bend returns the control point of an edge's curve.
	bend func(edge) point
}

func widestLabel(vertices []*vertex) (width float64) {
	for _, v := range vertices {
		width = max(width, textWidth(v.label()))
	}
	return width
}

func midpoint(e edge) point { return point{(e.a.at.x + e.b.at.x) / 2, (e.a.at.y + e.b.at.y) / 2} }

// layInRows puts the hosts at the bottom, and each level of switches above the last.
func layInRows(g *graph, mostWidth float64) layout {
	rows := g.rows()
	width := 320.0
	for _, row := range rows {
		roomy := min(float64(len(row))*(widestLabel(row)+2*margin), 1000)
		width = max(width, roomy, float64(len(row))*labelPitch+2*margin)
	}
	width = min(width, mostWidth)
	l := layout{shown: make(map[*vertex]placed)}
	y, gap := margin, min(max(width/9, 70), 400)
	for i, row := range slices.Backward(rows) {
		pitch, labelWidth := (width-2*margin)/float64(len(row)), widestLabel(row)
		p := placed{radius: min(mostRadius, max(pitch*0.4, 0.6)), labeled: pitch >= labelPitch-0.01, anchor: anchorMiddle}
		labelRoom, side := 0.0, -1.0 // Above, but for the hosts.
		if i == 0 && len(rows) > 1 {
			side = 1
		}
		offset := p.radius + fontSize*0.8
		switch {
		case pitch >= labelWidth+4:
			labelRoom = 1.5 * fontSize
		case p.labeled:
			labelRoom, offset, p.degrees, p.anchor = labelWidth, p.radius+4, -90, anchorStart
			if side > 0 {
				p.anchor = anchorEnd
			}
		}
		if side < 0 {
			y += labelRoom
		}
		for j, v := range row {
			v.at = point{margin + pitch*(float64(j)+0.5), y + mostRadius}
			p.labelAt = point{v.at.x, v.at.y + side*offset}
			l.shown[v] = p
		}
		l.size = point{width, y + 2*mostRadius + max(0, side*labelRoom) + margin}
		if y += gap; i == 1 {
			y -= gap - 70
		}
	}
	l.bend = func(e edge) point {
		mid := midpoint(e)
		if e.a.level == e.b.level { // Clear of the vertices between them.
			mid.y += min(40, 10+math.Abs(e.a.at.x-e.b.at.x)/6)
		}
		return mid
	}
	return l
}

// layInCircle puts the switches on a circle in the order of the file, and their hosts outside them.
func layInCircle(g *graph, mostWidth float64) layout {
	var switches, hosts []*vertex
	turn := make(map[*vertex]float64)
	for _, v := range g.vertices {
		if v.isSwitch() {
			turn[v] = float64(len(switches))
			switches = append(switches, v)
		} else {
			hosts = append(hosts, v)
		}
	}
	home := func(v *vertex) float64 {
		if len(v.neighbors) == 0 {
			return float64(len(switches))
		}
		return turn[v.neighbors[0]]
	}
	slices.SortStableFunc(hosts, func(a, b *vertex) int { return cmp.Compare(home(a), home(b)) })

	spokes, rim := widestLabel(switches)+30, widestLabel(hosts)+margin+mostRadius
	inner := max(110, float64(len(switches))*labelPitch/(2*math.Pi))
	inner = max(60, min(inner, min(mostWidth, 4000)/2-spokes-rim))
	center := inner + spokes + rim
	l := layout{size: point{2 * center, 2 * center}, shown: make(map[*vertex]placed)}
	around := func(ring []*vertex, radius float64) {
		pitch := 2 * math.Pi * radius / float64(len(ring))
		for i, v := range ring {
			angle := 2*math.Pi*(float64(i)+0.5)/float64(len(ring)) - math.Pi/2
			out := func(r float64) point { return point{center + r*math.Cos(angle), center + r*math.Sin(angle)} }
			p := placed{radius: min(mostRadius, max(pitch*0.4, 0.6)), labeled: pitch >= labelPitch-0.01, anchor: anchorStart}
			v.at, p.labelAt, p.degrees = out(radius), out(radius+p.radius+4), angle*180/math.Pi
			if math.Cos(angle) < 0 { // It would be upside down.
				p.degrees, p.anchor = p.degrees+180, anchorEnd
			}
			l.shown[v] = p
		}
	}
	around(switches, inner)
	around(hosts, inner+spokes)
	l.bend = func(e edge) point {
		mid := midpoint(e)
		if e.a.isSwitch() && e.b.isSwitch() {
			mid = point{mid.x + (center-mid.x)/4, mid.y + (center-mid.y)/4}
		}
		return mid
	}
	return l
}
