package fabric_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Each of these packets needs more than the usual one gets on its way through a switch.

func TestARelayedSMPGivesItsPlaceBack(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	const packets = 200 // A port has 64 places.
	a.send(b, packets, wire.MADSize, onVL15)
	r.finish()
	assert.Len(t, b.arrivals, packets)
}

func TestASwitchCountsTheDetailsOfWhatItRelays(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	r.CountDetails()
	a.send(b, 3, wire.MaxPayload, onSL(5))
	r.finish()
	const words = 3 * (fullPacket / 4)
	assert.EqualValues(t, words, a.switchPort().Detail(wire.PerfRcvDataSL, 5, 0))
	assert.EqualValues(t, words, b.switchPort().Detail(wire.PerfXmitDataSL, 5, 0))
}

func TestASwitchCountsMorePacketsThanALanesWordHolds(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	a.warmUp(b)
	const before, packets = 1<<25 - 1, 5000 // A lane has 25 bits for those that it sends, and 11 for those that it receives.
	b.switchPort().PresetSent(0, before)
	a.send(b, packets, 0)
	r.finish()
	assert.EqualValues(t, 1+packets, a.switchPort().Counter(wire.PerfRcvPackets))
	assert.EqualValues(t, before+packets, b.switchPort().Counter(wire.PerfXmitPackets))
}

func TestAPacketThatFindsNoRoomIsABrokenInvariant(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	a.send(b, 1, 1)
	a.switchPort().OverfillBuffer(0)
	assert.Panics(t, func() { r.Engine().Run(sim.Never) })
}

func TestAHostDropsAPacketForAnotherLID(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	drops := r.drops(fabric.NoRoute)
	a.send(b, 1, 1, func(p *fabric.Packet) { p.LRH.DLID = 99 })
	r.finish()
	assert.Len(t, *drops, 1)
	assert.Empty(t, b.arrivals)
}

func TestTheLeastLoadedPortIsTheSameInEveryEngine(t *testing.T) {
	for _, config := range bothWays {
		r := newRig(t, must(topo.Star("a", "b", "c")), config)
		a, b, c := r.hosts["a"], r.hosts["b"], r.hosts["c"]
		toB, toC := b.switchPort(), c.switchPort()
		for _, port := range []*fabric.Port{a.port, toB, toC} {
			port.SetSLToVL(wire.SLToVL{0, 1, 2})
		}
		choose := func(sl wire.SL, start *fabric.Port) *fabric.Port {
			packet := a.node.NewPacket()
			defer a.node.Discard(packet)
			packet.LRH.SL = sl
			return a.switchPort().LeastLoaded(packet, []wire.PortNum{toB.Number(), toC.Number()}, start.Number())
		}
		a.warmUp(b)
		a.warmUp(b)
		assert.Same(t, toB, choose(0, toB), "all credit is back, whether or not the far end has held some")
		assert.Same(t, toC, choose(0, toC))
		assert.Same(t, toB, choose(2, toB), "no packet has used this lane")

		b.keepFull(a, 1)
		a.send(b, 1, wire.MaxPayload, onSL(1))
		r.runFor(10 * sim.Microsecond)
		assert.Same(t, toC, choose(0, toB), "a packet waits on another lane")
	}
}
