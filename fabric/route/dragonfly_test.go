package route_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
)

var byDragonfly = route.Options{Engine: route.DragonflyPlus}

// routesByCable returns the distinct loads of the directed links, by the first letters of the switches at their ends, such as "ls".
func routesByCable(fabric *topo.Topology, found *route.Findings) map[string][]int64 {
	loads := map[string][]int64{}
	for _, load := range found.Loads {
		cable, _ := fabric.CableAt(load.Port)
		kind := fabric.Node(cable.A.Node).ID()[:1] + fabric.Node(cable.B.Node).ID()[:1]
		if !slices.Contains(loads[kind], load.Routes) {
			loads[kind] = append(loads[kind], load.Routes)
		}
	}
	return loads
}

// worstShift returns the most flows that share a link when every CA sends to the one so many places on.
func worstShift(fabric *topo.Topology, plan *route.Plan, offsets ...int) (worst int) {
	ends := endPorts(fabric, "ca.*")
	for _, offset := range offsets {
		flows := map[topo.Endpoint]int{}
		for i, from := range ends {
			path, _ := plan.Path(from, plan.LID(ends[(i+offset)%len(ends)]))
			for _, exit := range path {
				flows[exit]++
				worst = max(worst, flows[exit])
			}
		}
	}
	return worst
}

// With even loads, a link out of a leaf carries that leaf's share of the routes to all other adapters, and one out of a pod the pod's.
func TestFatTreeLoadsSuperPODsEvenly(t *testing.T) {
	for _, tc := range []struct {
		pod  topo.Pod
		core topo.Core
		want map[string][]int64
	}{
		{topo.Pod{Leaves: 16, Spines: 8, Hosts: 32, Cables: 4, Rails: 8}, topo.Core{}, map[string][]int64{"ls": {512 - 32}, "sl": {512 - 32}}},
		{topo.Pod{Leaves: 32, Spines: 16, Hosts: 32, Cables: 2, Rails: 8}, topo.Core{}, map[string][]int64{"ls": {1024 - 32}, "sl": {1024 - 32}}},
		{
			topo.Pod{Leaves: 32, Spines: 32, Hosts: 32, Rails: 8},
			topo.Core{Pods: 4, Cores: 64},
			map[string][]int64{"ls": {4096 - 32}, "sl": {4096 - 32}, "sc": {4096 - 1024}, "cs": {4096 - 1024}},
		},
	} {
		fabric := must(topo.LeafSpine(tc.pod, tc.core))
		plan := must(route.New(fabric, route.Options{Engine: route.FatTree}))
		found := plan.Check()
		assert.True(t, found.Passed())
		assert.Equal(t, tc.want, routesByCable(fabric, &found))
		assert.Equal(t, 1, worstShift(fabric, plan, 8, 8*5, 8*32, 8*37), "hosts that send along their rails share no link")
	}
}

func TestDragonflyPlusLoadsGlobalCablesEvenly(t *testing.T) {
	const groups, inGroup = 5, 4 * 12
	for _, global := range []int{1, 2, 3, 4, 6, 8, 12} {
		fabric := must(topo.DragonflyPlus(groups, topo.Pod{Leaves: 4, Spines: 4, Hosts: 12, Cables: 3}, global))
		plan := must(route.New(fabric, byDragonfly))
		found := plan.Check()
		require.True(t, found.Passed())
		assert.Zero(t, found.Omitted.Count)
		assert.Empty(t, plan.Warnings())
		loads := routesByCable(fabric, &found)
		assert.Equal(t, []int64{int64(inGroup * inGroup / global)}, loads["ss"], "%d global cables", global)
		assert.Equal(t, inGroup/global, worstShift(fabric, plan, inGroup), "%d global cables", global)
		if global%4 == 0 {
			assert.Equal(t, []int64{groups*inGroup - 12}, loads["ls"], "%d global cables", global)
			assert.Equal(t, []int64{groups*inGroup - 12}, loads["sl"], "%d global cables", global)
		}
	}
}

func TestDragonflyPlusGivesEachLIDOfAPortItsOwnGlobalCable(t *testing.T) {
	fabric := must(topo.DragonflyPlus(2, topo.Pod{Leaves: 1, Spines: 2, Hosts: 1}, 4))
	plan, ends := must(route.New(fabric, route.Options{Engine: route.DragonflyPlus, LMC: 2})), endPorts(fabric, "ca.*")
	globals := map[topo.Endpoint]bool{}
	for lid := plan.LID(ends[1]); lid < plan.LID(ends[1])+4; lid++ {
		path, _ := plan.Path(ends[0], lid)
		require.Len(t, path, 5)
		globals[path[2]] = true
	}
	assert.Len(t, globals, 4)
}

func TestDragonflyPlusDetoursWithoutACreditLoop(t *testing.T) {
	random, detours, minHopLoops := rand.New(rand.NewPCG(1, 2)), 0, 0
	for seed := range uint64(400) {
		pod := topo.Pod{Leaves: 1 + random.IntN(3), Spines: 1 + random.IntN(3), Hosts: 1 + random.IntN(2), Cables: 1 + random.IntN(2)}
		whole := must(topo.DragonflyPlus(2+random.IntN(5), pod, 1+random.IntN(3)))
		fabric := rebuild(whole, seed, func(topo.Cable) bool { return random.IntN(12) == 0 })
		plan := must(route.New(fabric, byDragonfly))
		found, ends := plan.Check(), endPorts(fabric, "*")
		for _, from := range ends[:min(len(ends), 6)] {
			for to := range distances(fabric, from) {
				path, arrives := plan.Path(from, plan.LID(to))
				require.True(t, arrives, "seed %d", seed)
				if from.Port != 0 && to.Port != 0 && len(path) > 5 {
					detours++
				}
			}
		}
		if slices.ContainsFunc(plan.Warnings(), func(w error) bool { return strings.Contains(w.Error(), "credit loop") }) {
			continue
		}
		require.Empty(t, found.CreditLoop, "seed %d", seed)
		minHopLoops += min(1, len(must(route.New(fabric, route.Options{})).Check().CreditLoop))
	}
	assert.Positive(t, detours)
	assert.Positive(t, minHopLoops, "the failures are of a kind that can make a loop")
}

func TestDragonflyPlusRefusesOtherFabrics(t *testing.T) {
	_, err := route.New(must(topo.Ring(4, 1)), byDragonfly)
	require.ErrorContains(t, err, "both have hosts")
	_, err = route.New(must(topo.Cables([]string{"l", "s1", "s2"}, []topo.Link{
		{A: "a", PortA: 1, B: "l", PortB: 1}, {A: "l", PortA: 2, B: "s1", PortB: 1}, {A: "l", PortA: 3, B: "s2", PortB: 1}, {A: "s1", PortA: 2, B: "s2", PortB: 2},
	})), byDragonfly)
	require.ErrorContains(t, err, "of one group are cabled")
}
