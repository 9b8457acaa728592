package route

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// Engine is a way to choose paths. None ever falls back to another.
type Engine uint8

// The engines. Those that OpenSM has are named as there.
const (
	// MinHop takes shortest paths, and gives the tables that OpenSM does. They may form a credit loop.
	MinHop Engine = iota
	// UpDown takes the shortest paths that go up towards the roots and then down, and gives the tables that OpenSM does.
	UpDown
	// FatTree goes up and down in fat trees alone, balanced so that a shift permutation meets no contention.
	FatTree
	// File takes its routes from [Options.Tables].
	File
	// DragonflyPlus goes up to a spine, over at most one global cable, and down. It spreads the hosts evenly over those cables.
	DragonflyPlus
)

var engineNames = []string{MinHop: "minhop", UpDown: "updn", FatTree: "ftree", File: "file", DragonflyPlus: "dragonfly_plus"}

// DefaultEngine returns the engine for a topology whose user names none. That is OpenSM's default, unless a generator has its own.
func DefaultEngine(t *topo.Topology) Engine {
	if t.IsDragonflyPlus() {
		return DragonflyPlus
	}
	return MinHop
}

// HasRoots reports whether the engine ranks the switches from [Options.Roots].
func (e Engine) HasRoots() bool { return e == UpDown || e == FatTree }

// ParseEngine returns the engine of a name.
func ParseEngine(name string) (Engine, error) {
	if i := slices.Index(engineNames, name); i >= 0 {
		return Engine(i), nil
	}
	return 0, refuse("there is no routing engine %q", name).Remedy("%s", input.Suggest(name, engineNames))
}

func (e Engine) String() string {
	if int(e) < len(engineNames) {
		return engineNames[e]
	}
	return fmt.Sprintf("Engine(%d)", uint8(e))
}

// prepareEngine checks that the engine can route the fabric, and ranks the switches if it needs that.
func (p *Plan) prepareEngine(options Options) error {
	switch engine := options.Engine; {
	case int(engine) >= len(engineNames):
		return refuse("there is no routing engine %v", engine).Remedy("use one of %s", input.List(engineNames))
	case !engine.HasRoots() && len(options.Roots) > 0:
		return refuse("%v has no use for roots", engine).Remedy("leave them out, or route with updn or ftree")
	case engine == MinHop:
		return nil
	case engine == File:
		return p.checkLoadedTables(options.Tables)
	case engine == DragonflyPlus:
		return p.prepareDragonfly()
	}
	g, named := p.graph, len(options.Roots) > 0
	roots, err := g.chooseRoots(options.Roots)
	switch {
	case err != nil:
		return err
	case options.Engine == FatTree:
		levels := g.height
		if named {
			levels = g.distancesFrom(roots)
		}
		p.ranking = p.rankConnected(roots)
		return g.checkFatTree(levels)
	case named: // OpenSM keeps every root that it is given, even if that leaves ports without a route.
		p.ranking = newRanking(g, roots)
	default:
		p.ranking = p.rankConnected(roots)
	}
	p.warnOfMissingRoutes()
	return nil
}

// fillTables makes a forwarding table for each switch.
func (p *Plan) fillTables(options Options) {
	for range p.graph.size() {
		p.tables = append(p.tables, filled(int(p.MaxLID())+1, wire.NoPort))
	}
	switch options.Engine {
	case MinHop, UpDown:
		routeLeastLoaded(newTableWriter(p), options.Previous)
	case FatTree:
		routeFatTree(newTableWriter(p))
	case File:
		p.copyLoadedTables(options.Tables)
	case DragonflyPlus:
		routeDragonfly(newTableWriter(p))
	}
}

// tableWriter holds what an engine needs to fill in the forwarding tables.
type tableWriter struct {
	*search
	tables      [][]wire.PortNum
	switchLID   []wire.LID
	baseLIDs    [][]wire.LID // Laid out like graph.attached.
	lidsPerPort wire.LID
}

// newTableWriter writes the entries that leave no choice: those of each switch for itself, and for the ports attached to it.
func newTableWriter(p *Plan) *tableWriter {
	w := &tableWriter{search: newSearch(p.graph, p.ranking), tables: p.tables, lidsPerPort: 1 << p.lids.lmc}
	for v, n := range w.switches {
		own, bases := p.LID(topo.Endpoint{Node: n.Index()}), make([]wire.LID, len(w.attached[v]))
		w.tables[v][own] = 0
		for i, a := range w.attached[v] {
			bases[i] = p.LID(a.end)
			w.setAll(vertex(v), bases[i], a.port)
		}
		w.switchLID, w.baseLIDs = append(w.switchLID, own), append(w.baseLIDs, bases)
	}
	return w
}

// setAll has a switch send all LIDs of one attached port by the same exit.
func (w *tableWriter) setAll(v vertex, base wire.LID, exit wire.PortNum) {
	for offset := range w.lidsPerPort {
		w.tables[v][base+offset] = exit
	}
}
