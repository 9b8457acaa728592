package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

const linksShown = 6 // The longest path of a fat tree.

// link is one direction of a cable.
type link struct {
	from, to      topo.Endpoint
	bytes         float64
	busy, blocked sim.Duration
	// forBlocking says why it is shown.
	forBlocking bool
}

func allLinks(f *fabric.Fabric) (links []link) {
	for n := range f.Topology().Nodes() {
		for number, far := range n.Peers() {
			from := topo.Endpoint{Node: n.Index(), Port: number}
			port := f.Port(from)
			l := link{from: from, to: far, bytes: 4 * float64(port.Counter(wire.PerfXmitData))}
			l.blocked = sim.Duration(port.Counter(wire.PerfXmitWait)) * fabric.WaitTick
			if rate := cmp.Or(port.Rate(), port.CableRate()); rate.Valid() {
				l.busy = sim.Duration(8 * l.bytes / float64(rate.BitsPerSecond()) * float64(sim.Second))
			}
			links = append(links, l)
		}
	}
	return links
}

// notableLinks returns the links that were busiest after an earlier reading, and then those that waited longest for credit.
func notableLinks(links, earlier []link) []link {
	for i, before := range earlier {
		l := &links[i]
		l.bytes, l.busy, l.blocked = l.bytes-before.bytes, max(0, l.busy-before.busy), l.blocked-before.blocked
	}
	top := func(by func(link) sim.Duration) []link {
		ranked := slices.SortedStableFunc(slices.Values(links), func(a, b link) int { return cmp.Compare(by(b), by(a)) })
		return slices.DeleteFunc(ranked[:min(len(ranked), linksShown)], func(l link) bool { return by(l) == 0 })
	}
	blocked := top(func(l link) sim.Duration { return l.blocked })
	for i := range blocked {
		blocked[i].forBlocking = true
	}
	return slices.Concat(top(func(l link) sim.Duration { return l.busy }), blocked)
}

// linkFigure draws the topology with the notable links of a run of so many seconds, and lists them.
func (r *Recording) linkFigure(simulated float64) (figure, table) {
	list := table{Head: []string{"", "from", "to", "sent", "busy", "waiting for credit"}, Words: 3}
	share := func(d sim.Duration) string {
		if d == 0 || simulated == 0 {
			return formatSeconds(d.Seconds())
		}
		return fmt.Sprintf("%s (%s%%)", formatSeconds(d.Seconds()), formatIn("", 100*d.Seconds()/simulated))
	}
	var marks []draw.Mark
	ranks := make(map[bool]int)
	for _, l := range r.links {
		ranks[l.forBlocking]++
		mark := draw.Mark{Port: l.from, Color: draw.Blue, Tag: fmt.Sprint("B", ranks[false]), Note: r.portName(l.from) + " to " + r.portName(l.to)}
		if l.forBlocking {
			mark.Color, mark.Dashed, mark.Tag = draw.Vermilion, true, fmt.Sprint("W", ranks[true])
		}
		marks = append(marks, mark)
		list.add("", mark.Tag, r.portName(l.from), r.portName(l.to), formatIn("B", l.bytes), share(l.busy), share(l.blocked))
	}
	caption := fmt.Sprintf("%s and %s.", counted(r.topology.Len(), "node", "nodes"), counted(r.topology.NumCables(), "cable", "cables"))
	if ranks[false] > 0 {
		caption += " Blue links (B) were the busiest from time 0 on."
	}
	if ranks[true] > 0 {
		caption += " Dashed red ones (W) waited longest for credit."
	}
	return figure{Kind: "topology", Caption: caption, SVG: trusted(draw.Topology(r.topology, figureWidth, marks))}, list
}
