package route

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// PortGroups is one switch's table for adaptive routing: the ports among which it may choose, for each LID. It never changes.
type PortGroups struct {
	// LIDs that have the same group at every switch form a class. Class 0 has no group.
	classOf []uint16          // By LID. All switches share it.
	groupOf []groupNumber     // By class.
	members *[][]wire.PortNum // By group. All switches share it, so it stays in the processor's cache.
}

// groupNumber names a set of ports. The empty one is 0.
type groupNumber uint32

// Of returns the group of a LID in rising order, which the caller must not change. It is empty if the LID is not a host's,
// if that host is on this switch, or if no working link leads there.
func (g *PortGroups) Of(lid wire.LID) []wire.PortNum {
	if int(lid) >= len(g.classOf) {
		return nil
	}
	return (*g.members)[g.groupOf[g.classOf[lid]]]
}

// Address returns where [PortGroups.Of] looks in the switch's own table, for prefetching.
func (g *PortGroups) Address(lid wire.LID) uintptr {
	if int(lid) >= len(g.classOf) {
		return 0
	}
	return prefetch.At(g.groupOf, uint32(g.classOf[lid]))
}

// DerivePortGroups returns the groups of each switch, by node. It needs only the switches' forwarding tables, whoever wrote them,
// and to know which of their ports work.
//
// A group has each working port to a switch whose own route to the LID is one cable shorter, so a packet comes closer at every
// hop. Ports are left out if no working way leads on from the next switch, or if they would close a credit loop.
func DerivePortGroups(t *topo.Topology, table func(topo.NodeIndex) []wire.PortNum, works func(topo.Endpoint) bool) map[topo.NodeIndex]*PortGroups {
	g := newGraph(t)
	tables, up := make([][]wire.PortNum, g.size()), make([]bool, len(g.arcs))
	for v, n := range g.switches {
		tables[v] = table(n.Index())
		for i := g.firstArc[v]; i < g.firstArc[v+1]; i++ {
			up[i] = works(topo.Endpoint{Node: n.Index(), Port: g.arcs[i].port})
		}
	}
	byNode := make(map[topo.NodeIndex]*PortGroups, g.size())
	for v, groups := range newGrouper(g, tables, up).derive() {
		byNode[g.switches[v].Index()] = groups
	}
	return byNode
}

// grouper derives port groups. A turn is a pair of arcs that a packet takes one after the other.
type grouper struct {
	*graph
	tables [][]wire.PortNum // By switch.
	up     []bool           // By arc.
	arcAt  [][]int32
	top    int // The length of the longest table.

	// These describe the LID in hand, by switch.
	static   []int32 // The arc that the table names, or noArc.
	distance []int32 // The cables on the table's route, or unreached if that does not arrive.
	members  []portSet
	nearest  []vertex // The switches whose route arrives, in order of distance.

	// These are kept between calls only to save allocations.
	carries []bool
	allowed []portSet
}

func newGrouper(g *graph, tables [][]wire.PortNum, up []bool) *grouper {
	size := g.size()
	d := &grouper{
		graph: g, tables: tables, up: up, arcAt: g.arcsByPort(),
		static: make([]int32, size), distance: make([]int32, size),
		members: make([]portSet, size), carries: make([]bool, size), allowed: make([]portSet, size),
	}
	for _, table := range tables {
		d.top = max(d.top, len(table))
	}
	return d
}

// derive first takes every port that leads closer. In a tree that is the end of it. If those ports form a credit loop,
// it settles on a set of turns that has none, and chooses again within that.
func (d *grouper) derive() []*PortGroups {
	wanted, result := newDependencies(d.graph), newGroupTables(d.size(), d.top)
	someDown := slices.Contains(d.up, false)
	d.eachLID(func(lid wire.LID, sameDistances bool) {
		if !sameDistances {
			// The turns count the links that are down too, so that they include all those of the static routes.
			d.chooseMembers(func(vertex, int32) bool { return true })
			if d.addTurns(wanted); someDown {
				d.chooseMembers(func(_ vertex, i int32) bool { return d.up[i] })
			}
			result.useClass(d.members)
		}
		result.assign(lid)
	})
	if wanted.cycle() == nil {
		return result.bySwitch
	}
	static := newDependencies(d.graph)
	d.eachLID(func(wire.LID, bool) {
		d.eachStaticHop(func(i int32) {
			if next := d.static[d.arcs[i].to]; next != noArc {
				static.add(i, d.arcs[next].port)
			}
		})
	})
	permitted, result := wanted.withoutNewLoops(static), newGroupTables(d.size(), d.top)
	d.eachLID(func(lid wire.LID, _ bool) {
		d.chooseMembersWithin(permitted)
		result.useClass(d.members)
		result.assign(lid)
	})
	return result.bySwitch
}

// eachLID takes up each LID that some table delivers to a host, leaf by leaf, and calls visit.
// It also tells whether every switch is as far from the LID as from the one before, which is usual within a leaf.
func (d *grouper) eachLID(visit func(lid wire.LID, sameDistances bool)) {
	d.nearest = nil
	taken := make([]bool, d.top) // Faulty tables may deliver a LID at several leaves.
	for _, leaf := range d.where(d.isLeaf) {
		var toHosts portSet
		for _, a := range d.attached[leaf] {
			if a.isHost {
				toHosts.add(a.port)
			}
		}
		for lid, exit := range d.tables[leaf] {
			if toHosts.has(exit) && !taken[lid] {
				taken[lid] = true
				visit(wire.LID(lid), d.measure(wire.LID(lid), leaf))
			}
		}
	}
}

// measure follows the tables from every switch to a LID on a leaf, and reports whether the distances are as they were.
// They are if each switch sends the LID to one that was a cable closer, which is quicker to test than to measure again.
func (d *grouper) measure(lid wire.LID, leaf vertex) (same bool) {
	same = len(d.nearest) > 0 && d.nearest[0] == leaf
	for v, table := range d.tables {
		i, onward := int32(noArc), int32(unreached)
		if int(lid) < len(table) && int(table[lid]) < len(d.arcAt[v]) {
			i = d.arcAt[v][table[lid]]
		}
		if d.static[v] = i; i != noArc {
			onward = d.distance[d.arcs[i].to]
		}
		if onward != max(d.distance[v]-1, unreached) {
			same = false
		}
	}
	if same {
		return true
	}
	for v := range d.distance {
		d.distance[v] = unmeasured
	}
	d.distance[leaf] = 0
	for v := range d.size() {
		d.follow(v)
	}
	d.nearest = d.where(func(v vertex) bool { return d.distance[v] != unreached })
	slices.SortFunc(d.nearest, func(u, v vertex) int { return cmp.Compare(d.distance[u], d.distance[v]) })
	return false
}

// unmeasured is the distance of a switch that [grouper.follow] has not yet come to.
const unmeasured = unreached - 1

func (d *grouper) follow(v vertex) (distance int32) {
	if d.distance[v] == unmeasured {
		d.distance[v] = unreached // It stays so if the route comes round to v again.
		if i := d.static[v]; i != noArc && d.follow(d.arcs[i].to) != unreached {
			d.distance[v] = d.distance[d.arcs[i].to] + 1
		}
	}
	return d.distance[v]
}

// eachStaticHop calls visit for each arc on the tables' routes from the leaves to the LID.
func (d *grouper) eachStaticHop(visit func(arc int32)) {
	clear(d.carries)
	for _, v := range slices.Backward(d.nearest[1:]) {
		if i := d.static[v]; d.isLeaf(v) || d.carries[v] {
			d.carries[d.arcs[i].to] = true
			visit(i)
		}
	}
}

// addTurns notes the turns that packets from the leaves can take within the LID's groups.
func (d *grouper) addTurns(turns *dependencies) {
	clear(d.carries)
	for _, v := range slices.Backward(d.nearest[1:]) {
		if !d.isLeaf(v) && !d.carries[v] {
			continue
		}
		for i := d.firstArc[v]; i < d.firstArc[v+1]; i++ {
			if a := d.arcs[i]; d.members[v].has(a.port) {
				d.carries[a.to] = true
				turns.onward[i].include(&d.members[a.to])
			}
		}
	}
}

// chooseMembers gives each switch the arcs that lead closer to the LID and not to a dead end, and that admit accepts.
// It works outwards, so admit can rely on the members of the switch that an arc leads to.
func (d *grouper) chooseMembers(admit func(v vertex, arc int32) bool) {
	clear(d.members)
	for _, v := range d.nearest[1:] {
		closer := d.distance[v] - 1
		for i := d.firstArc[v]; i < d.firstArc[v+1]; i++ {
			a := d.arcs[i]
			if d.distance[a.to] == closer && (closer == 0 || d.members[a.to] != portSet{}) && admit(v, i) {
				d.members[v].add(a.port)
			}
		}
	}
}

// chooseMembersWithin keeps to a set of turns that includes those of the tables. A switch takes only the ports to which every
// static route that enters it may turn, so that those routes can always remain in the groups before it.
func (d *grouper) chooseMembersWithin(permitted *dependencies) {
	for v := range d.allowed {
		d.allowed[v] = everyPort
	}
	d.eachStaticHop(func(i int32) { d.allowed[d.arcs[i].to].restrict(&permitted.onward[i]) })
	d.chooseMembers(func(v vertex, i int32) bool {
		return d.up[i] && d.allowed[v].has(d.arcs[i].port) && permitted.onward[i].covers(&d.members[d.arcs[i].to])
	})
}

// groupTables collects the tables of all switches. Each group is stored only once.
type groupTables struct {
	bySwitch []*PortGroups
	numbers  map[portSet]groupNumber
	groups   *[][]wire.PortNum
	classOf  []uint16
	class    uint16    // The one in use,
	members  []portSet // and its group at each switch.
}

func newGroupTables(switches vertex, lids int) *groupTables {
	t := &groupTables{
		classOf: make([]uint16, lids), members: make([]portSet, switches),
		numbers: map[portSet]groupNumber{{}: 0}, groups: &[][]wire.PortNum{nil},
	}
	for range switches {
		t.bySwitch = append(t.bySwitch, &PortGroups{classOf: t.classOf, groupOf: []groupNumber{0}, members: t.groups})
	}
	return t
}

// useClass makes members the groups that [groupTables.assign] gives from now on.
func (t *groupTables) useClass(members []portSet) {
	if slices.Equal(members, t.members) {
		return
	}
	t.class++
	for v, table := range t.bySwitch {
		number, known := table.groupOf[t.class-1], true
		if members[v] != t.members[v] {
			number, known = t.numbers[members[v]]
		}
		if !known {
			number, *t.groups = groupNumber(len(*t.groups)), append(*t.groups, members[v].list())
			t.numbers[members[v]] = number
		}
		table.groupOf = append(table.groupOf, number)
	}
	copy(t.members, members)
}

func (t *groupTables) assign(lid wire.LID) { t.classOf[lid] = t.class }
