package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/ordered"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/series"
	"github.com/ibfab/ibfab/sim"
)

// link is what one direction of a cable did from time 0 on.
type link struct {
	from, to     topo.Endpoint
	bytes        uint64
	busy, wait   sim.Duration
	queue        uint32
	drops, marks int
	symbols      []draw.Symbol
}

// add counts the lanes of a port in one interval. They take turns to send, but wait at the same time.
func (l *link) add(lanes []series.Lane) {
	var wait sim.Duration
	for _, lane := range lanes {
		l.bytes, l.busy, wait, l.queue = l.bytes+lane.Bytes, l.busy+lane.Busy, max(wait, lane.Wait), max(l.queue, lane.Queue)
		l.drops, l.marks = l.drops+int(lane.Drops), l.marks+int(lane.Marks)
	}
	l.wait += wait
}

// measure is one of the two things by which links are colored.
type measure struct {
	kind, title, legend, heading string
	of                           func(*link) sim.Duration
	ramp                         func(top float64) draw.Ramp
	// leastTop keeps what is slight from looking grave, and a picture is left out below leastShown.
	leastTop, leastShown float64
}

var (
	load = measure{
		kind: "load", title: "Load", legend: "sending", heading: "Load: the busiest links",
		of: func(l *link) sim.Duration { return l.busy }, ramp: draw.Blues, leastTop: 0.05,
	}
	waiting = measure{
		kind: "waiting", title: "Waiting for credit", legend: "waiting for credit", heading: "Waiting: the links that lacked credit longest",
		of: func(l *link) sim.Duration { return l.wait }, ramp: draw.Reds, leastTop: 0.2, leastShown: 0.01,
	}
)

// rampUpTo returns a ramp that ends at 100%, or at a round share below that if the greatest would be too pale.
func (m measure) rampUpTo(greatest float64) draw.Ramp {
	for _, top := range []float64{0.05, 0.1, 0.2, 0.5} {
		if top >= max(greatest, m.leastTop) {
			return m.ramp(top)
		}
	}
	return m.ramp(1)
}

// history is the record of a run, summed up for its pictures.
type history struct {
	*series.Series
	names draw.Names
	clock *clock
	// workTime is from the start of the first step to the end of the last, without the pauses.
	workTime sim.Duration
	// links has those that did anything or bear a symbol, in the order of the topology.
	links []*link
}

// newHistory returns nil for a run that was not sampled.
func newHistory(run *scenarios.Result) *history {
	if run.Series == nil {
		return nil
	}
	h := &history{Series: run.Series, names: draw.NewNames(run.Series.Topology), clock: newClock(run.Series)}
	work := stretch{h.End, 0}
	for _, step := range h.Steps {
		if step.Started {
			work = stretch{min(work.from, step.Start), max(work.to, step.End)}
		}
	}
	h.workTime = cmp.Or(h.clock.activeTime(work), h.clock.activeTime(stretch{0, h.clock.end()}))
	byPort := make(map[topo.Endpoint]*link)
	linkAt := func(port topo.Endpoint) *link {
		if byPort[port] == nil {
			far, _ := h.Topology.Node(port.Node).Peer(port.Port)
			byPort[port] = &link{from: port, to: far}
		}
		return byPort[port]
	}
	h.eachPort(func(_ stretch, lanes []series.Lane) { linkAt(lanes[0].Port).add(lanes) })
	dead := slices.Collect(maps.Keys(h.Outages))
	for symbol, ports := range map[draw.Symbol][]topo.Endpoint{draw.Culprit: h.culprits(run.Diagnosis), draw.Dead: dead, draw.Degraded: h.Slow} {
		for _, port := range ports {
			l := linkAt(port)
			l.symbols = append(l.symbols, symbol)
			slices.Sort(l.symbols)
			l.symbols = slices.Compact(l.symbols)
		}
	}
	h.links = slices.SortedFunc(maps.Values(byPort), func(a, b *link) int { return a.from.Compare(b.from) })
	return h
}

// eachPort visits the lanes of each cabled port in each interval from time 0 on.
func (h *history) eachPort(visit func(stretch, []series.Lane)) {
	for _, interval := range h.Intervals {
		for lanes := interval.Lanes; interval.Start >= 0 && len(lanes) > 0; {
			port, count := lanes[0].Port, 1
			for count < len(lanes) && lanes[count].Port == port {
				count++
			}
			if _, cabled := h.Topology.CableAt(port); cabled {
				visit(stretch{interval.Start, interval.Start + interval.Length}, lanes[:count])
			}
			lanes = lanes[count:]
		}
	}
}

func (h *history) endpoint(port series.Port) (topo.Endpoint, bool) {
	for n := range h.Topology.Nodes() {
		if n.ID() == port.Node {
			return topo.Endpoint{Node: n.Index(), Port: port.Number}, true
		}
	}
	return topo.Endpoint{}, false
}

// culprits returns the ports that are blamed for holding a step up.
func (h *history) culprits(diagnosis []series.Finding) (ports []topo.Endpoint) {
	for _, finding := range diagnosis {
		if port, known := h.endpoint(finding.Port); known && finding.Kind != series.SlowLink {
			ports = append(ports, port)
		}
	}
	return ports
}

// share returns a link's share of the time in which steps were at work.
func (h *history) share(l *link, m measure) float64 {
	return min(1, float64(m.of(l))/float64(h.workTime))
}

func (h *history) greatestShare(m measure) (greatest float64) {
	for _, l := range h.links {
		greatest = max(greatest, h.share(l, m))
	}
	return greatest
}

// measures returns those of which the run has enough to show.
func (h *history) measures() []measure {
	return slices.DeleteFunc([]measure{load, waiting}, func(m measure) bool { return h.greatestShare(m) <= m.leastShown })
}

// top returns up to so many of the links that have most of a measure, the greatest first. Switches and hosts each get
// half the places if they need them, or the senders of an incast would crowd out the links that spread it.
func (h *history) top(m measure, count int) []*link {
	least := h.greatestShare(m) / 50
	ranked := slices.DeleteFunc(slices.Clone(h.links), func(l *link) bool { return h.share(l, m) <= least })
	byMeasure := func(a, b *link) int { return cmp.Compare(m.of(b), m.of(a)) }
	slices.SortStableFunc(ranked, byMeasure)
	var chosen, others []*link
	places := make(map[wire.NodeType]int)
	for _, l := range ranked {
		sender := h.Topology.Node(l.from.Node).Type()
		if places[sender]++; places[sender] <= count/2 {
			chosen = append(chosen, l)
		} else {
			others = append(others, l)
		}
	}
	chosen = append(chosen, others...)[:min(len(ranked), count)]
	slices.SortStableFunc(chosen, byMeasure)
	return chosen
}

// marked returns up to so many of the links that bear a symbol, the culprits first. Of a cable that is dead or degraded
// it has the busier direction.
func (h *history) marked(count int) []*link {
	marked := slices.DeleteFunc(slices.Clone(h.links), func(l *link) bool { return len(l.symbols) == 0 })
	slices.SortStableFunc(marked, func(a, b *link) int {
		return cmp.Or(cmp.Compare(a.symbols[0], b.symbols[0]), cmp.Compare(b.busy, a.busy))
	})
	listed := make(map[topo.Endpoint]bool)
	marked = slices.DeleteFunc(marked, func(l *link) bool {
		listed[l.from] = true
		return listed[l.to] && l.symbols[0] != draw.Culprit
	})
	return marked[:min(len(marked), count)]
}

// describe names a link in full, for a tooltip.
func (h *history) describe(l *link) string {
	return fmt.Sprintf("%v port %d to %v port %d", h.Topology.Node(l.from.Node), l.from.Port, h.Topology.Node(l.to.Node), l.to.Port)
}

func (h *history) linkTable() table {
	const mostMarked, mostOfEach = 12, 4
	t := table{Head: []string{"from", "to", "", "sent", "sending", "waiting for credit", "greatest queue", "drops", "FECN marks"}, Words: 3}
	listed := h.marked(mostMarked)
	for _, m := range h.measures() {
		listed = append(listed, h.top(m, mostOfEach)...)
	}
	for _, l := range ordered.Unique(listed) {
		t.add("", h.names.Port(l.from), h.names.Port(l.to), symbolWords(l.symbols), formatIn("B", float64(l.bytes)),
			percent(h.share(l, load)), percent(h.share(l, waiting)), formatIn("B", float64(l.queue)), thousands(l.drops), thousands(l.marks))
	}
	return t
}
