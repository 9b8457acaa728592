package route

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// A vertex numbers a switch by the rank of its GUID. Routing sees no other
// numbering, which is what makes a plan independent of the topology's order.
type vertex int32

// unreached is the distance to a switch that no path leads to.
const unreached = -1

// An arc is one direction of a cable between two different switches.
type arc struct {
	to       vertex
	reverse  int32 // Index of the arc that comes back over the same cable.
	port     wire.PortNum
	peerPort wire.PortNum
	strand   uint8 // Numbers the parallel cables to one peer, from 0.
}

const noArc = -1

// A host is a port of a CA or router, seen from the switch that it is cabled to.
type host struct {
	end  topo.Endpoint
	port wire.PortNum // The switch's.
}

// graph holds the switches of a topology and the cables between them.
type graph struct {
	switches []*topo.Node
	vertices map[wire.GUID]vertex
	// arcs are grouped by switch, and then ordered by strand and peer, so that neighbouring choices
	// lead to different switches.
	arcs     []arc
	firstArc []int32 // Switch v owns arcs[firstArc[v]:firstArc[v+1]].
	hosts    [][]host

	// height counts cables to the nearest switch with a host. It is 0 throughout
	// a piece that has no hosts.
	height []int32
	pieces [][]vertex // The connected parts, each in rising order.
	piece  []int32    // Index into pieces.
}

func newGraph(t *topo.Topology) *graph {
	g := &graph{switches: t.OfType(wire.Switch), vertices: make(map[wire.GUID]vertex)}
	slices.SortFunc(g.switches, func(a, b *topo.Node) int { return cmp.Compare(a.GUID(), b.GUID()) })
	for v, n := range g.switches {
		g.vertices[n.GUID()] = vertex(v)
	}
	g.addCables(t)
	g.pairArcs()
	g.findPieces()
	g.measureHeights()
	return g
}

func (g *graph) addCables(t *topo.Topology) {
	g.firstArc = make([]int32, len(g.switches)+1)
	g.hosts = make([][]host, len(g.switches))
	for v, n := range g.switches {
		strands := make(map[vertex]uint8)
		for port, far := range n.Peers() {
			switch peer := t.Node(far.Node); {
			case peer.Type() != wire.Switch:
				g.hosts[v] = append(g.hosts[v], host{end: far, port: port})
			case peer != n:
				to := g.vertices[peer.GUID()]
				g.arcs = append(g.arcs, arc{to: to, port: port, peerPort: far.Port, strand: strands[to]})
				strands[to]++
			}
		}
		g.firstArc[v+1] = int32(len(g.arcs))
		slices.SortFunc(g.arcsOf(vertex(v)), compareArcs)
	}
}

func compareArcs(a, b arc) int {
	return cmp.Or(cmp.Compare(a.strand, b.strand), cmp.Compare(a.to, b.to))
}

// arcsByPort returns, by switch and port, the index of the arc that leaves there, or noArc.
func (g *graph) arcsByPort() [][]int32 {
	arcAt := make([][]int32, len(g.switches))
	for v, n := range g.switches {
		arcAt[v] = filled[int32](n.NumPorts()+1, noArc)
		for i := g.firstArc[v]; i < g.firstArc[v+1]; i++ {
			arcAt[v][g.arcs[i].port] = i
		}
	}
	return arcAt
}

func (g *graph) pairArcs() {
	arcAt := g.arcsByPort()
	for i, a := range g.arcs {
		g.arcs[i].reverse = arcAt[a.to][a.peerPort]
	}
}

func (g *graph) findPieces() {
	distance := filled[int32](len(g.switches), unreached)
	g.piece = make([]int32, len(g.switches))
	for v := range g.size() {
		if distance[v] != unreached {
			continue
		}
		members := g.flood(distance, []vertex{v})
		slices.Sort(members)
		for _, m := range members {
			g.piece[m] = int32(len(g.pieces))
		}
		g.pieces = append(g.pieces, members)
	}
}

func (g *graph) measureHeights() {
	var leaves []vertex
	for v := range g.size() {
		if g.isLeaf(v) {
			leaves = append(leaves, v)
		}
	}
	g.height = g.distancesFrom(leaves)
	for v, h := range g.height {
		g.height[v] = max(h, 0)
	}
}

func (g *graph) size() vertex { return vertex(len(g.switches)) }

func (g *graph) arcsOf(v vertex) []arc { return g.arcs[g.firstArc[v]:g.firstArc[v+1]] }

// isLeaf reports whether a CA or router is cabled to v.
func (g *graph) isLeaf(v vertex) bool { return len(g.hosts[v]) > 0 }

// distancesFrom counts the cables from each switch to the nearest of sources.
func (g *graph) distancesFrom(sources []vertex) []int32 {
	distance := filled[int32](len(g.switches), unreached)
	g.flood(distance, sources)
	return distance
}

// flood measures the unreached switches that sources lead to, and returns them.
func (g *graph) flood(distance []int32, sources []vertex) []vertex {
	queue := slices.Clone(sources)
	for _, v := range sources {
		distance[v] = 0
	}
	for i := 0; i < len(queue); i++ {
		for _, a := range g.arcsOf(queue[i]) {
			if distance[a.to] == unreached {
				distance[a.to] = distance[queue[i]] + 1
				queue = append(queue, a.to)
			}
		}
	}
	return queue
}

func filled[T comparable](n int, value T) []T { return slices.Repeat([]T{value}, n) }
