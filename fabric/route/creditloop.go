package route

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// dependencies is the graph of Dally and Seitz (1987): an arc depends on those that packets take straight after it.
type dependencies struct {
	*graph
	onward []portSet // By arc: the ports of the switch that it leads to.
}

func newDependencies(g *graph) *dependencies {
	return &dependencies{graph: g, onward: make([]portSet, len(g.arcs))}
}

func (d *dependencies) add(from int32, port wire.PortNum) { d.onward[from].add(port) }

func (d *dependencies) has(from, to int32) bool { return d.onward[from].has(d.arcs[to].port) }

// cycle returns the arcs of a cycle, if there is one.
func (d *dependencies) cycle() []int32 {
	const fresh, onPath, done = 0, 1, 2
	state := make([]uint8, len(d.arcs))
	var visit func(i int32) int32
	visit = func(i int32) (inCycle int32) {
		state[i] = onPath
		v := d.arcs[i].to
		for next := d.firstArc[v]; next < d.firstArc[v+1]; next++ {
			if !d.has(i, next) || state[next] == done {
				continue
			}
			if state[next] == onPath {
				return next
			}
			if inCycle = visit(next); inCycle != noArc {
				return inCycle
			}
		}
		state[i] = done
		return noArc
	}
	for i := range int32(len(d.arcs)) {
		if state[i] != fresh {
			continue
		}
		if inCycle := visit(i); inCycle != noArc {
			return d.shortestCycle(inCycle)
		}
	}
	return nil
}

// shortestCycle searches breadth first from an arc that lies on a cycle, since the cycle that a depth-first search
// closes may wind through most of the fabric.
func (d *dependencies) shortestCycle(start int32) []int32 {
	before := filled[int32](len(d.arcs), noArc)
	for queue := []int32{start}; before[start] == noArc; queue = queue[1:] {
		v := d.arcs[queue[0]].to
		for next := d.firstArc[v]; next < d.firstArc[v+1]; next++ {
			if before[next] == noArc && d.has(queue[0], next) {
				before[next], queue = queue[0], append(queue, next)
			}
		}
	}
	var cycle []int32
	for i := before[start]; i != start; i = before[i] {
		cycle = append(cycle, i)
	}
	cycle = append(cycle, start)
	slices.Reverse(cycle)
	return cycle
}
