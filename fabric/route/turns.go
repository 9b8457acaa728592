package route

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// A portSet has a bit for each port of one switch.
type portSet [256 / 64]uint64

var everyPort = portSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

func (s *portSet) add(port wire.PortNum)      { s[port/64] |= 1 << (port % 64) }
func (s *portSet) has(port wire.PortNum) bool { return s[port/64]>>(port%64)&1 != 0 }

func (s *portSet) include(other *portSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (s *portSet) restrict(to *portSet) {
	for i := range s {
		s[i] &= to[i]
	}
}

func (s *portSet) covers(other *portSet) bool {
	common := *s
	common.restrict(other)
	return common == *other
}

func (s *portSet) list() (ports []wire.PortNum) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			ports = append(ports, wire.PortNum(64*i+bits.TrailingZeros64(word)))
		}
	}
	return ports
}

// eachAfter calls visit for the arcs that packets take straight after one.
func (d *dependencies) eachAfter(i int32, visit func(next int32)) {
	v := d.arcs[i].to
	for next := d.firstArc[v]; next < d.firstArc[v+1]; next++ {
		if d.has(i, next) {
			visit(next)
		}
	}
}

// withoutNewLoops returns a part of the dependencies that includes the kept ones, and has no cycle unless those have one.
//
// It puts the arcs in a row, each after those that lead to it, and returns the dependencies that point forwards. When a cycle
// leaves no arc that can come next, it takes the one that loses the fewest dependencies, and none of the kept ones if it can.
func (d *dependencies) withoutNewLoops(kept *dependencies) *dependencies {
	// These count, for each arc, the arcs that lead to it and are not yet in the row.
	ahead, keptAhead := make([]int, len(d.arcs)), make([]int, len(d.arcs))
	var waiting []int32
	for i := range int32(len(d.arcs)) {
		d.eachAfter(i, func(next int32) { ahead[next]++ })
		kept.eachAfter(i, func(next int32) { keptAhead[next]++ })
		waiting = append(waiting, i)
	}
	result, placed := &dependencies{d.graph, slices.Clone(kept.onward)}, make([]bool, len(d.arcs))
	var place func(i int32)
	place = func(i int32) {
		placed[i] = true
		kept.eachAfter(i, func(next int32) { keptAhead[next]-- })
		d.eachAfter(i, func(next int32) {
			if placed[next] {
				return
			}
			result.add(i, d.arcs[next].port)
			if ahead[next]--; ahead[next] == 0 {
				place(next)
			}
		})
	}
	for _, i := range waiting {
		if ahead[i] == 0 && !placed[i] {
			place(i)
		}
	}
	for {
		if waiting = slices.DeleteFunc(waiting, func(i int32) bool { return placed[i] }); len(waiting) == 0 {
			return result
		}
		place(slices.MinFunc(waiting, func(a, b int32) int { return cmp.Or(keptAhead[a]-keptAhead[b], ahead[a]-ahead[b]) }))
	}
}
