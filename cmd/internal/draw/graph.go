package draw

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// vertex is a node, or several that are drawn as one.
type vertex struct {
	node      *topo.Node // The first, if it stands for several.
	count     int
	neighbors []*vertex
	level     int // 1 for leaves, and so on upwards. A host is one below its switch.
}

func (v *vertex) isSwitch() bool { return v.node.Type() == wire.Switch }

func (v *vertex) label(names Names) string {
	switch {
	case v.count == 1:
		return names[v.node.Index()]
	case v.isSwitch():
		return fmt.Sprintf("%s +%d", names[v.node.Index()], v.count-1)
	}
	return fmt.Sprintf("%d hosts", v.count)
}

func (v *vertex) tooltip() string {
	if v.count > 1 {
		return fmt.Sprintf("%v and %d more", v.node, v.count-1)
	}
	return fmt.Sprintf("%v, %v", v.node, v.node.GUID())
}

// edge is all the cables between two vertices.
type edge struct{ a, b *vertex }

// graph is a topology reduced to what can be told apart in a picture.
type graph struct {
	topology *topo.Topology
	vertices []*vertex
	edges    []edge
	cables   map[edge]int
	byNode   []*vertex
}

// join makes a graph in which nodes share a vertex if they have the same leader, which is the node that stands for their group.
func join(t *topo.Topology, leaders []topo.NodeIndex) *graph {
	g := &graph{topology: t, byNode: make([]*vertex, t.Len()), cables: make(map[edge]int)}
	byLeader := make([]*vertex, t.Len())
	for n := range t.Nodes() {
		leader := leaders[n.Index()]
		if byLeader[leader] == nil {
			byLeader[leader] = &vertex{node: t.Node(leader)}
			g.vertices = append(g.vertices, byLeader[leader])
		}
		v := byLeader[leader]
		if g.byNode[n.Index()] = v; v.isSwitch() == (n.Type() == wire.Switch) { // An aggregation node adds nothing to its switch.
			v.count++
		}
	}
	for cable := range t.Cables() {
		e := g.edgeOf(cable)
		if e.a == e.b && cable.A.Node != cable.B.Node {
			continue
		}
		if g.cables[e]++; g.cables[e] == 1 {
			g.edges = append(g.edges, e)
			e.a.neighbors, e.b.neighbors = append(e.a.neighbors, e.b), append(e.b.neighbors, e.a)
		}
	}
	return g
}

// switchOf returns the switch at a host's lowest cabled port.
func switchOf(t *topo.Topology, n *topo.Node) (topo.NodeIndex, bool) {
	end, _ := n.UsualPort()
	far, cabled := n.Peer(end.Port)
	return far.Node, cabled && t.Node(far.Node).Type() == wire.Switch
}

func (g *graph) edgeOf(cable topo.Cable) edge {
	a, b := g.byNode[cable.A.Node], g.byNode[cable.B.Node]
	if a.node.Index() > b.node.Index() {
		a, b = b, a
	}
	return edge{a, b}
}

// findLevels searches outwards from the leaves. A switch with few hosts is not one: spines may have
// management nodes. Switches that no leaf reaches count as leaves.
func (g *graph) findLevels() {
	hosts, most := make(map[*vertex]int), 0
	for _, v := range g.vertices {
		for _, next := range v.neighbors {
			if v.isSwitch() && !next.isSwitch() {
				hosts[v] += next.count
				most = max(most, hosts[v])
			}
		}
	}
	queue := slices.DeleteFunc(slices.Clone(g.vertices), func(v *vertex) bool { return hosts[v] <= most/8 })
	for _, leaf := range queue {
		leaf.level = 1
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].neighbors {
			if next.isSwitch() && next.level == 0 {
				next.level = queue[0].level + 1
				queue = append(queue, next)
			}
		}
	}
	for _, v := range g.vertices {
		if v.isSwitch() {
			v.level = max(v.level, 1)
		}
		if v.level > 2 && v.isIdleLeaf() {
			v.level -= 2
		}
	}
	for _, v := range g.vertices {
		if index, ok := switchOf(g.topology, v.node); ok {
			v.level = g.byNode[index].level - 1
		}
	}
}

// isIdleLeaf reports whether a switch is really a leaf without hosts, which the search has reached through a spine and so placed two
// levels too high. The sign of that is a switch two levels lower that is cabled to all the same switches.
func (v *vertex) isIdleLeaf() bool {
	return slices.ContainsFunc(v.neighbors[0].neighbors, func(sibling *vertex) bool {
		return sibling.level == v.level-2 && !slices.ContainsFunc(v.neighbors, func(next *vertex) bool { return !slices.Contains(sibling.neighbors, next) })
	})
}

// isDirect tells a ring, torus or dragonfly, whose leaves are cabled to each other, from a tree.
func (g *graph) isDirect() bool {
	across, up := 0, 0
	for _, e := range g.edges {
		switch {
		case e.a == e.b || !e.a.isSwitch() || !e.b.isSwitch():
		case e.a.level == e.b.level:
			across++
		default:
			up++
		}
	}
	return across > 2 && across > up
}
