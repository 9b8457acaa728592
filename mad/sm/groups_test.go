package sm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/group"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

const broadcastMLID = wire.FirstMulticastLID

var broadcast = group.Request{
	MCMemberRecord: attr.MCMemberRecord{MGID: wire.BroadcastMGID(wire.DefaultPartition), PKey: wire.DefaultPKey, JoinState: attr.FullMember},
	Components:     attr.MemberToJoin | attr.MemberPKey,
}

func (r *rig) channel(end topo.Endpoint) group.Channel {
	agent := must(r.MAD(end).Register(mad.Registration{QP: wire.QP1, Receive: r.Member(end).Receive}))
	return group.Channel{Agent: agent, TID: agent.TID(1), Options: mad.SendOptions{Timeout: sim.Second}}
}

func (r *rig) join(ends ...topo.Endpoint) {
	for _, end := range ends {
		must(r.Member(end).Join(broadcast, r.channel(end)))
	}
}

func (r *rig) hosts() (ends []topo.Endpoint) {
	for _, node := range must(r.Topology().Select("ca.*")) {
		ends = append(ends, r.EndPort(node.Index()))
	}
	return ends
}

// flood follows the switches' own multicast tables from a host, and counts the copies that reach each other host.
func (r *rig) flood(from topo.Endpoint, mlid wire.LID) map[topo.Endpoint]int {
	copies, entry := make(map[topo.Endpoint]int), int(mlid-wire.FirstMulticastLID)
	for exits, crossed := []topo.Endpoint{from}, 0; len(exits) > 0; exits, crossed = exits[1:], crossed+1 {
		require.Less(r.t, crossed, 2*r.Topology().Len(), "the tables have a loop")
		in, _ := r.Topology().Node(exits[0].Node).Peer(exits[0].Port)
		node := r.Topology().Node(in.Node)
		switch {
		case r.Fabric().Port(exits[0]).State() != wire.PortActive:
		case node.Type() != wire.Switch:
			copies[in]++
		case attr.SwitchInfoOf(r.SMA(in.Node)).MulticastFDBTop >= mlid:
			for port := range node.Peers() {
				var block attr.MulticastBlock
				data, _ := r.SMA(in.Node).Get(0, wire.AttrMulticastForwardingTable, uint32(port/16)<<28|uint32(entry/32))
				if attr.Decode(&block, data[:]); port != in.Port && block[entry%32]>>(port%16)&1 != 0 {
					exits = append(exits, topo.Endpoint{Node: in.Node, Port: port})
				}
			}
		}
	}
	return copies
}

// requireTree requires that a packet of any member reaches each other member once, and no other host.
func (r *rig) requireTree(mlid wire.LID, members []topo.Endpoint) {
	r.t.Helper()
	for _, from := range members {
		want := make(map[topo.Endpoint]int)
		for _, to := range members {
			want[to] = 1
		}
		delete(want, from)
		require.Equal(r.t, want, r.flood(from, mlid), "from %v", r.Topology().Node(from.Node))
	}
}

func TestTreesFollowJoinsLeavesAndFailures(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			cables := []*topo.Topology{must(topo.FatTree(4)), must(topo.Torus([]int{3, 4}, 1)), must(topo.Ring(5, 20))}[seed%3]
			r := upRig(t, cables, testbed.Options{Route: route.Options{Engine: []route.Engine{route.MinHop, route.UpDown}[seed%2]}})
			r.loseSMPs(sim.Certain / 50)
			trunks := slices.DeleteFunc(slices.Collect(cables.Cables()), func(c topo.Cable) bool {
				return cables.Node(c.A.Node).Type() != wire.Switch || cables.Node(c.B.Node).Type() != wire.Switch
			})
			var members []topo.Endpoint
			for range 4 {
				cut := trunks[random.IntN(len(trunks))].A
				hosts := r.hosts()
				for i, pick := range random.Perm(len(hosts))[:6] {
					if end := hosts[pick]; slices.Contains(members, end) {
						must(r.Member(end).Leave(broadcast, r.channel(end)))
						members = slices.DeleteFunc(members, func(other topo.Endpoint) bool { return other == end })
					} else {
						r.join(end)
						members = append(members, end)
					}
					if r.RunFor(sim.Duration(random.IntN(600)) * sim.Microsecond); i == 5 { // The failure may meet a writing of trees.
						r.RunFor(30 * sim.Microsecond)
						r.Fabric().SetLinkUp(cut, false)
					}
				}
				r.RunFor(15 * sim.Second)
				r.requireTree(broadcastMLID, members)
				r.Fabric().SetLinkUp(cut, true)
				r.RunFor(15 * sim.Second)
				r.requireTree(broadcastMLID, members)
			}
		})
	}
}

func TestOthersJoinsNeverDisturbTheMembers(t *testing.T) {
	r := upRig(t, must(topo.Torus([]int{4, 4}, 1)), testbed.Options{})
	hosts := r.hosts()
	r.join(hosts[0], hosts[1])
	r.RunFor(5 * sim.Millisecond)
	for _, end := range hosts[2:] {
		r.join(end)
		for range 40 {
			r.RunFor(2 * sim.Microsecond)
			require.Equal(t, 1, r.flood(hosts[0], broadcastMLID)[hosts[1]])
		}
		r.RunFor(sim.Millisecond)
	}
	r.requireTree(broadcastMLID, hosts)
}

func TestJoinsAreWrittenInBatchesAndAreNoSweeps(t *testing.T) {
	r := upRig(t, must(topo.FatTree(8)), testbed.Options{})
	written, sweeps := r.record(sets(wire.AttrMulticastForwardingTable)), r.manager.Stats().Sweeps
	r.join(r.hosts()...)
	r.RunFor(20 * sim.Millisecond)
	r.requireTree(broadcastMLID, r.hosts())
	// The tree has 32 edge switches, 8 above them and a core. One Set for each join would be 128 and more.
	assert.Less(t, len(*written), 2*41)
	assert.Equal(t, sweeps, r.manager.Stats().Sweeps)
	r.RunFor(11 * sim.Second)
	assert.Equal(t, 1, r.ups, "the next periodic sweep finds nothing to declare")
}

func TestMembersReturnAfterARestartAndStaleBranchesGo(t *testing.T) {
	r := upRig(t, must(topo.FatTree(4)), testbed.Options{})
	hosts := r.hosts()
	r.join(hosts...)
	r.RunFor(sim.Second)
	r.HCA(r.home.Node).Crash()
	require.NoError(t, r.manager.Resume())
	r.RunFor(20 * sim.Millisecond)
	r.requireTree(broadcastMLID, hosts)
	assert.Equal(t, group.Stats{Rejoins: 1}, r.Member(hosts[5]).Stats())
}

func TestHostsBeyondAMendedLinkAreAskedToJoinAgain(t *testing.T) {
	r := upRig(t, must(topo.Cables([]string{"s1", "s2"}, []topo.Link{
		{A: "mgr", PortA: 1, B: "s1", PortB: 1}, {A: "s1", PortA: 2, B: "s2", PortB: 1}, {A: "far", PortA: 1, B: "s2", PortB: 2},
	})), testbed.Options{})
	c := r.client("mgr")
	r.join(r.hosts()...)
	r.RunFor(sim.Second)
	r.Fabric().SetLinkUp(r.at("s1", 2), false)
	r.RunFor(2 * sim.Second)
	assert.Len(t, table(c, wire.AttrMCMemberRecord, 0, attr.MCMemberRecord{}), 1)
	r.Fabric().SetLinkUp(r.at("s1", 2), true)
	r.RunFor(2 * sim.Second)
	r.requireTree(broadcastMLID, r.hosts())
}

// The pauses are those of Linux's ipoib_multicast.c, and the waits for an answer those of its multicast.c and sa_query.c.
func TestAMemberBacksOffAsIPoIBDoes(t *testing.T) {
	r := upRig(t, must(topo.Star("mgr", "a")), testbed.Options{})
	joins := fabric.On(fabric.Tx).Where(fabric.MADClassField, uint64(wire.ClassSA)).Where(fabric.MADMethodField, uint64(wire.MethodSet))
	var tenths []int // Of a second.
	start := r.Engine().Now()
	r.Fabric().Observe(joins, func(e *fabric.Event) { tenths = append(tenths, int(10*e.At.Sub(start)/sim.Second)) })
	impossible := broadcast
	impossible.QKey, impossible.Components = 1, broadcast.Components|attr.MemberQKey
	must(r.Member(r.port("a")).Join(impossible, r.channel(r.port("a"))))
	r.RunFor(50 * sim.Second)
	r.harm(fabric.PacketFault{Harm: fabric.Lose, Match: joins, Rate: sim.Certain})
	r.RunFor(55 * sim.Second)
	must(r.Member(r.port("a")).Leave(broadcast, r.channel(r.port("a"))))
	r.RunFor(50 * sim.Second)
	want := []int{0, 20, 60, 140, 300, 460} // These are refused at once.
	const tries, wait, pause = 11, 3, 160
	for join := range 3 {
		for try := range tries {
			want = append(want, 620+join*(tries*wait+pause)+try*wait)
		}
	}
	assert.Equal(t, want, tenths)
}

func (c *client) create(mgid wire.GID, partition wire.PKey, state attr.JoinState) response {
	r := attr.MCMemberRecord{MGID: mgid, PortGID: c.gid(c.node), PKey: partition | wire.FullMember, JoinState: state}
	return c.ask(wire.MethodSet, wire.AttrMCMemberRecord, attr.MemberToCreate, &r)
}

func TestTraps66And67ReachTheGroupsPartition(t *testing.T) {
	cables := must(topo.Star("mgr", "in", "out", "guest"))
	guid := func(node string) wire.GUID { return cables.PortGUID(must(cables.SelectPort(node))) }
	blue := route.Partition{PKey: 0x20, Full: []wire.GUID{guid("in"), guid("guest")}}
	r := upRig(t, cables, testbed.Options{Route: route.Options{Partitions: must(route.NewPartitions(blue))}})
	in, out, guest, mgid := r.client("in"), r.client("out"), r.client("guest"), must(wire.ParseMGID("ff12::1"))
	for _, c := range []*client{in, out} {
		for _, trap := range []uint16{wire.TrapGroupCreated, wire.TrapGroupDeleted} {
			info := attr.InformInfo{FirstLID: attr.AnyLID, Generic: 1, Subscribe: 1, Type: attr.AnyNoticeType, Trap: trap, Producer: attr.AnyProducer}
			require.Zero(t, new(c.ask(wire.MethodSet, wire.AttrInformInfo, 0, &info)).Status())
		}
	}
	require.Zero(t, new(guest.create(mgid, 0x20, attr.FullMember)).Status())
	require.Zero(t, new(in.create(mgid, 0x20, attr.NonMember)).Status())
	r.Fabric().SetLinkUp(r.port("guest"), false)
	r.RunFor(sim.Second)

	var told []string
	for _, notice := range in.reports {
		var about attr.ServiceDetails
		attr.Decode(&about, notice.Details[:])
		told = append(told, fmt.Sprint(notice.Trap, " ", about.GID))
	}
	assert.Equal(t, []string{"66 ff12::1", "67 ff12::1"}, told)
	assert.Empty(t, out.reports)
	assert.Empty(t, table(in, wire.AttrMCMemberRecord, attr.MemberMGID, attr.MCMemberRecord{MGID: mgid}), "a non-member does not keep the group")
}

func TestNoMoreGroupsThanASwitchHolds(t *testing.T) {
	r := newRig(t, must(topo.Star("mgr", "a", "b")), testbed.Options{}).bringUp("mgr", sm.Config{SweepInterval: -1})
	a, b := r.client("a"), r.client("b")
	numbered := func(n int) wire.GID { return wire.NewGID(0xff12<<48, wire.GUID(n)) }
	for n := 1; n < 1024; n++ { // The broadcast group is the first.
		require.Zero(t, new(a.create(numbered(n), wire.DefaultPartition, attr.FullMember)).Status())
	}
	assert.Equal(t, wire.StatusNoResources, new(a.create(numbered(1024), wire.DefaultPartition, attr.FullMember)).Status())
	require.Zero(t, new(b.create(numbered(1023), wire.DefaultPartition, attr.FullMember)).Status())
	r.requireTree(0xc3ff, []topo.Endpoint{r.port("a"), r.port("b")})

	leave := attr.MCMemberRecord{MGID: numbered(7), PortGID: r.gid("a"), JoinState: attr.FullMember}
	require.Zero(t, new(a.ask(wire.MethodDelete, wire.AttrMCMemberRecord, attr.MemberToJoin, &leave)).Status())
	assert.Zero(t, new(a.create(numbered(1024), wire.DefaultPartition, attr.FullMember)).Status())
}

func TestAServiceLastsForItsLease(t *testing.T) {
	c := upRig(t, must(topo.Star("mgr", "a")), testbed.Options{}).client("a")
	register := func(id uint64, lease uint32) {
		r := attr.ServiceRecord{ID: id, GID: c.gid("a"), Lease: lease}
		require.Zero(t, new(c.ask(wire.MethodSet, wire.AttrServiceRecord, attr.ServiceID|attr.ServiceGID|attr.ServiceLease, &r)).Status())
	}
	after := func(d sim.Duration) (ids []uint64) {
		c.RunFor(d)
		for _, r := range table(c, wire.AttrServiceRecord, 0, attr.ServiceRecord{}) {
			ids = append(ids, r.ID)
		}
		return ids
	}
	register(1, 5)
	register(2, 5)
	register(3, attr.EndlessLease-1)
	assert.Equal(t, []uint64{3, 2, 1}, after(4*sim.Second))
	register(2, 5)
	assert.Equal(t, []uint64{3, 2}, after(sim.Second))
	assert.Equal(t, []uint64{3}, after(4*sim.Second))
}
