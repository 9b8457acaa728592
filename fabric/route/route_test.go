package route_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

var engines = []route.Engine{route.MinHop, route.UpDown, route.FatTree}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rebuild copies a topology in a shuffled order, without the cables that cut names.
func rebuild(t *topo.Topology, seed uint64, cut func(topo.Cable) bool) *topo.Topology {
	random := rand.New(rand.NewPCG(seed, 0))
	var b topo.Builder
	moved := make([]topo.NodeIndex, t.Len())
	for _, i := range random.Perm(t.Len()) {
		n := t.Node(topo.NodeIndex(i))
		moved[i] = must(b.AddNode(topo.NodeSpec{Type: n.Type(), ID: n.ID(), GUID: n.GUID(), SystemGUID: n.SystemGUID(), NumPorts: n.NumPorts()}))
		for end := range n.EndPorts() {
			must(0, b.SetPortGUID(topo.Endpoint{Node: moved[i], Port: end.Port}, t.PortGUID(end)))
		}
	}
	cables := slices.Collect(t.Cables())
	for _, i := range random.Perm(len(cables)) {
		if c := cables[i]; !cut(c) {
			c.A.Node, c.B.Node = moved[c.A.Node], moved[c.B.Node]
			must(0, b.Connect(c))
		}
	}
	return must(b.Build())
}

func noCable(topo.Cable) bool { return false }

// without returns a topology that lacks the cables in some ports of one node.
func without(t *topo.Topology, node string, ports ...wire.PortNum) *topo.Topology {
	index := must(t.SelectOne(node)).Index()
	named := func(end topo.Endpoint) bool { return end.Node == index && slices.Contains(ports, end.Port) }
	return rebuild(t, 1, func(c topo.Cable) bool { return named(c.A) || named(c.B) })
}

func endPorts(t *topo.Topology, selector string) []topo.Endpoint {
	var ends []topo.Endpoint
	for _, n := range must(t.Select(selector)) {
		ends = slices.AppendSeq(ends, n.EndPorts())
	}
	return ends
}

// distances counts the cables from an end port to each that it has a path to, by a plain search.
func distances(t *topo.Topology, from topo.Endpoint) map[topo.Endpoint]int {
	distance := map[topo.Endpoint]int{from: 0}
	for queue := []topo.Endpoint{from}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for port, far := range t.Node(at.Node).Peers() {
			if at.Port != 0 && (at != from || port != at.Port) {
				continue
			}
			if t.Node(far.Node).Type() == wire.Switch {
				far.Port = 0
			}
			if _, seen := distance[far]; !seen {
				distance[far] = distance[at] + 1
				queue = append(queue, far)
			}
		}
	}
	return distance
}

// oddities has a loopback cable, parallel cables, a CA on two switches, a switch on its own, and two
// CAs back to back.
func oddities() *topo.Topology {
	return must(topo.Cables([]string{"s1", "s2", "island"}, []topo.Link{
		{A: "s1", PortA: 1, B: "s1", PortB: 2},
		{A: "s1", PortA: 3, B: "s2", PortB: 4},
		{A: "s1", PortA: 4, B: "s2", PortB: 3},
		{A: "dual", PortA: 1, B: "s1", PortB: 5},
		{A: "dual", PortA: 3, B: "s2", PortB: 5},
		{A: "a", PortA: 2, B: "s2", PortB: 6},
		{A: "x", PortA: 1, B: "y", PortB: 1},
	}))
}

func TestMinHopTakesShortestPaths(t *testing.T) {
	for name, fabric := range map[string]*topo.Topology{
		"fat tree":                must(topo.FatTree(4)),
		"torus of over one batch": must(topo.Torus([]int{9, 8}, 1)),
		"dragonfly":               must(topo.Dragonfly(5, 3, 2)),
		"oddities":                oddities(),
	} {
		t.Run(name, func(t *testing.T) {
			plan, ends := must(route.New(fabric, route.Options{})), endPorts(fabric, "*")
			for _, from := range ends {
				shortest := distances(fabric, from)
				for _, to := range ends {
					path, arrives := plan.Path(from, plan.LID(to))
					want, connected := shortest[to]
					require.Equal(t, connected, arrives, "%v to %v", from, to)
					if connected {
						require.Len(t, path, want, "%v to %v", from, to)
					}
				}
			}
		})
	}
}

func TestPlanIgnoresTheOrderOfTheTopology(t *testing.T) {
	fabric := without(must(topo.FatTree(6)), "agg-1-0", 4, 5)
	for _, engine := range engines {
		want := must(route.New(fabric, route.Options{Engine: engine}))
		shuffled := rebuild(fabric, 2, noCable)
		got := must(route.New(shuffled, route.Options{Engine: engine}))
		assert.Equal(t, want.LIDs(), got.LIDs())
		for n := range fabric.Nodes() {
			twin, _ := shuffled.ByGUID(n.GUID())
			assert.Equal(t, want.ForwardingTable(n.Index()), got.ForwardingTable(twin.Index()), "%v at %v", engine, n)
		}
	}
}

func TestEveryEngineLoadsTheTopOfAFatTreeEvenly(t *testing.T) {
	const k, hosts, perPod = 8, 128, 16
	fabric := must(topo.FatTree(k))
	for _, engine := range engines {
		plan, ends := must(route.New(fabric, route.Options{Engine: engine})), endPorts(fabric, "ca.*")
		flows := make(map[topo.Endpoint]int)
		for _, from := range ends {
			for _, to := range ends {
				path, _ := plan.Path(from, plan.LID(to))
				for _, exit := range path {
					flows[exit]++
				}
			}
		}
		for _, core := range must(fabric.Select("core-*")) {
			for port, below := range core.Peers() {
				// A pod has one cable to the top for each host, and exchanges with all other pods.
				assert.Equal(t, hosts-perPod, flows[below], "%v up to %v", engine, core)
				assert.Equal(t, hosts-perPod, flows[topo.Endpoint{Node: core.Index(), Port: port}], "%v down from %v", engine, core)
			}
		}
	}
}

func BenchmarkFullSubnet(b *testing.B) {
	fabric := must(topo.FatTree(56))
	for _, engine := range engines {
		b.Run(fmt.Sprint(engine), func(b *testing.B) {
			for b.Loop() {
				must(route.New(fabric, route.Options{Engine: engine}))
			}
		})
	}
}
