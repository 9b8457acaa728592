package route

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// A Dragonfly+ has leaves, which hold the hosts, and spines, whose global cables join the groups. A minimal path goes up to a
// spine, over at most one global cable, and down. Such paths use the three kinds of cable in one order, so they form no credit loop.
//
// When failures leave two leaves without a minimal path, packets head for one leaf of the fabric, the hub, and turn at the first
// switch that has such a path. Only the hub and its spines then turn a packet, and never back to themselves, so there is still no loop.

// checkDragonfly refuses a fabric for which that argument does not hold.
func (g *graph) checkDragonfly() error {
	leafOfSpine := filled[vertex](len(g.switches), unreached)
	for _, leaf := range g.where(g.isLeaf) {
		for _, up := range g.arcsOf(leaf) {
			leafOfSpine[up.to] = leaf
		}
		for _, up := range g.arcsOf(leaf) {
			if g.isLeaf(up.to) && up.to != leaf {
				return refuse("dragonfly_plus needs hosts only on leaves, but %v is cabled to %v, and both have hosts", g.switches[leaf], g.switches[up.to]).
					Remedy("route with updn")
			}
			for _, across := range g.arcsOf(up.to) {
				if !g.isLeaf(up.to) && !g.isLeaf(across.to) && across.to != up.to && leafOfSpine[across.to] == leaf {
					return refuse("dragonfly_plus needs groups that are trees, but the spines %v and %v of one group are cabled",
						g.switches[up.to], g.switches[across.to]).Remedy("route with updn")
				}
			}
		}
	}
	return nil
}

// distancesByMinimalPaths counts the cables of the minimal path from each switch to a leaf. Switches without one are unreached.
func (g *graph) distancesByMinimalPaths(target vertex) []int32 {
	distance := filled[int32](len(g.switches), unreached)
	distance[target] = 0
	const farthestSpine = 2
	for queue := []vertex{target}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		for _, a := range g.arcsOf(v) {
			isLeaf := g.isLeaf(a.to)
			if distance[a.to] != unreached || !isLeaf && distance[v] == farthestSpine {
				continue
			}
			if distance[a.to] = distance[v] + 1; !isLeaf {
				queue = append(queue, a.to)
			}
		}
	}
	return distance
}

// findHub returns the first leaf of a component that has a minimal path to every other. A component without leaves needs none.
func (g *graph) findHub(component []vertex) (hub vertex, found bool) {
	leaves := slices.DeleteFunc(slices.Clone(component), func(v vertex) bool { return !g.isLeaf(v) })
	for _, candidate := range leaves {
		distance := g.distancesByMinimalPaths(candidate)
		if !slices.ContainsFunc(leaves, func(v vertex) bool { return distance[v] == unreached }) {
			return candidate, true
		}
	}
	return component[0], len(leaves) == 0
}

func (p *Plan) prepareDragonfly() error {
	if err := p.graph.checkDragonfly(); err != nil {
		return err
	}
	for _, component := range p.graph.components {
		if _, found := p.graph.findHub(component); !found {
			p.warn(refuse("no leaf has a path of at most one global cable to every other, so dragonfly_plus cannot rule out a credit loop").
				Remedy("check that every two groups are cabled, and look for a loop with ibfab topo check"))
		}
	}
	return nil
}

// dragonfly fills in the tables, for one target switch at a time.
type dragonfly struct {
	*tableWriter
	firstHost []int     // By leaf: the number of its first host.
	toHub     [][]int32 // By component: the distances to its hub, or nil if it has none.
}

func routeDragonfly(w *tableWriter) {
	d := &dragonfly{tableWriter: w, firstHost: make([]int, w.size()), toHub: make([][]int32, len(w.components))}
	d.numberHosts()
	for i, component := range w.components {
		if hub, found := w.findHub(component); found && w.isLeaf(hub) {
			d.toHub[i] = w.distancesByMinimalPaths(hub)
		}
	}
	for target := range w.size() {
		d.route(target, d.exitsTowards(target))
	}
}

// numberHosts gives consecutive numbers to the hosts of a group, whose leaves have the same spines.
func (d *dragonfly) numberHosts() {
	lowestSpine := func(leaf vertex) vertex {
		lowest := d.size()
		for _, a := range d.arcsOf(leaf) {
			lowest = min(lowest, a.to)
		}
		return lowest
	}
	leaves, next := d.where(d.isLeaf), 0
	slices.SortStableFunc(leaves, func(a, b vertex) int { return cmp.Compare(lowestSpine(a), lowestSpine(b)) })
	for _, leaf := range leaves {
		d.firstHost[leaf] = next
		next += d.hostCount[leaf]
	}
}

// exitsTowards returns the exits that each switch may use. Those of the target, and of other components, are empty.
func (d *dragonfly) exitsTowards(target vertex) [][]arc {
	exits, routed := make([][]arc, d.size()), []vertex{target}
	// follow gives each switch that has no exit yet those that lower its distance. A minimal path passes through no leaf.
	follow := func(distance []int32, turnsAtLeaves bool) {
		for v := range d.size() {
			if exits[v] != nil || v == target || distance[v] <= 0 {
				continue
			}
			for _, a := range d.arcsOf(v) {
				if distance[a.to] == distance[v]-1 && (turnsAtLeaves || distance[v] == 1 || !d.isLeaf(a.to)) {
					exits[v] = append(exits[v], a)
				}
			}
			slices.SortFunc(exits[v], alternatingPeers)
			routed = append(routed, v)
		}
	}
	if d.isLeaf(target) {
		direct := d.distancesByMinimalPaths(target)
		follow(direct, false)
		cutOff := func(v vertex) bool { return d.isLeaf(v) && direct[v] == unreached }
		if toHub := d.toHub[d.component[target]]; toHub != nil && slices.ContainsFunc(d.components[d.component[target]], cutOff) {
			follow(toHub, false)
		}
	}
	// What is left is management traffic to and from spines, which takes the shortest way to a switch that has a route.
	follow(d.distancesFrom(routed), true)
	return exits
}

// route writes the entries for a switch and the ports attached to it.
func (d *dragonfly) route(target vertex, exits [][]arc) {
	spines := countPeers(d.arcsOf(target))
	for v, own := range exits {
		if len(own) == 0 {
			continue
		}
		d.tables[v][d.switchLID[target]] = own[0].port
		// The hosts that one spine serves have numbers that are equal modulo the spines, so the next digit chooses among its cables down.
		radix := 1
		if own[0].to == target {
			radix = spines
		}
		d.eachLID(target, func(lid wire.LID, number int) { d.tables[v][lid] = own[number/radix%len(own)].port })
	}
	if !d.isLeaf(target) {
		return
	}
	for _, leaf := range d.where(d.isLeaf) {
		if len(exits[leaf]) > 0 {
			d.spread(leaf, target, exits)
		}
	}
}

// spread deals the target's LIDs out over the global cables that a leaf can use, or over its spines if it needs no global cable.
// It sets the spines' entries along with the leaf's, since choices made apart would leave some cables idle.
func (d *dragonfly) spread(leaf, target vertex, exits [][]arc) {
	type path struct {
		spine  vertex
		global wire.PortNum // 0 if the spine sends the packet down.
	}
	uplinks := map[vertex][]wire.PortNum{}
	var spines []vertex
	for _, up := range exits[leaf] {
		if uplinks[up.to] == nil {
			spines = append(spines, up.to)
		}
		uplinks[up.to] = append(uplinks[up.to], up.port)
	}
	var paths []path
	for round, before := 0, -1; len(paths) > before; round++ {
		before = len(paths)
		for _, spine := range spines {
			switch onward := exits[spine]; {
			case round >= len(onward):
			case !d.isLeaf(onward[round].to):
				paths = append(paths, path{spine, onward[round].port})
			case round == 0:
				paths = append(paths, path{spine: spine})
			}
		}
	}
	d.eachLID(target, func(lid wire.LID, number int) {
		chosen := paths[number%len(paths)]
		parallel := uplinks[chosen.spine]
		d.tables[leaf][lid] = parallel[number/len(spines)%len(parallel)]
		if chosen.global != 0 {
			d.tables[chosen.spine][lid] = chosen.global
		}
	})
}

// eachLID calls visit for each LID of the ports attached to a switch. Successive hosts get successive numbers, and so do the
// successive LIDs of one port.
func (d *dragonfly) eachLID(target vertex, visit func(lid wire.LID, number int)) {
	number := d.firstHost[target]
	for i, base := range d.baseLIDs[target] {
		for offset := range d.lidsPerPort {
			visit(base+offset, number+int(offset))
		}
		if d.attached[target][i].isHost {
			number++
		}
	}
}

// countPeers returns the number of switches that some arcs of one switch lead to.
func countPeers(arcs []arc) (peers int) {
	for _, a := range arcs {
		if a.parallel == 0 {
			peers++
		}
	}
	return peers
}
