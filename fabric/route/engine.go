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

// prepare checks that an engine can route the fabric, and returns how it chooses among paths and which it permits.
func (p *Plan) prepare(engine Engine, named []wire.GUID) (balancer, *slopes, error) {
	g := p.graph
	switch {
	case engine > FatTree:
		return nil, nil, refuse("there is no routing engine %v", engine).Remedy("use one of %s", input.List(engineNames))
	case engine == MinHop && len(named) > 0:
		return nil, nil, refuse("minhop has no use for roots").Remedy("leave them out, or route with updn or ftree")
	case engine == MinHop:
		return newLeastLoaded(g), nil, nil
	}
	roots, err := g.chooseRoots(named)
	if err != nil {
		return nil, nil, err
	}
	s := newSlopes(g, roots)
	p.noteRoots(roots, s.roots)
	if engine == UpDown {
		return newLeastLoaded(g), s, nil
	}
	levels := g.height
	if len(named) > 0 {
		levels = g.distancesFrom(roots)
	}
	if err := g.checkLevels(levels); err != nil {
		return nil, nil, err
	}
	return newModulo(s), s, nil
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
