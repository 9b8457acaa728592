package route

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// A balancer shares the hosts of a leaf among exits that are equally good.
type balancer interface {
	// spread sets choice[i] to the index of the exit by which switch v reaches
	// host i of the leaf.
	spread(v, leaf vertex, exits []arc, choice []uint8)
}

// tableWriter fills in the linear forwarding tables.
type tableWriter struct {
	*search
	balancer balancer
	slopes   *slopes // Nil if any path is permitted.

	tables      [][]wire.PortNum
	switchLID   []wire.LID
	hostLIDs    [][]wire.LID // Base LIDs, in the order of graph.hosts.
	lidsPerHost int

	exits  []arc
	choice [topo.MaxPorts]uint8
}

// forwardingTables returns a table for each switch of g.
func forwardingTables(g *graph, lids *lidMap, b balancer, s *slopes) [][]wire.PortNum {
	w := &tableWriter{search: newSearch(g), balancer: b, slopes: s, lidsPerHost: 1 << lids.lmc}
	for v, n := range g.switches {
		w.tables = append(w.tables, filled(int(lids.top())+1, wire.NoPort))
		w.switchLID = append(w.switchLID, lids.of(topo.Endpoint{Node: n.Index()}))
		bases := make([]wire.LID, len(g.hosts[v]))
		for i, h := range g.hosts[v] {
			bases[i] = lids.of(h.end)
		}
		w.hostLIDs = append(w.hostLIDs, bases)
	}
	for targets := range slices.Chunk(w.targetOrder(), batchSize) {
		if s != nil {
			s.restrict(w.search, targets)
		}
		w.run(targets)
		for v := range g.size() {
			w.writeBatch(v, targets)
		}
	}
	return w.tables
}

// targetOrder puts hubs first, since detours copy the routes to them.
func (w *tableWriter) targetOrder() []vertex {
	var hubs, others []vertex
	for v := range w.size() {
		if w.slopes != nil && w.slopes.hubs[w.piece[v]] == v {
			hubs = append(hubs, v)
		} else {
			others = append(others, v)
		}
	}
	return append(hubs, others...)
}

// writeBatch writes the entries of switch v for the targets just searched.
func (w *tableWriter) writeBatch(v vertex, targets []vertex) {
	changed := w.changes(v)
	for i, target := range targets {
		if changed.has(i) {
			w.exits = w.appendExits(w.exits[:0], v, i)
		}
		switch {
		case target == v:
			w.writeLocal(v)
		case len(w.exits) > 0:
			w.writeRemote(v, target)
		case w.piece[v] == w.piece[target]:
			w.writeDetour(v, target)
		}
	}
}

func (w *tableWriter) writeLocal(v vertex) {
	table := w.tables[v]
	table[w.switchLID[v]] = 0
	for i, base := range w.hostLIDs[v] {
		for offset := range w.lidsPerHost {
			table[int(base)+offset] = w.hosts[v][i].port
		}
	}
}

func (w *tableWriter) writeRemote(v, target vertex) {
	table, exits, bases := w.tables[v], w.exits, w.hostLIDs[target]
	table[w.switchLID[target]] = exits[0].port // Management traffic is too light to balance.
	if len(bases) == 0 {
		return
	}
	choice := w.choice[:len(bases)]
	w.balancer.spread(v, target, exits, choice)
	for i, base := range bases {
		table[base] = exits[choice[i]].port
	}
	// A port has several LIDs in order to have several paths.
	for offset := 1; offset < w.lidsPerHost; offset++ {
		for i, base := range bases {
			table[int(base)+offset] = exits[(int(choice[i])+offset)%len(exits)].port
		}
	}
}

// writeDetour serves a switch with no up-then-down path to the target, such as
// one root that sends to another. The packet heads for the hub, and turns up
// again at the first switch that has such a path.
func (w *tableWriter) writeDetour(v, target vertex) {
	table := w.tables[v]
	port := table[w.switchLID[w.slopes.hubs[w.piece[v]]]]
	table[w.switchLID[target]] = port
	for _, base := range w.hostLIDs[target] {
		for offset := range w.lidsPerHost {
			table[int(base)+offset] = port
		}
	}
}
