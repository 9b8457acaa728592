package route

// batchSize is how many target switches one search serves.
const batchSize = 64

// A targetSet has one bit for each target of a batch. Searching for 64 targets
// at once, with word operations, is what makes a full subnet quick to route.
type targetSet uint64

const allTargets = ^targetSet(0)

func (s targetSet) has(target int) bool { return s>>target&1 != 0 }

// search finds the arcs that begin a shortest permitted path to each target.
type search struct {
	*graph
	permitted []targetSet // By arc: the targets whose packets may take it. Set before run.
	leadsTo   []targetSet // By arc: the result.

	reached, frontier, next []targetSet // By switch.
}

// newSearch returns a search in which every arc is permitted.
func newSearch(g *graph) *search {
	return &search{
		graph:     g,
		permitted: filled(len(g.arcs), allTargets),
		leadsTo:   make([]targetSet, len(g.arcs)),
		reached:   make([]targetSet, len(g.switches)),
		frontier:  make([]targetSet, len(g.switches)),
		next:      make([]targetSet, len(g.switches)),
	}
}

// run searches breadth first, backwards from at most batchSize targets.
func (s *search) run(targets []vertex) {
	clear(s.leadsTo)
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
