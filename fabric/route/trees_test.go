package route_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// crossed returns the switches of a group's tree.
func crossed(cables *topo.Topology, plan *route.Plan, mlid wire.LID, hosts ...string) (switches []wire.GUID) {
	var members []wire.GUID
	for _, node := range must(cables.Select(hosts...)) {
		members = append(members, node.PortGUID(1))
	}
	for _, index := range plan.NewTrees().Update([]wire.LID{mlid}, func(wire.LID) []wire.GUID { return members }) {
		switches = append(switches, cables.Node(index).GUID())
	}
	return switches
}

func TestATreeCrossesNoSpareSwitch(t *testing.T) {
	cables := must(topo.FatTree(4))
	plan := must(route.New(cables, route.Options{}))
	for want, hosts := range map[int][]string{
		0: {"host-0-0-0"}, 1: {"host-0-0-*"}, 3: {"host-0-*"}, 5: {"host-0-0-0", "host-3-1-1"}, 8 + 4 + 1: {"host-*"},
	} {
		assert.Len(t, crossed(cables, plan, wire.FirstMulticastLID, hosts...), want, hosts)
	}
}

func TestGroupsSpreadOverTheCoresAndOnlyThoseOfAFailedOneMove(t *testing.T) {
	cables := must(topo.FatTree(4))
	cores := must(cables.Select("core-*"))
	damaged := rebuild(cables, 1, func(c topo.Cable) bool {
		end := topo.Endpoint{Node: cores[0].Index(), Port: 1}
		return c.A == end || c.B == end
	})
	plan, mended := must(route.New(cables, route.Options{})), must(route.New(damaged, route.Options{}))
	groupsAt := make(map[wire.GUID]int)
	for mlid := wire.FirstMulticastLID; mlid < wire.FirstMulticastLID+400; mlid++ {
		before, after, failedSoFar := crossed(cables, plan, mlid, "ca.*"), crossed(damaged, mended, mlid, "ca.*"), groupsAt[cores[0].GUID()]
		for _, guid := range before {
			groupsAt[guid]++
		}
		if assert.NotContains(t, after, cores[0].GUID()); groupsAt[cores[0].GUID()] == failedSoFar {
			assert.Equal(t, before, after)
		}
	}
	for _, core := range cores {
		assert.InDelta(t, 100, groupsAt[core.GUID()], 30, core)
	}
}
