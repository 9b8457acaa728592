package route

import "math"

// leastLoaded sends each host by the exit that serves the fewest hosts so far.
type leastLoaded struct {
	*graph
	load    [][]int32 // By switch and port.
	ordinal []int32   // Of a leaf among the leaves.
}

func newLeastLoaded(g *graph) *leastLoaded {
	b := &leastLoaded{graph: g}
	var leaves int32
	for v, n := range g.switches {
		b.load = append(b.load, make([]int32, n.NumPorts()+1))
		b.ordinal = append(b.ordinal, leaves)
		if g.isLeaf(vertex(v)) {
			leaves++
		}
	}
	return b
}

func (b *leastLoaded) spread(v, leaf vertex, exits []arc, choice []uint8) {
	load := b.load[v]
	if len(exits) == 1 {
		load[exits[0].port] += int32(len(choice))
		clear(choice)
		return
	}
	least := int32(math.MaxInt32)
	for _, exit := range exits {
		least = min(least, load[exit.port])
	}
	// If every level broke ties alike, the hosts that one level sends to a switch
	// would all leave it by the same port, and most of a tree's top would idle.
	start := int(b.ordinal[leaf]) * int(b.height[v]) % len(exits)
	for placed, i := 0, start; placed < len(choice); {
		if port := exits[i].port; load[port] == least {
			load[port]++
			choice[placed] = uint8(i)
			placed++
		}
		if i++; i == len(exits) {
			i = 0
		}
		if i == start {
			least++
		}
	}
}
