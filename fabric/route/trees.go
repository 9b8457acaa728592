package route

import (
	"cmp"
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// Trees holds the multicast tables of a plan's switches. Unlike the plan, it changes as ports join and leave groups.
//
// Each group has a tree of shortest paths from a central switch, of which only the branches between members are used. The root
// and the cables depend on the MLID, so groups spread over the fabric. They do not depend on the members, so a join or a leave
// only adds or removes a branch, and the other members miss no packet and get none twice meanwhile.
type Trees struct {
	plan    *Plan
	tables  [][]portMasks // By switch, and then by MLID from the first.
	crossed map[wire.LID]tree

	centers   [][]vertex         // By component: the switches that can be roots. They are found at first use.
	distances map[vertex][]int32 // From each root that has been used.
}

// portMasks has a bit for each port of a switch, in the masks of the multicast table.
type portMasks [256 / attr.PortsPerMask]uint16

func (s portMasks) with(port wire.PortNum) portMasks {
	s[port/attr.PortsPerMask] |= 1 << (port % attr.PortsPerMask)
	return s
}

func (s portMasks) without(port wire.PortNum) portMasks {
	s[port/attr.PortsPerMask] &^= 1 << (port % attr.PortsPerMask)
	return s
}

// only returns the port of a set that has exactly one.
func (s portMasks) only() (port wire.PortNum, alone bool) {
	count := 0
	for i, mask := range s {
		if count += bits.OnesCount16(mask); mask != 0 {
			port = wire.PortNum(i*attr.PortsPerMask + bits.TrailingZeros16(mask))
		}
	}
	return port, count == 1
}

// A tree holds the ports of a group at each switch that it crosses.
type tree map[vertex]portMasks

// NewTrees returns tables that forward no group yet.
func (p *Plan) NewTrees() *Trees {
	return &Trees{plan: p, tables: make([][]portMasks, p.graph.size()), crossed: make(map[wire.LID]tree), distances: make(map[vertex][]int32)}
}

// Update plans anew the trees of some MLIDs, given the port GUIDs of their members in any order. It passes over ports that the
// plan lacks. It returns the switches whose tables have changed, in order of GUID.
func (t *Trees) Update(mlids []wire.LID, members func(wire.LID) []wire.GUID) (changed []topo.NodeIndex) {
	touched := make(map[vertex]bool)
	for _, mlid := range mlids {
		before, after, entry := t.crossed[mlid], t.connect(mlid, members(mlid)), int(mlid-wire.FirstMulticastLID)
		for _, crossed := range []tree{before, after} {
			for v := range crossed { // The order cannot show.
				if before[v] != after[v] {
					t.tables[v] = append(t.tables[v], make([]portMasks, max(entry+1-len(t.tables[v]), 0))...)
					t.tables[v][entry], touched[v] = after[v], true
				}
			}
		}
		t.crossed[mlid] = after
	}
	for _, v := range slices.Sorted(maps.Keys(touched)) {
		changed = append(changed, t.plan.graph.switches[v].Index())
	}
	return changed
}

// connect returns the tree of a group. As in OpenSM, a group with fewer than two members has none.
func (t *Trees) connect(mlid wire.LID, members []wire.GUID) tree {
	if len(members) < 2 {
		return nil
	}
	branches, roots := make(tree), make(map[int32]vertex)
	for _, guid := range members {
		v, port, attached := t.switchPortOf(guid)
		if !attached {
			continue
		}
		_, joined := branches[v]
		if branches[v] = branches[v].with(port); joined {
			continue
		}
		component := t.plan.graph.component[v]
		if _, chosen := roots[component]; !chosen {
			roots[component] = t.root(component, mlid)
		}
		for root := roots[component]; v != root && !joined; {
			up := t.stepToward(root, v, mlid)
			_, joined = branches[up.to]
			branches[v], branches[up.to] = branches[v].with(up.port), branches[up.to].with(up.peerPort)
			v = up.to
		}
	}
	for _, root := range roots { // The order cannot show.
		t.trim(branches, root)
	}
	return branches
}

// switchPortOf returns the port of a switch that leads to a member, which is port 0 if the member is the switch.
func (t *Trees) switchPortOf(member wire.GUID) (v vertex, port wire.PortNum, attached bool) {
	topology := t.plan.topology
	at, present := topology.ByPortGUID(member)
	if present && at.Port != 0 {
		at, present = topology.Node(at.Node).Peer(at.Port)
	}
	if present {
		v, attached = t.plan.graph.vertices[topology.Node(at.Node).GUID()]
	}
	return v, at.Port, attached
}

// trim removes the stretch from the root down to the first fork, which lies between no two members.
func (t *Trees) trim(branches tree, v vertex) {
	for {
		port, alone := branches[v].only()
		if !alone {
			return
		}
		delete(branches, v)
		arcs := t.plan.graph.arcsOf(v)
		down := slices.IndexFunc(arcs, func(a arc) bool { return a.port == port })
		if down < 0 {
			return
		}
		v = arcs[down].to
		branches[v] = branches[v].without(arcs[down].peerPort)
	}
}

// lot is a number that looks random, for choosing among switches and cables. Since each candidate has its own, the choice stays
// the same when one that was not chosen fails.
func (t *Trees) lot(v vertex, port wire.PortNum, mlid wire.LID) uint64 {
	const golden = 0x9e3779b97f4a7c15
	x := uint64(t.plan.graph.switches[v].GUID())*golden + uint64(port)<<16 + uint64(mlid)
	for range 2 {
		x = (x ^ x>>32) * golden
	}
	return x
}

func (t *Trees) root(component int32, mlid wire.LID) vertex {
	if t.centers == nil {
		t.findCenters()
	}
	return slices.MaxFunc(t.centers[component], func(a, b vertex) int { return cmp.Compare(t.lot(a, 0, mlid), t.lot(b, 0, mlid)) })
}

// findCenters finds the switches whose farthest host is nearest. Where the routing engine has roots it takes only those, so that
// multicast makes the same turns as unicast.
func (t *Trees) findCenters() {
	g := t.plan.graph
	farthest := make([]int32, g.size())
	for _, leaf := range g.where(g.isLeaf) {
		for v, distance := range g.distancesFrom([]vertex{leaf}) {
			farthest[v] = max(farthest[v], distance)
		}
	}
	roots := make([][]vertex, len(g.components))
	if t.plan.ranking != nil {
		for _, v := range t.plan.ranking.roots {
			roots[g.component[v]] = append(roots[g.component[v]], v)
		}
	}
	for component, candidates := range roots {
		if candidates == nil {
			candidates = slices.Clone(g.components[component])
		}
		least := farthest[slices.MinFunc(candidates, func(a, b vertex) int { return cmp.Compare(farthest[a], farthest[b]) })]
		t.centers = append(t.centers, slices.DeleteFunc(candidates, func(v vertex) bool { return farthest[v] > least }))
	}
}

// stepToward returns the cable by which a group's tree leads from a switch to its root.
func (t *Trees) stepToward(root, from vertex, mlid wire.LID) (best arc) {
	if t.distances[root] == nil {
		t.distances[root] = t.plan.graph.distancesFrom([]vertex{root})
	}
	distance, highest := t.distances[root], uint64(0)
	for _, a := range t.plan.graph.arcsOf(from) {
		if lot := t.lot(from, a.port, mlid); distance[a.to] < distance[from] && lot >= highest {
			best, highest = a, lot
		}
	}
	return best
}

// multicastEntries returns a switch's table, and how many of its blocks are in use. As in OpenSM, those never become fewer.
// The blocks below the switch's present MulticastFDBTop count too, so that what an earlier manager left there is cleared.
func (p *Plan) multicastEntries(n *Node) (entries []portMasks, blocks int) {
	if n.Trees != nil {
		entries = n.Trees.tables[p.graph.vertices[p.topology.Node(n.Index).GUID()]]
	}
	used := max(len(entries), int(n.SwitchInfo.MulticastFDBTop)-int(wire.MaxUnicastLID))
	return entries, (min(used, int(n.SwitchInfo.MulticastFDBCap)) + attr.MLIDsPerBlock - 1) / attr.MLIDsPerBlock
}

// multicastTop returns the highest MLID that a switch is to forward, or the LID below the first if there is none.
func (p *Plan) multicastTop(n *Node) wire.LID {
	_, blocks := p.multicastEntries(n)
	return wire.MaxUnicastLID + wire.LID(min(blocks*attr.MLIDsPerBlock, int(n.SwitchInfo.MulticastFDBCap)))
}

// MulticastTable returns the one of a switch's [Plan.Tables] that changes with its [Node.Trees].
// So does the MulticastFDBTop of its [Plan.SwitchInfo].
func (p *Plan) MulticastTable(n *Node) Table {
	return Table{Attribute: wire.AttrMulticastForwardingTable, Blocks: p.multicastBlocks(n)}
}

func (p *Plan) multicastBlocks(n *Node) iter.Seq2[uint32, Block] {
	return func(yield func(uint32, Block) bool) {
		entries, blocks := p.multicastEntries(n)
		for number := range blocks {
			first := min(number*attr.MLIDsPerBlock, len(entries))
			for position := range p.topology.Node(n.Index).NumPorts()/attr.PortsPerMask + 1 {
				var block attr.MulticastBlock
				for i := range min(len(block), len(entries)-first) {
					block[i] = entries[first+i][position]
				}
				if !yield(attr.MulticastModifier(number, position), Encoded(&block)) {
					return
				}
			}
		}
	}
}
