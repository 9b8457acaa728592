package route

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// Engine is a way to choose paths. None ever falls back to another.
type Engine uint8

// The engines, named as in OpenSM.
const (
	// MinHop takes shortest paths and balances them. They may form a credit loop.
	MinHop Engine = iota
	// UpDown takes the shortest paths that climb towards the roots and then descend.
	UpDown
	// FatTree is UpDown for fat trees alone, balanced so that a shift permutation meets no contention.
	FatTree
)

var engineNames = []string{MinHop: "minhop", UpDown: "updn", FatTree: "ftree"}

// ParseEngine returns the engine that OpenSM calls name.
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

// route fills in the plan's forwarding tables.
func (p *Plan) route(engine Engine, named []wire.GUID) error {
	g := p.graph
	if engine == MinHop {
		if len(named) > 0 {
			return refuse("minhop has no use for roots").Remedy("leave them out, or route with updn or ftree")
		}
		p.tables = forwardingTables(g, p.lids, newLeastLoaded(g), nil)
		return nil
	}
	roots, err := g.chooseRoots(named)
	if err != nil {
		return err
	}
	s := newSlopes(g, roots)
	p.noteRoots(roots, s.roots)
	switch engine {
	case UpDown:
		p.tables = forwardingTables(g, p.lids, newLeastLoaded(g), s)
	case FatTree:
		levels := g.height
		if len(named) > 0 {
			levels = g.distancesFrom(roots)
		}
		if err := g.checkLevels(levels); err != nil {
			return err
		}
		p.tables = forwardingTables(g, p.lids, newModulo(s), s)
	default:
		return refuse("there is no routing engine %v", engine).Remedy("use one of %s", input.List(engineNames))
	}
	return nil
}

// noteRoots records the roots in use, and warns of those that were given up.
func (p *Plan) noteRoots(wanted, kept []vertex) {
	var dropped []string
	for _, v := range wanted {
		if _, ok := slices.BinarySearch(kept, v); ok {
			p.roots = append(p.roots, p.graph.switches[v])
		} else {
			dropped = append(dropped, p.graph.switches[v].String())
		}
	}
	if len(dropped) > 0 {
		p.warnings = append(p.warnings, refuse("only %d of %d roots are used, since with all of them some ports would have no route; left out: %s",
			len(kept), len(wanted), input.List(dropped)).Remedy("check their cables, or name other roots"))
	}
}
