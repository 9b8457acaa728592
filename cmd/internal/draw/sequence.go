package draw

import (
	"fmt"
	"math"
)

// RowKind says how a row of a sequence chart is drawn.
type RowKind uint8

// The kinds of row.
const (
	Message RowKind = iota // An arrow from one lane to another.
	Lost                   // An arrow that ends in a cross.
	Note                   // Something that happens on the lane From.
	Fold                   // A band across all lanes, in place of many rows.
)

// Row is one line of a sequence chart.
type Row struct {
	Kind     RowKind
	Time     string
	From, To int // Lanes, from 0.
	Text     string
	Color    Color
	Dashed   bool
}

const (
	rowHeight  = 21.0
	timeColumn = 104.0
	headHeight = 40.0
)

// Sequence draws a message sequence chart as SVG. Time runs downwards, a row at a time and not to scale.
func Sequence(lanes []string, rows []Row, mostWidth float64) string {
	const rim = 90.0
	gaps := float64(max(len(lanes)-1, 1))
	pitch := min(460, (mostWidth-timeColumn-2*rim)/gaps)
	size := point{timeColumn + 2*rim + pitch*gaps, headHeight + rowHeight*float64(len(rows)) + margin}
	laneX := func(lane int) float64 { return timeColumn + rim + pitch*float64(lane) }
	c := canvas{font: 12}
	for i, lane := range lanes {
		c.line(point{laneX(i), headHeight - 8}, point{laneX(i), size.y - 8}, Faint, `stroke-width="2"`)
		c.addf(`<g font-weight="bold"><title>%s</title>`, escapeXML(lane))
		c.text(point{laneX(i), headHeight / 2}, anchorMiddle, Ink, c.font.fit(lane, min(pitch, 2*rim)/boldWidening-4))
		c.addf(`</g>`)
	}
	for i, row := range rows {
		y := headHeight + rowHeight*(float64(i)+0.75)
		c.text(point{timeColumn - 8, y - 4}, anchorEnd, Gray, row.Time)
		from, to := point{laneX(row.From), y}, point{laneX(row.To), y}
		label := point{(from.x + to.x) / 2, y - 8}
		row.Text = c.font.fit(row.Text, size.x-timeColumn)
		half := c.font.width(row.Text) / 2
		switch {
		case row.Kind == Fold:
			c.addf(`<rect x="%.0f" y="%.1f" width="%.0f" height="%.0f" rx="3" fill="%s"/>`,
				timeColumn, y-rowHeight/2-2, size.x-timeColumn-8, rowHeight-4, Pale)
			label = point{(timeColumn + size.x) / 2, y - 4}
		case row.Kind == Note || row.From == row.To:
			c.diamond(point{from.x, y - 4}, row.Color)
			side := math.Copysign(1, (timeColumn+size.x)/2-from.x)
			label = point{from.x + side*(10+half), y - 4}
		default:
			drawArrow(&c, from, to, row)
		}
		label.x = min(max(label.x, timeColumn+half), size.x-half)
		c.text(label, anchorMiddle, row.Color, row.Text)
	}
	return c.finish(size, fmt.Sprintf("Sequence chart of %d rows", len(rows)))
}

func drawArrow(c *canvas, from, to point, row Row) {
	dashes := ""
	if row.Dashed {
		dashes = `stroke-dasharray="5 3"`
	}
	if row.Kind == Lost {
		to.x = from.x + 0.9*(to.x-from.x)
		c.addf(`<path d="M%.1f %.1fl10 10m0-10l-10 10" stroke="%s" stroke-width="2"/>`, to.x-5, to.y-5, row.Color)
	} else {
		c.addf(`<path d="M%.1f %.1fl%.0f -3.5v7z" fill="%s"/>`, to.x, to.y, math.Copysign(9, from.x-to.x), row.Color)
	}
	c.line(from, to, row.Color, dashes)
}
