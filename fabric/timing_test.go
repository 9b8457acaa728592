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

const (
	delay    = fabric.DefaultLinkDelay
	pipeline = fabric.DefaultSwitchDelay
)

// Data rates are those of ibv_devinfo and libibmad. The 8b/10b speeds frame a packet with two symbols.
func TestLinkLatencyAndThroughputAtEveryRate(t *testing.T) {
	laneGbps := map[string]float64{
		"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 14.0625 * 64 / 66, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200,
	}
	for speed, gbps := range laneGbps {
		for width, lanes := range map[string]float64{"1x": 1, "2x": 2, "4x": 4, "8x": 8, "12x": 12} {
			bytes := float64(fullPacket)
			if gbps <= 8 {
				bytes += 2
			}
			serialise := bytes * 8 * 1000 / (gbps * lanes)

			const packets = 200
			r, a, b := pair(t, width+speed, fabric.Config{})
			a.send(b, packets, wire.MaxPayload)
			r.finish()
			assert.InDelta(t, serialise+float64(delay), float64(b.arrivals[0].at), 1, "first on %s%s", width, speed)
			assert.InDelta(t, packets*serialise+float64(delay), float64(b.lastArrival()), packets, "last on %s%s", width, speed)
		}
	}
}

func TestSwitchesCutThrough(t *testing.T) {
	links := []topo.Link{link("a", 1, "s1", 1, "4xEDR"), link("s1", 2, "s2", 1, "4xEDR"), link("s2", 2, "s3", 1, "4xEDR"), link("s3", 2, "b", 1, "4xEDR")}
	r := newRig(t, must(topo.Cables([]string{"s1", "s2", "s3"}, links)), fabric.Config{})
	a, b := r.hosts["a"], r.hosts["b"]
	a.send(b, 100, wire.MaxPayload)
	r.finish()
	assert.Equal(t, sim.Time(4*delay+3*pipeline+fullPacket*edrByte), b.arrivals[0].at, "one serialisation in all")
	assert.Equal(t, 4*delay+3*pipeline+100*fullPacket*edrByte, b.lastArrival(), "at the line rate")
	assert.Equal(t, fabric.Totals{PacketHops: 400, DataPacketHops: 400}, r.Totals())
	assert.Zero(t, a.port.Counter(wire.PerfXmitWait))
	assert.EqualValues(t, 100*(fullPacket-2)/4, b.port.Counter(wire.PerfRcvData), "words from the LRH to the ICRC")
}

func TestTheSlowerLinkOfAPathSetsItsPace(t *testing.T) {
	for _, rates := range [][2]string{{"1xEDR", "4xEDR"}, {"4xEDR", "1xEDR"}} {
		r, a, b := star(t, rates[0], rates[1])
		a.send(b, 50, wire.MaxPayload)
		r.finish()
		slow := 4 * fullPacket * edrByte
		assert.Equal(t, sim.Time(2*delay+pipeline+slow), b.arrivals[0].at, "%v", rates)
		assert.Equal(t, 2*delay+pipeline+50*slow, b.lastArrival(), "%v", rates)
		assert.Equal(t, rates[0] == "4xEDR", a.port.Counter(wire.PerfXmitWait) > 0, "only a fast sender waits for credit")
	}
}

// Each round trip lets as many packets through as fit the buffer: 32 KiB is 512 blocks, and a full packet takes 65.
func TestALongCableIsStarvedOfCredit(t *testing.T) {
	const cable, window, rounds = 50 * sim.Microsecond, 512 / 65, 20
	r, a, b := pair(t, "4xEDR", fabric.Config{LinkDelay: cable})
	a.send(b, window*rounds, wire.MaxPayload)
	r.finish()
	serialise := fullPacket * edrByte
	roundTrip := serialise + 2*cable
	assert.Equal(t, (rounds-1)*roundTrip+window*serialise+cable, b.lastArrival())
	assert.InDelta(t, float64((rounds-1)*(roundTrip-window*serialise)/fabric.WaitTick), a.port.Counter(wire.PerfXmitWait), 1)
}

func TestSendersShareAnOutputEvenly(t *testing.T) {
	r := newRig(t, must(topo.Star("a", "b", "c", "sink")), fabric.Config{})
	sink := r.hosts["sink"]
	for _, name := range []string{"a", "b", "c"} {
		r.hosts[name].send(sink, 300, wire.MaxPayload)
	}
	r.Engine().Run(sim.Time(450 * fullPacket * edrByte))
	for _, name := range []string{"a", "b", "c"} {
		assert.InDelta(t, 150+7, r.hosts[name].left, 1, "a third of the link, and a full buffer")
	}
	r.finish()
	assert.Equal(t, 2*delay+pipeline+900*fullPacket*edrByte, sink.lastArrival())
}

// shares saturates three lanes with packets of 4 blocks, and counts the first of them by lane.
func shares(t *testing.T, tables wire.VLArbitration, packets int) (byLane [3]int) {
	t.Helper()
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	a.port.SetSLToVL(wire.SLToVL{0, 1, 2})
	a.port.SetArbitration(&tables)
	for sl := range wire.SL(3) {
		a.send(b, packets, 228, onSL(sl))
	}
	r.finish()
	require.GreaterOrEqual(t, len(b.arrivals), packets)
	for _, got := range b.arrivals[:packets] {
		byLane[got.vl]++
	}
	return byLane
}

func weights(pairs ...uint8) (table []wire.VLWeight) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		table = append(table, wire.VLWeight{VL: wire.VL(pairs[0]), Weight: pairs[1]})
	}
	return table
}

func TestArbitrationGivesEachLaneItsShare(t *testing.T) {
	assert.Equal(t, [3]int{100, 200, 400}, shares(t, wire.VLArbitration{Low: weights(0, 8, 1, 16, 2, 32)}, 700), "by weight")
	assert.Equal(t, [3]int{100, 200, 100}, shares(t, wire.VLArbitration{Low: weights(0, 1, 1, 5, 2, 4)}, 400), "turns round up to packets")
	assert.Equal(t, [3]int{200, 100, 0}, shares(t, wire.VLArbitration{Low: weights(0, 4, 1, 4, 0, 4, 2, 0)}, 300), "a repeat, and a skip")

	tables := wire.VLArbitration{High: weights(2, 4), Low: weights(0, 4, 1, 4)}
	assert.Equal(t, [3]int{100, 100, 200}, shares(t, tables, 400), "a high limit of 0 is one packet")
	tables.HighLimit = 1
	assert.Equal(t, [3]int{10, 10, 340}, shares(t, tables, 360), "4096 bytes are reached by the 17th packet of 254")
	tables.HighLimit = wire.NoHighLimit
	assert.Equal(t, [3]int{0, 0, 400}, shares(t, tables, 400), "no limit")
}

func TestALaneWithoutCreditDoesNotHoldUpAnother(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	a.port.SetSLToVL(wire.SLToVL{0, 1})
	b.holdFor = sim.Millisecond
	a.send(b, 8, wire.MaxPayload)
	r.Engine().At(sim.Time(10*sim.Microsecond), func() { a.send(b, 1, wire.MaxPayload, onSL(1)) })
	r.finish()
	assert.Equal(t, arrival{sim.Time(10*sim.Microsecond + fullPacket*edrByte + delay), 0, 1}, b.arrivals[7])
}

func TestVL15GoesFirstWithoutCuttingAPacket(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	a.send(b, 3, wire.MaxPayload)
	r.Engine().At(sim.Time(sim.Nanosecond), func() { a.send(b, 1, 256, onVL15) })
	r.finish()
	assert.Equal(t, arrival{sim.Time((fullPacket+256+overhead)*edrByte + delay), 0, wire.VL15}, b.arrivals[1])
}

func TestVL15HasNoFlowControl(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	b.node.SetVL15Buffer(3)
	b.holdFor = sim.Millisecond
	drops := r.drops(fabric.VL15Overflow)
	a.send(b, 10, 256, onVL15)
	r.Engine().At(sim.Time(2*sim.Millisecond), func() { a.send(b, 1, 256, onVL15) })
	r.finish()
	assert.Equal(t, []wire.PSN{0, 1, 2, 0}, b.psns())
	assert.Len(t, *drops, 7)
	assert.EqualValues(t, 7, b.port.Counter(wire.PerfVL15Dropped))
}

func TestAPacketForItsOwnPortLoopsBack(t *testing.T) {
	r, a, b := pair(t, "4xEDR", fabric.Config{})
	a.send(a, 2, wire.MaxPayload)
	r.finish()
	assert.Equal(t, 2*fullPacket*edrByte, a.lastArrival())
	assert.Empty(t, b.arrivals)
	assert.Zero(t, r.Totals().PacketHops)
}

func TestAServiceLevelMappedToVL15IsDiscarded(t *testing.T) {
	r, a, b := star(t, "4xEDR", "4xEDR")
	a.port.SetSLToVL(wire.SLToVL{1: wire.VL15})
	b.switchPort().SetSLToVLFrom(1, wire.SLToVL{2: wire.VL15, 3: 5})
	drops := r.drops(fabric.NoRoute)
	for sl := range wire.SL(4) {
		a.send(b, 1, 64, onSL(sl))
	}
	r.finish()
	assert.Len(t, *drops, 2)
	require.Len(t, b.arrivals, 2)
	assert.Equal(t, wire.VL(5), b.arrivals[1].vl)
	assert.Equal(t, 4, a.left)
}
