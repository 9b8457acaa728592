//go:build linux

package bridge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/group"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func TestOsmtestsGroupsAndServicesPassAgainstTheBuiltInSA(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "osmtest", "opensm")
	r := newRigWith(t, fatTree(t, 4), testbed.Options{}, Options{Clock: Virtual}).byBuiltInSM(sm.Config{})
	assert.Contains(t, r.tool("osmtest -l stdout -f m"), `OSMTEST: TEST "Multicast" PASS`)
	assert.Contains(t, r.tool("osmtest -l stdout -f s"), `OSMTEST: TEST "Services Registration" PASS`)
}

func TestSaqueryListsTheSameGroupsOfBothSAs(t *testing.T) {
	t.Parallel()
	const conf = "b=0x20, ipoib, mtu=5, rate=7, sl=2 :\n mgid=ff12:601b::2\n mgid=ff12::1,sl=1,scope=5,scope=8\n ALL=full;\nDefault=0x7fff, ipoib : ALL=full;\n"
	partitions, err := route.ReadPartitions("conf", strings.NewReader(conf))
	require.NoError(t, err)
	cables := readTopology(t, twoSwitches)
	asker, err := cables.SelectPort("ca.last")
	require.NoError(t, err)
	listed, err := route.NewPartitions(route.Partition{PKey: 0x30, Full: []wire.GUID{cables.PortGUID(asker)}})
	require.NoError(t, err)
	for _, tc := range []struct {
		partitions *route.Partitions
		conf       []byte
		groups     int
	}{{nil, nil, 1}, {partitions, []byte(conf), 5}, {listed, []byte(listed.String()), 2}} {
		builtIn := newRigWith(t, cables, testbed.Options{Route: route.Options{Partitions: tc.partitions}}, Options{}).byBuiltInSM(sm.Config{})
		openSM := newRig(t, cables).byOpenSM(OpenSM{Partitions: tc.conf})
		for _, query := range []string{"saquery -g", "saquery MCMR"} {
			want := openSM.tool(query)
			assert.Equal(t, want, builtIn.tool(query))
			assert.Len(t, linesWith(want, "MGID"), tc.groups)
		}
	}
}

func TestIbtracertFollowsATreeOfTheBuiltInSM(t *testing.T) {
	t.Parallel()
	r := newRig(t, fatTree(t, 4)).byBuiltInSM(sm.Config{})
	join := group.Request{
		MCMemberRecord: attr.MCMemberRecord{MGID: wire.BroadcastMGID(wire.DefaultPartition), JoinState: attr.FullMember},
		Components:     attr.MemberToJoin,
	}
	for _, host := range []string{"host-0-0-1", "host-0-1-0", "host-3-1-1"} {
		member := r.bed.Member(r.port(host))
		agent, err := r.bed.MAD(r.port(host)).Register(mad.Registration{QP: wire.QP1, Receive: member.Receive})
		require.NoError(t, err)
		_, err = member.Join(join, group.Channel{Agent: agent, TID: agent.TID(1), Options: mad.SendOptions{Timeout: sim.Second}})
		require.NoError(t, err)
	}
	r.bed.RunFor(10 * sim.Millisecond)
	trace := func(to string) (output string, status int) {
		return r.launch("ca.first", "ibtracert", "-m", "0xc000", r.lidOf("host-0-0-1"), r.lidOf(to)).finish()
	}
	for to, switches := range map[string]int{"host-0-1-0": 3, "host-3-1-1": 5} {
		output, status := trace(to)
		assert.Zero(t, status, output)
		assert.Len(t, linesWith(output, "-> switch"), switches, output)
		assert.Contains(t, output, `"`+to+`"`)
	}
	output, _ := trace("host-2-0-0")
	assert.Contains(t, output, "can't find a multicast route")
}
