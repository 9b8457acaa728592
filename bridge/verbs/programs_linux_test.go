package verbs_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad/group"
	"github.com/ibfab/ibfab/sim"
)

// build compiles a program of testdata.
func build(t *testing.T, name string, libraries ...string) string {
	t.Helper()
	testenv.Header(t, "infiniband/mlx4dv.h", "libibverbs-dev")
	return testenv.Compile(t, "testdata/"+name+".c", append(libraries, "-libverbs", "-lmlx4")...)
}

// onBothClocks runs a test on each clock, on a fabric of its own.
func onBothClocks(t *testing.T, name string, test func(t *testing.T, r *rig)) {
	t.Helper()
	for clockName, clock := range map[string]bridge.Clock{"real": bridge.Real, "virtual": bridge.Virtual} {
		t.Run(name+"/"+clockName, func(t *testing.T) { test(t, newRig(t, clock).counting()) })
	}
}

func TestProgramsThatUseTheVerbsRightly(t *testing.T) {
	t.Parallel()
	program := build(t, "sound")
	for _, tc := range []struct {
		check, opcodes string
		packets        int // At b. The path's MTU is 1,024.
	}{
		{"rc", "rc_write", 98},
		{"uc", "uc_", 5 + 98 + 1},
		{"ud", "ud_", 1},
		{"srq", "rc_send", 5 * 4 * 3},
		{"channels", "rc_send", 4},
		{"many", "rc_write", 1000},
	} {
		onBothClocks(t, tc.check, func(t *testing.T, r *rig) {
			t.Helper()
			r.run(program, tc.check)
			assert.Equal(t, tc.packets, r.packets("b", tc.opcodes))
		})
	}

	onBothClocks(t, "multicast", func(t *testing.T, r *rig) {
		t.Helper()
		joined := r.joinBroadcastGroup("a", "b", "c")
		r.run("env", fmt.Sprint("MGID=", netip.AddrFrom16(joined.MGID)), fmt.Sprint("MLID=", uint16(joined.MLID)), program, "multicast")
		assert.Equal(t, 2, r.packets("c", "ud_"), "the port gets each datagram once, for both of its QPs")
	})

	t.Run("port events", func(t *testing.T) {
		r := newRig(t, bridge.Virtual)
		r.Engine().At(sim.Time(sim.Second), func() { r.Fabric().SetLinkUp(r.port("a"), false) })
		r.Engine().At(sim.Time(2*sim.Second), func() { r.Fabric().SetLinkUp(r.port("a"), true) })
		r.run(program, "port-events")
	})

	t.Run("posts and polls take time, and data appears as it lands", func(t *testing.T) {
		r := newRig(t, bridge.Virtual)
		var posts, polls sim.Duration
		var landed int
		_, err := fmt.Sscan(r.run(program, "times"), (*int64)(&posts), (*int64)(&polls), &landed)
		require.NoError(t, err)
		host := r.HCA(r.port("a").Node).Adapter()
		assert.InDelta(t, int64(10*host.PostTime/sim.Nanosecond), int64(posts), 1)
		assert.InDelta(t, int64(10*host.PollTime/sim.Nanosecond), int64(polls), 1)
		// QDR carries 4,000 bytes in a microsecond. Headers, gaps between packets and the way there take some of that.
		assert.Greater(t, landed, 40*4000)
		assert.Less(t, landed, 50*4000)
	})
}

func (r *rig) joinBroadcastGroup(hosts ...string) (joined attr.MCMemberRecord) {
	r.tb.Helper()
	join := group.Request{
		MCMemberRecord: attr.MCMemberRecord{MGID: wire.BroadcastMGID(wire.DefaultPartition), PKey: wire.DefaultPKey, JoinState: attr.FullMember},
		Components:     attr.MemberToJoin | attr.MemberPKey,
	}
	r.ChangeGroups(func(ask func(topo.Endpoint, wire.Method, group.Request) (attr.MCMemberRecord, wire.MADStatus)) {
		for _, host := range hosts {
			var status wire.MADStatus
			joined, status = ask(r.port(host), wire.MethodSet, join)
			require.Zero(r.tb, status)
		}
	})
	return joined
}

func TestAProgramsMistakesHarmOnlyItself(t *testing.T) {
	t.Parallel()
	program := build(t, "faulty")
	for _, check := range []string{"local-key", "remote-key", "freed-buffer", "garbled-commands", "refusals", "overrun", "crash", "hoard"} {
		onBothClocks(t, check, func(t *testing.T, r *rig) {
			t.Helper()
			r.run(program, check)
			assert.GreaterOrEqual(t, r.packets("b", "rc_write"), 5, "the write that follows every check")
		})
	}
	for _, check := range []string{"garbled-wqe", "many-channels"} {
		t.Run(check, func(t *testing.T) { newRig(t, bridge.Virtual).run(program, check) })
	}
	assert.Contains(t, newRig(t, bridge.Real).run(program, "dlsym"), "only for a program that is linked with libibverbs")
}
