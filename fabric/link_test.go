package fabric_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

func micros(n int) sim.Time { return sim.Time(n) * sim.Time(sim.Microsecond) }

func TestALinkThatFlapsLosesPacketsButNoCredit(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{Threads: 1})
	drops, states := r.drops(fabric.LinkDown), r.record(fabric.On(fabric.PortState).Where(fabric.NodeField, uint64(b.node.Index())))
	a.send(b, 100, wire.MaxPayload)
	r.Engine().At(micros(5), func() { r.SetLinkUp(a.port.Endpoint(), false) })
	r.Engine().At(micros(10), func() { r.SetLinkUp(b.port.Endpoint(), true) })
	r.finish()
	// Packets take 329.76 ns: 14 have arrived by 5 µs, and the 32nd is the first to start after 10 µs.
	assert.Len(t, *drops, 31-14)
	assert.Len(t, b.arrivals, 100-len(*drops))
	assert.Equal(t, 100*fullPacket*edrByte+delay, b.lastArrival())
	assert.Equal(t, []string{
		"5us port_state b[1] state=down", "10us port_state b[1] state=init",
		"10us port_state b[1] state=armed", "10us port_state b[1] state=active",
	}, *states)
	assert.EqualValues(t, 1, b.port.Counter(wire.PerfLinkDowned))
}

func TestOnlyVL15CrossesALinkThatIsNotActive(t *testing.T) {
	for _, state := range []wire.PortState{wire.PortInit, wire.PortArmed} {
		r, a, b := pair(t, "4xEDR", fabric.Config{})
		a.port.SetState(state)
		a.send(b, 1, 64)
		a.send(b, 1, 256, onVL15)
		b.send(a, 1, 64)
		r.finish()
		require.Len(t, b.arrivals, 1)
		assert.Equal(t, wire.VL15, b.arrivals[0].vl)
		assert.Equal(t, state == wire.PortArmed, len(a.arrivals) == 1, "an armed port may receive")
	}
}

func TestALinkTrainsToTheBestRateThatBothEndsEnable(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	a.port.SetEnabled(wire.WidthsOf(1, 12), wire.SpeedsOf(wire.SDR, wire.QDR, wire.FDR, wire.HDR))
	b.port.SetEnabled(0, wire.SpeedsOf(wire.SDR, wire.QDR, wire.EDR, wire.HDR))
	a.port.Retrain()
	r.finish()
	assert.Equal(t, "1xQDR", b.port.Rate().String())

	a.port.SetEnabled(0, wire.SpeedsOf(wire.SDR, wire.FDR10))
	b.port.SetEnabled(0, 0)
	a.port.Retrain()
	r.finish()
	assert.Equal(t, "4xSDR", b.port.Rate().String(), "FDR10 needs QDR")

	b.port.Disable()
	r.finish()
	assert.Equal(t, []wire.PhysState{wire.PhysPolling, wire.PhysDisabled}, []wire.PhysState{a.port.PhysState(), b.port.PhysState()})
	b.port.Enable()
	r.finish()
	assert.Equal(t, wire.PortActive, a.port.State())
}

func TestALinkSlowsDownWithoutLoss(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	a.send(b, 20, wire.MaxPayload)
	r.Engine().At(sim.Time(10*fullPacket*edrByte), func() { r.SetLinkRate(b.port.Endpoint(), must(wire.ParseLinkRate("1xEDR"))) })
	r.finish()
	assert.Len(t, b.arrivals, 20)
	assert.Equal(t, (10+4*10)*fullPacket*edrByte+delay, b.lastArrival())
}

func TestCablesCanBeMoved(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	require.ErrorContains(t, r.Plug(a.port.Endpoint(), b.port.Endpoint(), wire.LinkRate{}), "unplug that first")
	r.Unplug(a.port.Endpoint())
	r.Unplug(b.port.Endpoint())
	require.NoError(t, r.Plug(a.port.Endpoint(), b.port.Endpoint(), wire.LinkRate{}))
	a.send(b, 1, wire.MaxPayload)
	r.finish()
	assert.Equal(t, fullPacket*edrByte+delay, b.lastArrival())
}

func TestANodeThatIsOffHasNoLinks(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	hub := a.switchPort().Node().Index()
	r.SetLinkUp(b.port.Endpoint(), false)
	assert.True(t, r.SetPower(hub, false))
	assert.Equal(t, wire.PortDown, a.port.State())
	assert.True(t, r.SetPower(hub, true))
	assert.Equal(t, []wire.PortState{wire.PortActive, wire.PortDown}, []wire.PortState{a.port.State(), b.port.State()}, "a cut cable stays cut")
}

func TestAStalledNodeBacksUpItsSendersAndLosesNothing(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	r.SetStalled(b.node.Index(), true)
	a.send(b, 30, wire.MaxPayload)
	r.finish()
	assert.Equal(t, 2*7, a.left, "two buffers of seven packets")
	assert.True(t, r.Busy())
	r.SetStalled(b.node.Index(), false)
	r.finish()
	assert.Len(t, b.arrivals, 30)
	assert.IsIncreasing(t, b.psns())
	assert.False(t, r.Busy())
}

func TestHeadOfQueueLifeDropsAndThenStallsTheLane(t *testing.T) {
	const code, life = 10, 4096 * sim.Nanosecond << 10
	r, a, b := star(t, "4xEDR", "4xEDR")
	b.switchPort().SetHOQLife(code, 3)
	r.SetStalled(b.node.Index(), true)
	var times []sim.Time
	r.Observe(fabric.On(fabric.Drop).Where(fabric.ReasonField, uint64(fabric.HOQ)), func(e *fabric.Event) { times = append(times, e.At) })
	a.send(b, 40, wire.MaxPayload)
	r.finish()
	require.Len(t, times, 40-7)
	atHead := sim.Time(7*fullPacket*edrByte + delay + pipeline)
	assert.Equal(t, []sim.Time{atHead.Add(life), atHead.Add(2 * life), atHead.Add(3 * life), atHead.Add(3 * life)}, times[:4])
	assert.Less(t, times[len(times)-1], atHead.Add(4*life), "a stalled lane discards at once")
	assert.EqualValues(t, 40-7, b.switchPort().Counter(wire.PerfXmitDiscards))
}

// On a ring of five, flows that go two switches clockwise each wait for the next one's buffer.
func TestDeadlockOnARingIsNamedOnce(t *testing.T) {
	const switches = 5
	r := newRig(t, must(topo.Ring(switches, 1)), fabric.Config{Threads: 2})
	var cycles [][]topo.Endpoint
	r.Observe(fabric.On(fabric.Deadlock), func(e *fabric.Event) { cycles = append(cycles, e.Cycle) })
	for i := range switches {
		r.hosts[fmt.Sprint("host-", i)].send(r.hosts[fmt.Sprint("host-", (i+2)%switches)], 500, wire.MaxPayload)
	}
	r.finish()
	require.Len(t, cycles, 1)
	require.Len(t, cycles[0], switches)
	for i, end := range cycles[0] {
		peer, _ := r.Port(end).Peer()
		assert.Equal(t, cycles[0][(i+1)%switches].Node, peer.Node)
	}
}

func TestALongWaitWithoutACycleIsNoDeadlock(t *testing.T) {
	r := newRig(t, must(topo.Ring(5, 1)), fabric.Config{})
	deadlocks := r.record(fabric.On(fabric.Deadlock))
	r.SetStalled(r.hosts["host-2"].node.Index(), true)
	for _, h := range r.hosts {
		h.send(r.hosts["host-2"], 100, wire.MaxPayload)
	}
	r.finish()
	assert.True(t, r.Busy())
	assert.Empty(t, *deadlocks)
}

func TestALeakedPacketIsABrokenInvariant(t *testing.T) {
	r, a, _ := pair(t, "4xEDR", fabric.Config{})
	a.node.NewPacket()
	assert.PanicsWithError(t, "broken invariant: 1 packets exist, but 0 are in queues", r.Check)
}

func TestAPortThatDoesNotExistHasNoCableToChange(t *testing.T) {
	r, a, _ := pair(t, "4xEDR", fabric.Config{})
	for _, end := range []topo.Endpoint{{Node: 0, Port: 0}, {Node: 0, Port: 2}, {Node: 2, Port: 1}, {Node: -1, Port: 1}} {
		assert.Nil(t, r.Port(end))
		assert.False(t, r.SetLinkUp(end, false))
		assert.Zero(t, r.SetLinkRate(end, a.port.Rate()))
		r.Unplug(end)
		_, err := r.AddBitErrors("noise", end, sim.Percent)
		require.ErrorContains(t, err, "has no port")
	}
	assert.Equal(t, wire.PortActive, a.port.State())
}

func TestASwitchPortThatIsNotActiveDiscardsData(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	b.switchPort().SetState(wire.PortArmed)
	a.send(b, 1, 64)
	r.finish()
	assert.Empty(t, b.arrivals)
	assert.EqualValues(t, 1, b.switchPort().Counter(wire.PerfInactiveDiscards))
}
