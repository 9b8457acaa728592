package route_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

type turn struct{ from, to topo.Endpoint }

// turnsOf walks the path between every two hosts, and returns each pair of ports that one leaves by in succession.
func turnsOf(fabric *topo.Topology, plan *route.Plan) map[turn]bool {
	turns, hosts := make(map[turn]bool), endPorts(fabric, "ca.*")
	for _, from := range hosts {
		for _, to := range hosts {
			for offset := range wire.LID(1) << plan.LMC(to) {
				path, _ := plan.Path(from, plan.LID(to)+offset)
				for i := 1; i < len(path); i++ {
					turns[turn{path[i-1], path[i]}] = true
				}
			}
		}
	}
	return turns
}

// hasCycle strips off the turns that none follows. Only cycles can keep some from going.
func hasCycle(turns map[turn]bool) bool {
	for {
		starts := make(map[topo.Endpoint]bool)
		for t := range turns {
			starts[t.from] = true
		}
		rest := make(map[turn]bool)
		for t := range turns {
			if starts[t.to] {
				rest[t] = true
			}
		}
		if len(rest) == len(turns) {
			return len(rest) > 0
		}
		turns = rest
	}
}

func TestShortestPathsRoundARingFormALoop(t *testing.T) {
	ring := must(topo.Ring(8, 1))
	loop := must(route.New(ring, route.Options{})).Check().CreditLoop
	require.Len(t, loop, 8)
	for i, port := range loop {
		next, _ := ring.Node(port.Node).Peer(port.Port)
		assert.Equal(t, loop[(i+1)%8].Node, next.Node)
	}
	assert.Empty(t, must(route.New(ring, route.Options{Engine: route.UpDown})).Check().CreditLoop)
	assert.Empty(t, must(route.New(must(topo.Ring(3, 1)), route.Options{})).Check().CreditLoop, "no path crosses two cables")
}

// walkEveryPath counts the pairs of end ports that lack a route, and the routes among hosts that leave by each port.
func walkEveryPath(plan *route.Plan, ends []topo.Endpoint) (unrouted int, loads map[topo.Endpoint]int64) {
	loads = make(map[topo.Endpoint]int64)
	for _, from := range ends {
		for _, to := range ends {
			missing := 0
			for offset := range wire.LID(1) << plan.LMC(to) {
				path, arrives := plan.Path(from, plan.LID(to)+offset)
				if !arrives {
					missing = 1
				} else if from.Port != 0 && to.Port != 0 {
					for _, exit := range path {
						loads[exit]++
					}
				}
			}
			unrouted += missing
		}
	}
	return unrouted, loads
}

func TestCheckAgreesWithWalkingEveryPath(t *testing.T) {
	shapes := []*topo.Topology{must(topo.FatTree(4)), must(topo.Torus([]int{4, 3}, 1)), must(topo.Dragonfly(4, 3, 1)), oddities()}
	loops, gaps := 0, 0
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 1))
		fabric := rebuild(shapes[seed%4], seed, func(topo.Cable) bool { return random.Uint64N(16) < seed%5 })
		for _, engine := range []route.Engine{route.MinHop, route.UpDown} {
			plan := must(route.New(fabric, route.Options{Engine: engine, LMC: uint8(seed / 4 % 2)}))
			found, ends, turns := plan.Check(), endPorts(fabric, "*"), turnsOf(fabric, plan)

			unrouted, loads := walkEveryPath(plan, ends)
			unconnected := 0
			for _, from := range ends {
				unconnected += len(ends) - len(distances(fabric, from))
			}
			require.EqualValues(t, len(ends)*(len(ends)-1), found.Pairs)
			require.EqualValues(t, unrouted, found.Unreachable.Count+found.Omitted.Count, "seed %d, %v", seed, engine)
			require.EqualValues(t, unconnected, found.Unreachable.Count, "with its default roots %v connects the hosts that the cables do, seed %d", engine, seed)
			require.Equal(t, unconnected > 0, len(found.Subnets) > 1)
			for _, pair := range found.Unreachable.Examples {
				require.NotContains(t, distances(fabric, pair.From), pair.To)
			}
			for _, load := range found.Loads {
				require.Equal(t, loads[load.Port], load.Routes, "seed %d, %v", seed, engine)
			}

			require.Equal(t, hasCycle(turns), len(found.CreditLoop) > 0, "seed %d, %v", seed, engine)
			require.False(t, seed%4 == 0 && engine == route.UpDown && hasCycle(turns), "updn forms no loop in a tree, seed %d", seed)
			for i, port := range found.CreditLoop {
				require.True(t, turns[turn{port, found.CreditLoop[(i+1)%len(found.CreditLoop)]}])
			}
			loops, gaps = loops+min(len(found.CreditLoop), 1), gaps+min(unconnected, 1)
		}
	}
	assert.Positive(t, loops)
	assert.Positive(t, gaps)
}

func rootsOf(t *topo.Topology, engine route.Engine) (roots []*topo.Node) {
	options, _, err := route.Resolve(t, route.Options{Engine: engine})
	for _, guid := range must(options, err).Roots {
		root, _ := t.ByGUID(guid)
		roots = append(roots, root)
	}
	return roots
}

func TestDefaultRoots(t *testing.T) {
	tree := must(topo.FatTree(4))
	assert.ElementsMatch(t, must(tree.Select("core-*")), rootsOf(tree, route.UpDown))

	ring := rebuild(must(topo.Ring(5, 1)), 3, noCable)
	roots := rootsOf(ring, route.UpDown)
	require.Len(t, roots, 1)
	for _, n := range ring.OfType(wire.Switch) {
		assert.LessOrEqual(t, roots[0].GUID(), n.GUID())
	}
}

func TestFatTreeRoutingRefusesOtherShapes(t *testing.T) {
	ring, options := must(topo.Ring(4, 1)), route.Options{Engine: route.FatTree}
	_, err := route.New(ring, options)
	require.ErrorContains(t, err, "ftree needs a fat tree")
	_, _, same := route.Resolve(ring, options)
	assert.Equal(t, err, same)
}

func TestFatTreeRoutingGivesEveryShiftItsOwnCables(t *testing.T) {
	tree := must(topo.FatTree(6))
	plan, hosts := must(route.New(tree, route.Options{Engine: route.FatTree})), endPorts(tree, "ca.*")
	for shift := 1; shift < len(hosts); shift++ {
		used := make(map[topo.Endpoint]bool)
		for i, from := range hosts {
			path, _ := plan.Path(from, plan.LID(hosts[(i+shift)%len(hosts)]))
			for _, exit := range path {
				require.False(t, used[exit], "shift %d", shift)
				used[exit] = true
			}
		}
	}
}

func TestPortsKeepTheirLIDsWhenTheFabricChanges(t *testing.T) {
	whole := must(topo.FatTree(4))
	first := must(route.New(whole, route.Options{LMC: 1}))
	second := must(route.New(without(whole, "edge-0-0", 1), route.Options{LMC: 1, LIDs: first.LIDs()}))
	assert.Equal(t, first.LIDs(), second.LIDs())
	_, owned := second.Owner(first.LID(must(whole.SelectPort("host-0-0-0"))))
	assert.False(t, owned)

	_, err := route.New(must(topo.FatTree(12)), route.Options{LMC: 7})
	assert.ErrorContains(t, err, "the fabric needs 55476 LIDs")
}

func TestLanesThatNoPortHasAreRefused(t *testing.T) {
	for want, options := range map[string]route.Options{
		"mapped to VL 16":  {SLToVL: wire.SLToVL{3: 16}},
		"has 65 entries":   {Arbitration: wire.VLArbitration{High: make([]wire.VLWeight, 65)}},
		"a turn for VL 15": {Arbitration: wire.VLArbitration{Low: []wire.VLWeight{{VL: 15, Weight: 1}}}},
	} {
		_, err := route.New(star, options)
		assert.ErrorContains(t, err, want)
	}
}

func BenchmarkCheckFullSubnet(b *testing.B) {
	plan := must(route.New(must(topo.FatTree(56)), route.Options{}))
	start := testenv.UserTime(b)
	for b.Loop() {
		plan.Check()
	}
	b.ReportMetric((testenv.UserTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
}
