package route

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// checkFatTree returns an error if a cable joins two switches of one level, in a component that has hosts.
func (g *graph) checkFatTree(level []int32) error {
	for _, component := range g.components {
		if !slices.ContainsFunc(component, g.isLeaf) {
			continue
		}
		for _, v := range component {
			if peer, found := g.peerOnSameLevel(v, level); found {
				return refuse("ftree needs a fat tree, but %v is cabled to %v on its own level", g.switches[v], g.switches[peer]).
					Remedy("route with updn; or, if hosts are on upper levels too, name the top switches as roots")
			}
		}
	}
	return nil
}

// fatTree numbers the hosts along the bottom of a fat tree, and lets each level
// choose its exit by one digit of that number. In a full tree no two flows of a
// shift permutation then share a cable (Zahavi's D-mod-K, 2010). Counting only
// the exits that remain keeps it working when cables are cut.
type fatTree struct {
	*tableWriter
	firstHost []int // By leaf: the number of its first host.
	radix     []int // By switch: the place value of its digit.
}

func routeFatTree(w *tableWriter) {
	t := &fatTree{tableWriter: w, firstHost: make([]int, w.size()), radix: make([]int, w.size())}
	t.exitOrder = alternatingPeers
	t.numberHosts()
	t.findRadixes()
	// The hubs go first, since detours copy the routes to them.
	others := w.where(func(v vertex) bool { return v != t.hubOf(v) })
	w.eachRoute(slices.Concat(w.ranking.hubs, others), t.route)
}

func (t *fatTree) hubOf(v vertex) vertex { return t.ranking.hubs[t.component[v]] }

// alternatingPeers orders the arcs of a switch so that neighbouring ones lead to different switches.
func alternatingPeers(a, b arc) int {
	return cmp.Or(cmp.Compare(a.parallel, b.parallel), cmp.Compare(a.to, b.to))
}

// numberHosts walks down from the roots, depth first, so that the hosts of any
// subtree get consecutive numbers.
func (t *fatTree) numberHosts() {
	visited := make([]bool, t.size())
	next := 0
	var visit func(v vertex)
	visit = func(v vertex) {
		if visited[v] {
			return
		}
		visited[v] = true
		t.firstHost[v] = next
		next += t.hostCount[v]
		for _, a := range slices.SortedFunc(slices.Values(t.arcsOf(v)), alternatingPeers) {
			if !t.ranking.goesUp(v, a.to) {
				visit(a.to)
			}
		}
	}
	for _, root := range t.ranking.roots {
		visit(root)
	}
}

// findRadixes works upwards from the leaves. The place value of a switch is that of the level below, times the parents that
// a switch has there.
func (t *fatTree) findRadixes() {
	for _, v := range slices.Backward(t.ranking.order) {
		hostsBelow := t.isLeaf(v) || t.radix[v] > 0
		t.radix[v] = max(t.radix[v], 1)
		if !hostsBelow {
			continue
		}
		parents := slices.DeleteFunc(slices.Clone(t.arcsOf(v)), func(a arc) bool { return a.parallel > 0 || !t.ranking.goesUp(v, a.to) })
		// No host has a number beyond the LIDs, and a deep tree would overflow.
		radix := min(t.radix[v]*len(parents), int(wire.MaxUnicastLID))
		for _, parent := range parents {
			t.radix[parent.to] = max(t.radix[parent.to], radix)
		}
	}
}

// route writes the entries of switch v for the target, and for the ports attached to it.
func (t *fatTree) route(v, target vertex, exits []arc) {
	if len(exits) == 0 {
		t.routeByHub(v, target)
		return
	}
	table, bases, attached := t.tables[v], t.baseLIDs[target], t.attached[target]
	table[t.switchLID[target]] = exits[0].port // Management traffic is too light to balance.
	if len(bases) == 0 {
		return
	}
	// The digit is counted up rather than divided out, because this runs for every entry of every table.
	radix, first, lidsPerPort := t.radix[v], t.firstHost[target], t.lidsPerPort
	digit, rest := first/radix%len(exits), first%radix
	for i, base := range bases {
		table[base] = exits[digit].port
		for offset := wire.LID(1); offset < lidsPerPort; offset++ { // A port has several LIDs in order to have several paths.
			table[base+offset] = exits[(digit+int(offset))%len(exits)].port
		}
		if !attached[i].isHost {
			continue
		}
		if rest++; rest == radix {
			if rest, digit = 0, digit+1; digit == len(exits) {
				digit = 0
			}
		}
	}
}

// routeByHub serves a switch with no path up and then down to the target, such as one root that sends to another.
// The packet heads for the hub, and turns up again at the first switch that has such a path.
func (t *fatTree) routeByHub(v, target vertex) {
	exit := t.tables[v][t.switchLID[t.hubOf(v)]]
	t.tables[v][t.switchLID[target]] = exit
	for _, base := range t.baseLIDs[target] {
		t.setAll(v, base, exit)
	}
}
