package fabric_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// fullBuffer is how many of the largest packets fit 32 KiB.
const fullBuffer = 7

// bothWays has an engine in which every credit is an event, and one in which the far end may hold it.
var bothWays = []fabric.Config{{Threads: 0}, {Threads: 1}}

// keepFull fills a lane of a receiver's buffer, and returns the packets, which it has not consumed.
func (h *host) keepFull(from *host, sl wire.SL) (kept []*fabric.Packet) {
	h.node.Attach(fabric.Hooks{Packets: fabric.OnArrival(func(_ *fabric.Port, packet *fabric.Packet) { kept = append(kept, packet) })})
	from.send(h, fullBuffer, wire.MaxPayload, onSL(sl))
	h.rig.runFor(10 * sim.Microsecond)
	require.Len(h.rig.t, kept, fullBuffer)
	h.node.Attach(fabric.Hooks{Packets: h})
	return kept
}

// warmUp sends a packet whose credit nobody waits for, after which the next may be held.
func (h *host) warmUp(to *host) {
	h.send(to, 1, 1)
	h.rig.runFor(10 * sim.Microsecond)
	to.arrivals = nil
}

func TestTheArbiterChoosesAmongAllCreditsOfOneTime(t *testing.T) {
	for _, config := range bothWays {
		r, a, b := pair(t, "4xEDR", config)
		a.port.SetSLToVL(wire.SLToVL{0, 1})
		lane0, lane1 := b.keepFull(a, 0), b.keepFull(a, 1)

		freeAt := r.Engine().Now().Add(sim.Microsecond)
		a.send(b, 1, wire.MaxPayload, onSL(1))
		a.send(b, 1, wire.MaxPayload, onSL(0))
		b.port.Consume(lane1[0], freeAt)
		b.port.Consume(lane0[0], freeAt)
		r.runFor(10 * sim.Microsecond)

		first := freeAt.Add(2*fabric.DefaultLinkDelay + fullPacket*edrByte)
		assert.Equal(t, []arrival{{first, 0, 0}, {first.Add(fullPacket * edrByte), 0, 1}}, b.arrivals, "VL 0 has priority")
	}
}

func TestAFabricIsBusyUntilItsLastCreditArrives(t *testing.T) {
	for _, config := range bothWays {
		r, a, b := pair(t, "4xEDR", config)
		a.port.SetSLToVL(wire.SLToVL{5})
		a.warmUp(b)
		arrives := r.Engine().Now().Add(fullPacket*edrByte + 2*delay)
		a.send(b, 1, wire.MaxPayload)
		r.Engine().Run(arrives - 1)
		assert.True(t, r.Busy())
		assert.LessOrEqual(t, r.NextChange(), arrives)
		r.Engine().Run(arrives + 1)
		assert.False(t, r.Busy())
	}
}

func TestCreditsUnderWayAreLostWithTheirLink(t *testing.T) {
	for _, config := range bothWays {
		r, a, b := pair(t, "4xEDR", config)
		for _, h := range [][2]*host{{a, b}, {b, a}} {
			h[0].warmUp(h[1])
			h[0].warmUp(h[1])
		}
		r.SetLinkUp(a.port.Endpoint(), false)
		r.SetLinkUp(a.port.Endpoint(), true)
		r.finish()
		assert.Equal(t, []int{32 << 10, 32 << 10}, []int{a.port.Lane(0).Credit, b.port.Lane(0).Credit})
	}
}

func TestAStopComesBeforeTheCreditOfItsTime(t *testing.T) {
	for _, config := range bothWays {
		r := newRig(t, must(topo.Star("a", "b")), config)
		a, b := r.hosts["a"], r.hosts["b"]
		out := b.switchPort()
		a.warmUp(b)
		kept := b.keepFull(a, 0)
		r.SetStalled(out.Node().Index(), true)
		a.send(b, 1, wire.MaxPayload)
		r.runFor(10 * sim.Microsecond)

		b.port.Consume(kept[0], r.Engine().Now())
		r.runFor(fabric.DefaultLinkDelay)
		assert.Equal(t, 1+fullBuffer, int(out.Counter(wire.PerfXmitPackets)))
		r.SetStalled(out.Node().Index(), false)
		assert.Equal(t, 1+fullBuffer, int(out.Counter(wire.PerfXmitPackets)), "the credit is yet to come")
		r.runFor(sim.Picosecond)
		assert.Equal(t, 2+fullBuffer, int(out.Counter(wire.PerfXmitPackets)))
	}
}

func TestASenderWaitsForCreditHoweverLateItRuns(t *testing.T) {
	for _, config := range bothWays {
		// Held credits have 52 bits for their time.
		for _, start := range []sim.Time{sim.Time(sim.Second), 1<<52 - sim.Time(sim.Microsecond), sim.Time(1000 * sim.Hour)} {
			r, a, b := pair(t, "4xEDR", config)
			a.warmUp(b)
			r.Engine().Run(start)
			b.holdFor = 10 * sim.Microsecond
			a.send(b, fullBuffer+1, wire.MaxPayload)
			r.finish()
			assert.Equal(t, 2*fullPacket*edrByte+3*fabric.DefaultLinkDelay+b.holdFor, b.lastArrival()-start.Sub(0), start)
		}
	}
}

func TestCreditsThatNobodyWaitsForAreNoEvents(t *testing.T) {
	const packets = 1000
	events := func(threads int) int {
		r, a, b := pair(t, "4xEDR", fabric.Config{Threads: threads})
		a.port.SetSLToVL(wire.SLToVL{3})
		a.warmUp(b)
		a.send(b, packets, wire.MaxPayload)
		r.finish()
		return int(r.Engine().Events())
	}
	assert.Equal(t, packets, events(0)-events(1))
}
