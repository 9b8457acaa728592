package route

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// checkLevels returns an error if a cable joins two switches of one level, in a piece that has hosts.
func (g *graph) checkLevels(level []int32) error {
	for _, piece := range g.pieces {
		if !slices.ContainsFunc(piece, g.isLeaf) {
			continue
		}
		for _, v := range piece {
			for _, a := range g.arcsOf(v) {
				if level[v] == level[a.to] {
					return refuse("ftree needs a fat tree, but %v is cabled to %v on its own level", g.switches[v], g.switches[a.to]).
						Remedy("route with updn; or, if hosts are on upper levels too, name the top switches as roots")
				}
			}
		}
	}
	return nil
}

// modulo numbers the hosts along the bottom of a fat tree, and lets each level
// choose its exit by one digit of that number. In a full tree no two flows of a
// shift permutation then share a cable (Zahavi's D-mod-K, 2010). Counting only
// the exits that remain keeps it working when cables are cut.
type modulo struct {
	firstHost []int // By leaf: the number of its first host.
	radix     []int // By switch: the place value of its digit.
}

func newModulo(s *slopes) *modulo {
	m := &modulo{firstHost: make([]int, len(s.switches)), radix: make([]int, len(s.switches))}
	m.numberHosts(s)
	for _, v := range slices.Backward(s.order) {
		hostsBelow := s.isLeaf(v) || m.radix[v] > 0
		m.radix[v] = max(m.radix[v], 1)
		if !hostsBelow {
			continue
		}
		parents := slices.DeleteFunc(slices.Clone(s.arcsOf(v)), func(a arc) bool { return a.strand > 0 || !s.climbs(v, a.to) })
		// No host has a number beyond the LIDs, and a deep tree would overflow.
		radix := min(m.radix[v]*len(parents), int(wire.MaxUnicastLID))
		for _, parent := range parents {
			m.radix[parent.to] = max(m.radix[parent.to], radix)
		}
	}
	return m
}

// numberHosts walks down from the roots, depth first, so that the hosts of any
// subtree get consecutive numbers.
func (m *modulo) numberHosts(s *slopes) {
	visited := make([]bool, len(s.switches))
	next := 0
	var visit func(v vertex)
	visit = func(v vertex) {
		if visited[v] {
			return
		}
		visited[v] = true
		m.firstHost[v] = next
		next += len(s.hosts[v])
		for _, a := range s.arcsOf(v) {
			if !s.climbs(v, a.to) {
				visit(a.to)
			}
		}
	}
	for _, root := range s.roots {
		visit(root)
	}
}

func (m *modulo) spread(v, leaf vertex, exits []arc, choice []uint8) {
	if len(exits) == 1 {
		clear(choice)
		return
	}
	// Count rather than divide: this runs for every entry of every table.
	radix, first := m.radix[v], m.firstHost[leaf]
	digit, rest := first/radix%len(exits), first%radix
	for i := range choice {
		choice[i] = uint8(digit)
		if rest++; rest < radix {
			continue
		}
		rest = 0
		if digit++; digit == len(exits) {
			digit = 0
		}
	}
}
