package route_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

type groupsByNode = map[topo.NodeIndex]*route.PortGroups

func groupsOf(fabric *topo.Topology, plan *route.Plan) groupsByNode {
	return route.DerivePortGroups(fabric, plan.ForwardingTable, func(topo.Endpoint) bool { return true })
}

// walkGroups follows every way that the groups allow between every two hosts that have a static route. It demands that each is as
// long as that route, and adds its turns to those given. It returns how many ways there are beyond the static ones.
func walkGroups(t *testing.T, fabric *topo.Topology, plan *route.Plan, groups groupsByNode, turns map[turn]bool) (others int) {
	t.Helper()
	var walk func(last, to topo.Endpoint, lid wire.LID, left int)
	walk = func(last, to topo.Endpoint, lid wire.LID, left int) {
		at, _ := fabric.Node(last.Node).Peer(last.Port)
		if left == 0 {
			require.Equal(t, to, at)
			others++
			return
		}
		exits := groups[at.Node].Of(lid)
		if left == 1 {
			require.Empty(t, exits)
			exits = plan.ForwardingTable(at.Node)[lid:][:1]
		}
		require.NotEmpty(t, exits)
		for _, port := range exits {
			next := topo.Endpoint{Node: at.Node, Port: port}
			turns[turn{last, next}] = true
			walk(next, to, lid, left-1)
		}
	}
	hosts := endPorts(fabric, "ca.*")
	for _, from := range hosts {
		for _, to := range hosts {
			for offset := range wire.LID(1) << plan.LMC(to) {
				if path, arrives := plan.Path(from, plan.LID(to)+offset); arrives && len(path) > 0 {
					walk(from, to, plan.LID(to)+offset, len(path)-1)
					others--
				}
			}
		}
	}
	return others
}

// In a fat tree of radix k, two hosts have k/2 shortest paths within a pod, and (k/2)² between pods.
func TestGroupsOfAFatTreeHoldEveryShortestPath(t *testing.T) {
	const half = 3
	tree := must(topo.FatTree(2 * half))
	const hosts, inPod = 2 * half * half * half, half * half
	for _, engine := range engines {
		plan := must(route.New(tree, route.Options{Engine: engine}))
		others := walkGroups(t, tree, plan, groupsOf(tree, plan), map[turn]bool{})
		assert.Equal(t, hosts*((inPod-half)*(half-1)+(hosts-inPod)*(half*half-1)), others, engine)
		assert.Equal(t, route.GroupFindings{Largest: half}, plan.Check().Groups)
	}
}

func TestGroupsAddNoCreditLoop(t *testing.T) {
	shapes := []*topo.Topology{
		must(topo.FatTree(4)), must(topo.Torus([]int{4, 4}, 1)), must(topo.Ring(4, 1)), must(topo.Dragonfly(4, 3, 1)), oddities(),
		must(topo.DragonflyPlus(4, topo.Pod{Leaves: 2, Spines: 2, Hosts: 2}, 1)), must(topo.Torus([]int{2, 2, 2}, 1)),
	}
	loopFree, withChoice := 0, 0
	for seed := range uint64(140) {
		random := rand.New(rand.NewPCG(seed, 2))
		fabric := rebuild(shapes[seed%7], seed, func(topo.Cable) bool { return random.Uint64N(16) < seed%4 })
		for _, engine := range []route.Engine{route.MinHop, route.UpDown} {
			plan := must(route.New(fabric, route.Options{Engine: engine, LMC: uint8(seed / 7 % 2)}))
			turns := turnsOf(fabric, plan)
			staticLoop := hasCycle(turns)
			others := walkGroups(t, fabric, plan, groupsOf(fabric, plan), turns)
			require.Equal(t, staticLoop, hasCycle(turns), "seed %d, %v", seed, engine)
			require.Equal(t, staticLoop, len(plan.Check().Groups.CreditLoop) > 0, "seed %d, %v", seed, engine)
			if !staticLoop {
				loopFree, withChoice = loopFree+1, withChoice+min(others, 1)
			}
		}
	}
	assert.Greater(t, withChoice, loopFree/2)
}

func TestGroupsOfTheGeneratedClustersHaveNoCreditLoop(t *testing.T) {
	pod := topo.Pod{Leaves: 4, Spines: 3, Hosts: 2, Cables: 2, Rails: 2}
	for name, c := range map[string]struct {
		fabric  *topo.Topology
		largest int
	}{
		"two levels":                           {must(topo.LeafSpine(pod, topo.Core{})), 6},
		"three levels":                         {must(topo.LeafSpine(topo.Pod{Leaves: 2, Spines: 2, Hosts: 2}, topo.Core{Pods: 3, Cores: 6, Cables: 1})), 3},
		"Dragonfly+, a cable from every spine": {must(topo.DragonflyPlus(4, pod, 3)), 6},
		"Dragonfly+, fewer cables than spines": {must(topo.DragonflyPlus(5, pod, 2)), 6},
		"Dragonfly+, more cables than spines":  {must(topo.DragonflyPlus(3, pod, 7)), 6},
	} {
		for _, engine := range []route.Engine{route.MinHop, route.DefaultEngine(c.fabric)} {
			plan := must(route.New(c.fabric, route.Options{Engine: engine}))
			turns := turnsOf(c.fabric, plan)
			assert.Positive(t, walkGroups(t, c.fabric, plan, groupsOf(c.fabric, plan), turns), name)
			assert.False(t, hasCycle(turns), name)
			assert.Equal(t, route.GroupFindings{Largest: c.largest}, plan.Check().Groups, name)
		}
	}
}

func TestGroupsLeaveOutAPortBehindWhichNoLinkWorks(t *testing.T) {
	tree := must(topo.FatTree(4))
	plan := must(route.New(tree, route.Options{Engine: route.FatTree}))
	near, far := must(tree.SelectOne("edge-0-0")).Index(), must(tree.SelectOne("edge-1-0")).Index()
	cut := topo.Endpoint{Node: near, Port: 3}
	otherEnd, _ := tree.Node(near).Peer(cut.Port)
	groups := route.DerivePortGroups(tree, plan.ForwardingTable, func(end topo.Endpoint) bool { return end != cut && end != otherEnd })

	lidOf := func(host string) wire.LID { return plan.LID(must(tree.SelectPort(host))) }
	assert.Equal(t, []wire.PortNum{4}, groups[near].Of(lidOf("host-1-0-0")))
	assert.Equal(t, []wire.PortNum{4}, groups[far].Of(lidOf("host-0-0-0")), "the cut is three cables away")
	assert.Equal(t, []wire.PortNum{3, 4}, groups[far].Of(lidOf("host-0-1-0")))
}
