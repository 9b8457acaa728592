package sm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func sets(attribute wire.Attribute) fabric.Matcher {
	return smpsSent().Where(fabric.MADMethodField, uint64(wire.MethodSet)).Where(fabric.MADAttrField, uint64(attribute))
}

func TestRoutesAroundADeadLinkAndBack(t *testing.T) {
	for _, engine := range []route.Engine{route.MinHop, route.UpDown, route.FatTree} {
		r := upRig(t, must(topo.FatTree(8)), testbed.Options{Route: route.Options{Engine: engine}})
		var before [][]wire.PortNum
		for node := range r.Topology().Nodes() {
			before = append(before, slices.Clone(r.SMA(node.Index()).Forwarding()))
		}
		written := r.record(sets(wire.AttrLinearForwardingTable))

		r.Fabric().SetLinkUp(r.at("agg-1-0", 5), false)
		r.RunFor(20 * sim.Millisecond)
		if r.requireAllDeliver("ca.*"); engine != route.UpDown { // That has no route from one root to another.
			r.requireAllDeliver("*")
		}
		changed := 0
		for node, old := range before {
			now := slices.Collect(slices.Chunk(r.SMA(topo.NodeIndex(node)).Forwarding(), attr.LIDsPerBlock))
			for i, block := range slices.Collect(slices.Chunk(old, attr.LIDsPerBlock)) {
				if !slices.Equal(block, now[i]) {
					changed++
				}
			}
		}
		assert.Positive(t, changed)
		assert.Len(t, *written, changed, "%v writes only the blocks that change", engine)

		// Its switches may not send another trap for a second.
		r.Fabric().SetLinkUp(r.at("agg-1-0", 5), true)
		r.RunFor(50 * sim.Millisecond)
		r.requireInstantTables()
		assert.Empty(t, r.problems)
	}
}

func TestRoutesAroundASwitchThatFallsSilent(t *testing.T) {
	r := upRig(t, must(topo.FatTree(4)), testbed.Options{})
	r.Fabric().SetStalled(r.port("agg-0-0").Node, true)
	r.RunFor(15 * sim.Second)
	hosts := must(r.Topology().Select("ca.*"))
	for _, node := range must(r.Topology().Select("edge-0-*", "core-0-*")) {
		for _, host := range hosts {
			next, _ := node.Peer(r.SMA(node.Index()).Forwarding()[r.LID(r.EndPort(host.Index()))])
			require.NotEqual(t, r.port("agg-0-0").Node, next.Node)
		}
	}
	r.requireAllDeliver("ca.*")
	require.NotEmpty(t, r.problems)

	r.Fabric().SetStalled(r.port("agg-0-0").Node, false)
	r.RunFor(15 * sim.Second)
	r.requireInstantTables()
}

func TestLeavesOutANodeThatTakesNoSets(t *testing.T) {
	r := newRig(t, must(topo.Star("mgr", "a", "deaf")), testbed.Options{})
	deaf := r.port("deaf")
	fault := r.harm(fabric.PacketFault{Harm: fabric.Lose, Rate: sim.Certain, Match: fabric.On(fabric.Forward).
		Where(fabric.PortField, 3).Where(fabric.MADMethodField, uint64(wire.MethodSet))})
	r.bringUp("mgr", sm.Config{}).requireAllDeliver("mgr", "a", "switch-0")
	assert.Equal(t, wire.PortInit, r.Fabric().Port(deaf).State())
	require.Len(t, r.problems, 1)
	require.ErrorContains(t, r.problems[0], `leaves out "deaf"`)

	fault.Stop()
	r.RunFor(11 * sim.Second)
	r.requireInstantTables()
}

func TestAHostThatReturnsElsewhereKeepsItsLID(t *testing.T) {
	r := upRig(t, oddCables(), testbed.Options{})
	lid := r.lid("a")
	r.Fabric().Unplug(r.port("a"))
	r.Fabric().Unplug(r.at("s1", 1))
	r.RunFor(sim.Millisecond)
	assert.Equal(t, wire.NoPort, r.SMA(r.port("s1").Node).Forwarding()[lid])
	require.NoError(t, r.Fabric().Plug(r.port("a"), r.at("s1", 2), wire.LinkRate{Width: 4, Speed: wire.QDR}))
	r.RunFor(10 * sim.Millisecond)
	assert.Equal(t, lid, r.lid("a"))
	r.requireAllDeliver("*")
}

func TestStartsAfreshAfterItsHostHasCrashed(t *testing.T) {
	r := upRig(t, must(topo.FatTree(4)), testbed.Options{Route: everySetting()})
	r.manager.Sweep()
	r.RunFor(10 * sim.Microsecond)
	require.True(t, r.manager.Busy())
	r.Fabric().SetPower(r.home.Node, false)
	r.HCA(r.home.Node).Crash()
	before, lid := r.manager.Stats(), r.lid("ca.last")
	r.Fabric().SetLinkUp(r.port("ca.last"), false)
	r.RunFor(sim.Minute)
	assert.Equal(t, before, r.manager.Stats())
	assert.False(t, r.manager.Busy())

	written := r.record(sets(wire.AttrLinearForwardingTable))
	r.Fabric().SetPower(r.home.Node, true)
	require.NoError(t, r.manager.Resume())
	r.RunFor(100 * sim.Millisecond)
	assert.Len(t, *written, 20*2, "it has forgotten both blocks of every switch")
	assert.Equal(t, 2, r.ups)

	r.Fabric().Port(r.port("ca.last")).SetLID(0, 0)
	r.Fabric().SetLinkUp(r.port("ca.last"), true)
	r.RunFor(11 * sim.Second)
	assert.Equal(t, lid, r.lid("ca.last"), "it remembers the LID of a port that was away")
	r.requireInstantTables()
	assert.Empty(t, r.problems)
}

// Whatever fails, and whenever, the subnet is whole again once all is mended.
func TestRecoversFromAnyFaults(t *testing.T) {
	shapes := []*topo.Topology{must(topo.FatTree(4)), must(topo.Ring(5, 1)), oddCables()}
	rapid.Check(t, func(rt *rapid.T) {
		cables := shapes[rapid.IntRange(0, len(shapes)-1).Draw(rt, "shape")]
		r := newRig(rapidTB{t, rt}, cables, testbed.Options{Route: everySetting(), Fabric: fabric.Config{Seed: sim.Seed(rapid.Uint8().Draw(rt, "seed"))}})
		r.home = r.port(rapid.SampledFrom([]string{"ca.first", "switch.last"}).Draw(rt, "home"))
		loss := r.loseSMPs(sim.Percent * sim.Chance(rapid.IntRange(0, 2).Draw(rt, "loss")))
		r.manager = must(r.StartManager(r.home, r.hooked(sm.Config{})))

		run := func(d sim.Duration) {
			const enoughEvents = 5_000_000
			require.True(rt, r.Engine().Advance(r.Engine().Now().Add(d), enoughEvents), "it does not come to rest: %+v", r.manager.Stats())
		}
		links := slices.Collect(cables.Cables())
		for range rapid.IntRange(1, 12).Draw(rt, "faults") {
			run(sim.Microsecond << rapid.IntRange(3, 22).Draw(rt, "pause"))
			end, broken := links[rapid.IntRange(0, min(len(links)-1, 23)).Draw(rt, "link")*7%len(links)].B, rapid.Bool().Draw(rt, "broken")
			switch rapid.IntRange(0, 3).Draw(rt, "kind") {
			case 0:
				r.Fabric().SetLinkUp(end, !broken)
			case 1:
				r.Fabric().SetPower(end.Node, !broken)
			case 2:
				r.Fabric().SetStalled(end.Node, broken)
			case 3:
				r.Fabric().Port(end).Retrain()
			}
		}
		loss.Stop()
		for _, link := range links {
			r.Fabric().SetLinkUp(link.B, true)
			r.Fabric().SetPower(link.B.Node, true)
			r.Fabric().SetStalled(link.B.Node, false)
		}
		run(25 * sim.Second)

		// A port that was missing from the first sweep has got a later LID.
		r.options.Route.LIDs = make(map[wire.GUID]wire.LID)
		for node := range cables.Nodes() {
			for end := range node.EndPorts() {
				r.options.Route.LIDs[cables.PortGUID(end)] = r.LID(end)
			}
		}
		r.requireInstantTables()
		require.False(rt, r.manager.Busy())
	})
}

// rapidTB reports failures to rapid, so that it can shrink them.
type rapidTB struct {
	testing.TB
	rapid *rapid.T
}

func (r rapidTB) Errorf(format string, args ...any) { r.rapid.Errorf(format, args...) }
func (r rapidTB) FailNow()                          { r.rapid.FailNow() }

func (r *rig) setPartitions(text string) {
	r.t.Helper()
	done := false
	r.manager.SetPartitions(conf(text), func() { done = true })
	r.RunFor(sim.Millisecond)
	require.True(r.t, done)
}

func TestAKeyKeepsItsIndex(t *testing.T) {
	r := upRig(t, must(topo.Star("mgr", "a")), testbed.Options{})
	for _, step := range []struct {
		conf string
		want []wire.PKey
	}{
		{"x=1 : ALL_CAS; y=2 : ALL_CAS; z=3 : ALL_CAS;", []wire.PKey{0x7fff, 1, 2, 3}},
		{"z=3 : ALL_CAS=full; y=2 : ALL_CAS;", []wire.PKey{0x7fff, 0, 2, 0x8003}},
		{"w=4 : ALL_CAS; z=3 : ALL_CAS;", []wire.PKey{0x7fff, 0, 0, 3, 4}},
		{"y=2 : ALL_CAS; x=1 : ALL_CAS;", []wire.PKey{0x7fff, 1, 2}},
		{"y=2, indx0 : ALL_CAS; x=1 : ALL_CAS;", []wire.PKey{2, 1, 0x7fff}},
	} {
		r.setPartitions(step.conf)
		assert.Equal(t, step.want, trimmed(r.PKeys(r.port("a"))), step.conf)
		assert.Equal(t, step.want, trimmed(r.PKeys(r.at("switch-0", 2))), step.conf)
	}
}

func partitionsFrom(first, count int) string {
	var text strings.Builder
	for key := first; key < first+count; key++ {
		fmt.Fprintf(&text, "%d : ALL_CAS;", key)
	}
	return text.String()
}

func TestOnlyChangedKeyBlocksAreWritten(t *testing.T) {
	r := upRig(t, must(topo.Star("mgr", "a", "b")), testbed.Options{Route: route.Options{Partitions: conf(partitionsFrom(1, 40))}})
	written := r.record(smpsSent().Where(fabric.MADMethodField, uint64(wire.MethodSet)))
	r.setPartitions(partitionsFrom(1, 40) + fmt.Sprintf("35 : %v=full;", r.Topology().PortGUID(r.port("b"))))
	require.Len(t, *written, 2)
	assert.Equal(t, attr.PKeyModifier(3, 1), (*written)[0].Modifier())
	assert.Equal(t, attr.PKeyModifier(0, 1), (*written)[1].Modifier())
}

func TestSlotsAreReusedOnceAllHaveBeenUsed(t *testing.T) {
	r := upRig(t, must(topo.Star("mgr", "a")), testbed.Options{})
	for round := range 5 {
		r.setPartitions(partitionsFrom(1+50*round, 50))
		for _, at := range []topo.Endpoint{r.port("a"), r.at("switch-0", 2)} {
			for key := range wire.PKey(50) {
				require.Contains(t, r.PKeys(at), key+wire.PKey(1+50*round))
			}
		}
	}
}

func TestAFixedTableIsLeftAlone(t *testing.T) {
	cables, fixed := must(topo.Star("mgr", "a")), []wire.PKey{0x8020, 0, 0xffff}
	options := route.Options{FixedPKeys: map[wire.GUID][]wire.PKey{cables.PortGUID(must(cables.SelectPort("a"))): fixed}}
	r := upRig(t, cables, testbed.Options{Route: options})
	r.requireInstantTables()
	r.setPartitions("x=1 : ALL;")
	assert.Equal(t, fixed, trimmed(r.PKeys(r.port("a"))))
	assert.Equal(t, []wire.PKey{0xffff, 1}, trimmed(r.PKeys(r.port("mgr"))))
}
