package route

import (
	"cmp"
	"slices"
)

// slopes gives each cable an upper end: the one nearer to a root, or else the
// one of lower GUID. Paths that never climb after descending cannot form a
// credit loop (Schroeder et al., "Autonet", 1991).
type slopes struct {
	*graph
	roots []vertex // In rising order.
	rank  []int32  // Cables to the nearest root.
	order []vertex // Every switch, each before all that lie below it.

	// hubs has, for each piece, a switch that lies below all its roots, and so has
	// a permitted path to and from every other.
	hubs []vertex
}

// newSlopes ranks the switches from the roots. It gives up as many roots as it
// must for every pair of leaves to have a permitted path, and each piece a hub.
// One root for each piece always does.
func newSlopes(g *graph, roots []vertex) *slopes {
	for {
		s := rankFrom(g, roots)
		kept := s.usableRoots()
		if len(kept) == len(roots) {
			return s
		}
		roots = kept
	}
}

func rankFrom(g *graph, roots []vertex) *slopes {
	s := &slopes{graph: g, roots: roots, rank: g.distancesFrom(roots)}
	for v := range g.size() {
		s.order = append(s.order, v)
	}
	slices.SortFunc(s.order, s.compare)
	return s
}

func (s *slopes) compare(a, b vertex) int {
	return cmp.Or(cmp.Compare(s.rank[a], s.rank[b]), cmp.Compare(a, b))
}

// climbs reports whether the way from a switch to its neighbour is upwards.
func (s *slopes) climbs(from, to vertex) bool {
	return s.rank[to] < s.rank[from] || s.rank[to] == s.rank[from] && to < from
}

// restrict permits the search only paths that climb and then descend. A table
// cannot tell where a packet came from, so a switch that can reach a target by
// descending alone must do so, even if climbing would be shorter.
func (s *slopes) restrict(search *search, targets []vertex) {
	below := make([]targetSet, len(s.switches))
	for i, v := range targets {
		below[v] = 1 << i
	}
	for _, v := range slices.Backward(s.order) {
		arcs, permitted := s.arcsOf(v), search.permitted[s.firstArc[v]:]
		for i, a := range arcs {
			if !s.climbs(v, a.to) {
				permitted[i] = below[a.to]
				below[v] |= below[a.to]
			}
		}
		for i, a := range arcs {
			if s.climbs(v, a.to) {
				permitted[i] = ^below[v]
			}
		}
	}
}
