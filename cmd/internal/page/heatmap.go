package page

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/ordered"
	"github.com/ibfab/ibfab/scenarios/series"
)

// The heat map has so many links for each measure, and before them so many that bear a symbol.
const heatRows, markedHeatRows = 10, 6

// heatLanes returns, for each measure, a lane for each notable link and one for the mean of the others.
func (h *history) heatLanes(peer *history) (lanes []draw.Lane, keys []key) {
	var shown []*link
	for _, m := range h.measures() {
		links := h.heatLinks(m)
		rows, others := h.sharesOverTime(m, links)
		rivals := rows
		if peer != h {
			rivals, _ = peer.sharesOverTime(m, peer.heatLinks(m))
		}
		greatest := 0.0
		for _, row := range slices.Concat(rows, rivals) {
			greatest = max(greatest, peak(row))
		}
		ramp := m.rampUpTo(greatest)
		lanes, keys, shown = append(lanes, draw.Lane{Label: m.heading}), append(keys, rampKey(m, ramp)), append(shown, links...)
		for i, l := range links {
			lanes = append(lanes, draw.Lane{
				Label: h.names.Port(l.from), Aside: "→ " + h.names[l.to.Node], Tooltip: h.describe(l), Symbols: l.symbols,
				Content: draw.Heat{Series: rows[i], Ramp: ramp, Hatched: h.outages(l)},
			})
		}
		if others > 0 {
			label := fmt.Sprintf("mean of %s more", thousands(others))
			lanes = append(lanes, draw.Lane{Label: label, Tooltip: "The other links that were ever " + m.legend, Content: draw.Heat{Series: rows[len(links)], Ramp: ramp}})
		}
	}
	return lanes, append(keys, symbolKeys(shown)...)
}

func (h *history) heatLinks(m measure) []*link {
	if m.kind == load.kind {
		return ordered.Unique(append(h.marked(markedHeatRows), h.top(m, heatRows)...))
	}
	return h.top(m, heatRows)
}

// sharesOverTime returns a series for each of some links, and then one for the mean of the others that have any of the measure.
func (h *history) sharesOverTime(m measure, links []*link) (rows []draw.Series, others int) {
	places := make(map[topo.Endpoint]int)
	for i, l := range links {
		places[l.from], rows = i, append(rows, h.clock.newSeries())
	}
	rows = append(rows, h.clock.newSeries())
	for _, l := range h.links {
		if _, isShown := places[l.from]; !isShown && m.of(l) > 0 {
			others++
		}
	}
	h.eachPort(func(during stretch, lanes []series.Lane) {
		var sum link
		sum.add(lanes)
		if place, isShown := places[lanes[0].Port]; isShown {
			h.clock.add(rows[place], during, m.of(&sum).Seconds())
		} else if m.of(&sum) > 0 {
			h.clock.add(rows[len(links)], during, m.of(&sum).Seconds()/float64(others))
		}
	})
	return rows, others
}

// outages returns the times during which a link was down.
func (h *history) outages(l *link) (spans []draw.Span) {
	for _, outage := range h.Outages[l.from] {
		spans = append(spans, h.clock.span(stretch{outage.From, outage.Until}, draw.Gray, ""))
	}
	return spans
}
