package route

import "slices"

// batchSize is how many target switches one search serves.
const batchSize = 64

// A targetSet has one bit for each target of a batch. Searching for 64 targets
// at once, with word operations, is what makes a full subnet quick to route.
type targetSet uint64

const allTargets = ^targetSet(0)

func (s targetSet) has(target int) bool { return s>>target&1 != 0 }

// search finds the exits by which each switch may send towards each other one.
type search struct {
	*graph
	ranking   *ranking           // Limits the paths to those that go up and then down. It is nil if any path is permitted.
	exitOrder func(a, b arc) int // If it is nil, exits come in order of port.
	permitted []targetSet        // By arc: the targets whose packets may take it.
	leadsTo   []targetSet        // By arc: the targets to which it begins a shortest permitted path.

	reached, frontier, next []targetSet   // By switch.
	upDown                  *upDownSearch // For a fabric that is not layered.
}

func newSearch(g *graph, r *ranking) *search {
	return &search{
		graph:     g,
		ranking:   r,
		permitted: filled(len(g.arcs), allTargets),
		leadsTo:   make([]targetSet, len(g.arcs)),
		reached:   make([]targetSet, len(g.switches)),
		frontier:  make([]targetSet, len(g.switches)),
		next:      make([]targetSet, len(g.switches)),
	}
}

// eachRoute calls visit for every pair of a switch and a target in the same component, with the exits of the switch that begin a
// shortest permitted path. There may be none. Visit must not change or keep them. Each switch meets the targets in the order given.
func (s *search) eachRoute(targets []vertex, visit func(v, target vertex, exits []arc)) {
	var exits []arc
	for batch := range slices.Chunk(targets, batchSize) {
		s.run(batch)
		for v := range s.size() {
			changed := s.changes(v)
			for i, target := range batch {
				if changed.has(i) {
					if exits = s.appendExits(exits[:0], v, i); s.exitOrder != nil {
						slices.SortFunc(exits, s.exitOrder)
					}
				}
				if v != target && s.component[v] == s.component[target] {
					visit(v, target, exits)
				}
			}
		}
	}
}

// run fills in leadsTo for at most batchSize targets.
func (s *search) run(targets []vertex) {
	clear(s.leadsTo)
	switch {
	case s.ranking == nil:
		s.breadthFirst(targets)
	case s.ranking.layered:
		s.ranking.permit(s.permitted, targets)
		s.breadthFirst(targets)
	default:
		if s.upDown == nil {
			s.upDown = newUpDownSearch(s.ranking)
		}
		for i, target := range targets {
			s.upDown.run(target, 1<<i, s.leadsTo)
		}
	}
}

// breadthFirst searches backwards from all targets at once, along the permitted arcs.
func (s *search) breadthFirst(targets []vertex) {
	clear(s.reached)
	for i, v := range targets {
		s.next[v] = 1 << i
	}
	for level := targets; len(level) > 0; level = s.expand(level) {
		for _, v := range level {
			s.reached[v] |= s.next[v]
			s.frontier[v], s.next[v] = s.next[v], 0
		}
	}
}

// expand returns the switches that are one cable farther from some target.
func (s *search) expand(level []vertex) []vertex {
	var farther []vertex
	for _, v := range level {
		for _, a := range s.arcsOf(v) {
			fresh := s.frontier[v] &^ s.reached[a.to]
			if fresh == 0 {
				continue
			}
			if fresh &= s.permitted[a.reverse]; fresh == 0 {
				continue
			}
			if s.next[a.to] == 0 {
				farther = append(farther, a.to)
			}
			s.next[a.to] |= fresh
			s.leadsTo[a.reverse] |= fresh
		}
	}
	return farther
}

// changes returns the targets for which the exits of v differ from those for
// the target before. In a regular fabric that is few of them.
func (s *search) changes(v vertex) targetSet {
	changed := targetSet(1)
	for _, set := range s.leadsTo[s.firstArc[v]:s.firstArc[v+1]] {
		changed |= set ^ set<<1
	}
	return changed
}

// appendExits appends the arcs of v that lead to the target.
func (s *search) appendExits(exits []arc, v vertex, target int) []arc {
	for i := s.firstArc[v]; i < s.firstArc[v+1]; i++ {
		if s.leadsTo[i].has(target) {
			exits = append(exits, s.arcs[i])
		}
	}
	return exits
}
