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

func counts(p *fabric.Port, counters ...wire.PerfCounter) (values []uint64) {
	for _, counter := range counters {
		values = append(values, p.Counter(counter))
	}
	return values
}

func TestAPortDiscardsWhatExceedsItsNeighborMTU(t *testing.T) {
	for _, atSwitch := range []bool{false, true} {
		r, a, b := star(t, "4xEDR", "4xEDR")
		narrow := a.port
		if atSwitch {
			narrow = b.switchPort()
		}
		narrow.SetMTU(wire.MTU1024)
		drops := r.drops(fabric.TooLong)
		a.send(b, 20, 1025)
		a.send(b, 1, 1024)
		a.send(a, 1, 4096)
		b.send(a, 1, 4096)
		r.finish()
		assert.Len(t, *drops, 20)
		assert.Len(t, b.arrivals, 1)
		assert.Len(t, a.arrivals, 2, "the limit is on what a port sends over its link")
		assert.Equal(t, []uint64{20, 20, 1}, counts(narrow, wire.PerfNeighborMTUDiscards, wire.PerfXmitDiscards, wire.PerfXmitPackets))
	}
}

func TestOnlyOperationalLanesCarryData(t *testing.T) {
	for name, tc := range map[string]struct {
		limited, counting func(a, b *host) *fabric.Port
		detail, total     wire.PerfCounter
	}{
		"the sender": {
			func(a, _ *host) *fabric.Port { return a.port }, func(a, _ *host) *fabric.Port { return a.port },
			wire.PerfXmitDiscards, wire.PerfXmitDiscards,
		},
		"a switch's exit": {
			func(_, b *host) *fabric.Port { return b.switchPort() }, func(a, _ *host) *fabric.Port { return a.switchPort() },
			wire.PerfVLMappingErrors, wire.PerfRcvSwitchRelayErrors,
		},
		"the receiver": {
			func(_, b *host) *fabric.Port { return b.port }, func(_, b *host) *fabric.Port { return b.port },
			wire.PerfMalformedPackets, wire.PerfRcvErrors,
		},
	} {
		r, a, b := star(t, "4xEDR", "4xEDR")
		a.port.SetSLToVL(wire.SLToVL{0, 1, 2})
		b.switchPort().SetSLToVL(wire.SLToVL{0, 1, 2})
		tc.limited(a, b).SetOperationalVLs(2)
		a.send(b, 20, wire.MaxPayload, onSL(2))
		a.send(b, 1, 64, onSL(1))
		a.send(b, 1, 256, onVL15)
		r.finish()
		require.Len(t, b.arrivals, 2, name)
		assert.ElementsMatch(t, []wire.VL{1, wire.VL15}, []wire.VL{b.arrivals[0].vl, b.arrivals[1].vl}, name)
		assert.Equal(t, []uint64{20, 20}, counts(tc.counting(a, b), tc.detail, tc.total), name)
	}
}

func TestTheSwitchLifetimeCountsFromArrival(t *testing.T) {
	const code, life = 10, 4096 * sim.Nanosecond << 10
	r, a, b := star(t, "4xEDR", "4xEDR")
	out := b.switchPort()
	out.Node().SetSwitchLife(code)
	r.SetStalled(b.node.Index(), true)
	var times, want []sim.Time
	r.Observe(fabric.On(fabric.Drop), func(e *fabric.Event) { times = append(times, e.At) })
	a.send(b, fullBuffer+3, wire.MaxPayload)
	r.finish()
	for i := range sim.Duration(3) {
		want = append(want, sim.Time((fullBuffer+i)*fullPacket*edrByte+delay+pipeline+life))
	}
	assert.Equal(t, want, times)
	assert.Equal(t, []uint64{3, 3, 0}, counts(out, wire.PerfSwitchLifeDiscards, wire.PerfXmitDiscards, wire.PerfHOQLifeDiscards))
}

// Five senders can keep 35 packets in the switch, which take 11.5 µs to leave.
func TestTheSwitchLifetimeEndsInAQueueThatMoves(t *testing.T) {
	for code, drops := range map[wire.TimeCode]bool{1: true, 2: false} { // 8.2 and 16.4 µs.
		r := newRig(t, must(topo.Star("a", "b", "c", "d", "e", "sink")), fabric.Config{Threads: 1})
		sink := r.hosts["sink"]
		sink.switchPort().Node().SetSwitchLife(code)
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			r.hosts[name].send(sink, 40, wire.MaxPayload)
		}
		r.finish()
		discards := sink.switchPort().Counter(wire.PerfSwitchLifeDiscards)
		assert.Equal(t, drops, discards > 0)
		assert.Len(t, sink.arrivals, 200-int(discards))
	}
}

func TestASlowedLinkStillSupportsItsCable(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	before := r.SetLinkRate(a.port.Endpoint(), must(wire.ParseLinkRate("1xDDR")))
	b.port.Retrain()
	r.finish()
	assert.Equal(t, "1xDDR of 4xEDR", b.port.Rate().String()+" of "+b.port.CableRate().String())
	r.SetLinkRate(a.port.Endpoint(), before)
	assert.Equal(t, "4xEDR", b.port.Rate().String())
}
