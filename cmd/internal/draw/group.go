package draw

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// mostHostsDrawn is how many CAs and routers are drawn singly. Beyond it, those of one switch share a symbol.
const mostHostsDrawn = 64

// newGraph reduces a topology until no level has more than so many vertices: first the hosts of each switch share one,
// and then neighboring switches do.
func newGraph(t *topo.Topology, mostInRow int) *graph {
	leaders := make([]topo.NodeIndex, t.Len())
	for i := range leaders {
		leaders[i] = topo.NodeIndex(i)
	}
	groupHosts(t, leaders, len(t.HCAs())+len(t.OfType(wire.Router)) > min(mostHostsDrawn, mostInRow))
	fine := join(t, leaders)
	fine.findLevels()

	rows := fine.rows()
	if fine.isDirect() {
		rows = [][]*vertex{fine.vertices}
	}
	isCoarser := false
	for _, row := range rows {
		switches := slices.DeleteFunc(slices.Clone(row), func(v *vertex) bool { return !v.isSwitch() })
		room := mostInRow
		if len(rows) > 1 {
			room = max(mostInRow/2, mostInRow-(len(row)-len(switches)))
		}
		for _, group := range groupSwitches(switches, room) {
			for _, v := range group[1:] {
				leaders[v.node.Index()], isCoarser = group[0].node.Index(), true
			}
		}
	}
	if !isCoarser {
		return fine
	}
	groupHosts(t, leaders, true)
	coarse := join(t, leaders)
	for _, v := range coarse.vertices {
		v.level = fine.byNode[v.node.Index()].level
	}
	return coarse
}

// groupHosts gives each aggregation node the leader of its switch, since it is inside that. With all, it also gives
// the hosts of each group of switches the first of them as their leader.
func groupHosts(t *topo.Topology, leaders []topo.NodeIndex, all bool) {
	firstHosts := make(map[topo.NodeIndex]topo.NodeIndex)
	for n := range t.Nodes() {
		switch index, ok := switchOf(t, n); {
		case ok && n.IsAggregation():
			leaders[n.Index()] = leaders[index]
		case ok && all:
			if _, known := firstHosts[leaders[index]]; !known {
				firstHosts[leaders[index]] = n.Index()
			}
			leaders[n.Index()] = firstHosts[leaders[index]]
		}
	}
}

// groupSwitches cuts a row into no more than so many groups, as small as can be. Where there is room, no group spans two pods.
func groupSwitches(row []*vertex, most int) [][]*vertex {
	pods := podsOf(row)
	if len(pods) > most {
		pods = [][]*vertex{row}
	}
	for size := 1; ; size++ {
		var groups [][]*vertex
		for _, pod := range pods {
			parts := (len(pod) + size - 1) / size
			groups = slices.AppendSeq(groups, slices.Chunk(pod, (len(pod)+parts-1)/parts))
		}
		if len(groups) <= most {
			return groups
		}
	}
}

// podsOf puts together the leaves that have the same switches above them, and other switches that have the same below.
func podsOf(row []*vertex) (pods [][]*vertex) {
	places := make(map[string]int)
	for _, v := range row {
		var shared []topo.NodeIndex
		for _, other := range v.neighbors {
			if other.isSwitch() && (v.level == 1 || other.level < v.level) {
				shared = append(shared, other.node.Index())
			}
		}
		slices.Sort(shared)
		key := fmt.Sprint(shared)
		if _, known := places[key]; !known {
			places[key], pods = len(pods), append(pods, nil)
		}
		pods[places[key]] = append(pods[places[key]], v)
	}
	return pods
}
