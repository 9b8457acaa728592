package route

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// chooseRoots returns the named roots, with default ones for each piece in
// which none is named.
func (g *graph) chooseRoots(named []wire.GUID) ([]vertex, error) {
	var roots []vertex
	rooted := make([]bool, len(g.pieces))
	for _, guid := range named {
		v, ok := g.vertices[guid]
		if !ok {
			return nil, refuse("the root %v is not a switch of this fabric", guid).Remedy("name only switches as roots")
		}
		roots = append(roots, v)
		rooted[g.piece[v]] = true
	}
	for i, piece := range g.pieces {
		if !rooted[i] {
			roots = append(roots, g.defaultRoots(piece)...)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots), nil
}

// defaultRoots returns the switches farthest from any host, or the one of
// lowest GUID if all tie.
func (g *graph) defaultRoots(piece []vertex) []vertex {
	var top int32
	for _, v := range piece {
		top = max(top, g.height[v])
	}
	if top == 0 {
		return piece[:1]
	}
	return slices.DeleteFunc(slices.Clone(piece), func(v vertex) bool { return g.height[v] < top })
}

// usableRoots picks the hubs, and returns the roots that are worth keeping: in
// each piece those above the hub, or above a leaf that some other cannot reach.
func (s *slopes) usableRoots() []vertex {
	above := s.rootsAbove()
	var usable big.Int
	for _, piece := range s.pieces {
		hub := slices.MaxFunc(piece, func(a, b vertex) int { return countBits(&above[a]) - countBits(&above[b]) })
		s.hubs = append(s.hubs, hub)
		if stranded, ok := s.strandedLeaf(piece, above); ok {
			usable.Or(&usable, &above[stranded])
		} else {
			usable.Or(&usable, &above[hub])
		}
	}
	var kept []vertex
	for i, root := range s.roots {
		if usable.Bit(i) == 1 {
			kept = append(kept, root)
		}
	}
	return kept
}

// rootsAbove returns for each switch the roots that it can climb to, as a bit
// for each index of s.roots.
func (s *slopes) rootsAbove() []big.Int {
	above := make([]big.Int, len(s.switches))
	for i, root := range s.roots {
		above[root].SetBit(&above[root], i, 1)
	}
	for _, v := range s.order {
		for _, a := range s.arcsOf(v) {
			if s.climbs(v, a.to) {
				above[v].Or(&above[v], &above[a.to])
			}
		}
	}
	return above
}

// strandedLeaf looks for two leaves with no root in common, and returns the one
// that has more roots.
func (s *slopes) strandedLeaf(piece []vertex, above []big.Int) (vertex, bool) {
	var distinct []vertex // Leaves seen so far, one for each set of roots.
	var common big.Int
	for _, v := range piece {
		if !s.isLeaf(v) || slices.ContainsFunc(distinct, func(u vertex) bool { return above[u].Cmp(&above[v]) == 0 }) {
			continue
		}
		for _, u := range distinct {
			if common.And(&above[u], &above[v]).Sign() != 0 {
				continue
			}
			if countBits(&above[v]) > countBits(&above[u]) {
				return v, true
			}
			return u, true
		}
		distinct = append(distinct, v)
	}
	return 0, false
}

func countBits(set *big.Int) int {
	n := 0
	for _, word := range set.Bits() {
		n += bits.OnesCount(uint(word))
	}
	return n
}
