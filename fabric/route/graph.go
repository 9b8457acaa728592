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

// An arc is one direction of a cable between two ports of switches. Both may be on the same switch.
type arc struct {
	to       vertex
	reverse  int32 // Index of the arc that comes back over the same cable.
	port     wire.PortNum
	peerPort wire.PortNum
	parallel uint8 // Numbers the cables that lead to the same switch, from 0.
}

const noArc = -1

// An attachment is a port of a CA or router, seen from the switch that it is cabled to.
type attachment struct {
	end    topo.Endpoint
	port   wire.PortNum // The switch's.
	isHost bool
}

// isHost reports whether a node sends and receives the fabric's traffic. That is any CA or router but an aggregation node.
func isHost(n *topo.Node) bool { return n.Type() != wire.Switch && !n.IsAggregation() }

// graph holds the switches of a topology and the cables between them.
type graph struct {
	switches  []*topo.Node
	vertices  map[wire.GUID]vertex
	arcs      []arc          // In order of switch, and then of port.
	firstArc  []int32        // Switch v owns arcs[firstArc[v]:firstArc[v+1]].
	attached  [][]attachment // By switch, in order of port.
	hostCount []int          // By switch: how many of its attachments are hosts.

	// height counts cables to the nearest switch with a host. It is 0 throughout a component that has no hosts.
	height     []int32
	components [][]vertex // The connected parts, each in rising order.
	component  []int32    // By switch: an index into components.
}

func newGraph(t *topo.Topology) *graph {
	g := &graph{switches: t.OfType(wire.Switch), vertices: make(map[wire.GUID]vertex)}
	slices.SortFunc(g.switches, func(a, b *topo.Node) int { return cmp.Compare(a.GUID(), b.GUID()) })
	for v, n := range g.switches {
		g.vertices[n.GUID()] = vertex(v)
	}
	g.addCables(t)
	g.pairArcs()
	g.findComponents()
	g.measureHeights()
	return g
}

func (g *graph) addCables(t *topo.Topology) {
	g.firstArc = make([]int32, len(g.switches)+1)
	g.attached, g.hostCount = make([][]attachment, len(g.switches)), make([]int, len(g.switches))
	for v, n := range g.switches {
		cablesTo := make(map[vertex]uint8)
		for port, far := range n.Peers() {
			peer := t.Node(far.Node)
			if peer.Type() == wire.Switch {
				to := g.vertices[peer.GUID()]
				g.arcs = append(g.arcs, arc{to: to, port: port, peerPort: far.Port, parallel: cablesTo[to]})
				cablesTo[to]++
				continue
			}
			g.attached[v] = append(g.attached[v], attachment{end: far, port: port, isHost: isHost(peer)})
			if isHost(peer) {
				g.hostCount[v]++
			}
		}
		g.firstArc[v+1] = int32(len(g.arcs))
	}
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

func (g *graph) findComponents() {
	distance := filled[int32](len(g.switches), unreached)
	g.component = make([]int32, len(g.switches))
	for v := range g.size() {
		if distance[v] != unreached {
			continue
		}
		members := g.flood(distance, []vertex{v})
		slices.Sort(members)
		for _, m := range members {
			g.component[m] = int32(len(g.components))
		}
		g.components = append(g.components, members)
	}
}

func (g *graph) measureHeights() {
	g.height = g.distancesFrom(g.where(g.isLeaf))
	for v, h := range g.height {
		g.height[v] = max(h, 0)
	}
}

func (g *graph) size() vertex { return vertex(len(g.switches)) }

func (g *graph) arcsOf(v vertex) []arc { return g.arcs[g.firstArc[v]:g.firstArc[v+1]] }

// isLeaf reports whether a host is cabled to v.
func (g *graph) isLeaf(v vertex) bool { return g.hostCount[v] > 0 }

func (g *graph) hasAttachments(v vertex) bool { return len(g.attached[v]) > 0 }

func anySwitch(vertex) bool { return true }

// where returns the switches that meet a condition, in rising order.
func (g *graph) where(keep func(vertex) bool) []vertex {
	var kept []vertex
	for v := range g.size() {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return kept
}

// peerOnSameLevel returns another switch that v is cabled to, and that has the same level.
func (g *graph) peerOnSameLevel(v vertex, level []int32) (vertex, bool) {
	for _, a := range g.arcsOf(v) {
		if a.to != v && level[a.to] == level[v] {
			return a.to, true
		}
	}
	return 0, false
}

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
