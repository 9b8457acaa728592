package perf

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

func onChain(t require.TestingT, test Test, switches int, speed wire.Speed) Options {
	o := Usual(test, wire.RC, wire.MTU4096)
	require.NoError(t, o.Chain(switches))
	o.Fabric.Link = wire.LinkRate{Width: 4, Speed: speed}
	return o
}

func TestThePartsSumToTheLatencyThatThePingPongMeasures(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		test := rapid.SampledFrom([]Test{SendLatency, WriteLatency, ReadLatency, AtomicLatency}).Draw(t, "test")
		switches := rapid.IntRange(0, 4).Draw(t, "switches")
		o := onChain(t, test, switches, wire.Speed(rapid.IntRange(int(wire.SDR), int(wire.XDR)).Draw(t, "speed")))
		o.MTU, o.BlueFlame, o.Iterations = wire.MTU(rapid.IntRange(1, 5).Draw(t, "mtu")), rapid.Bool().Draw(t, "blueflame"), 1
		o.HCA.Model = rapid.SampledFrom(hca.Models()).Draw(t, "model")
		if test != AtomicLatency {
			o.Size = rapid.Uint32Range(1, 100000).Draw(t, "size")
		}
		b, err := Explain(t.Context(), o)
		require.NoError(t, err)
		latency, err := Latency(t.Context(), o)
		require.NoError(t, err)

		require.Equal(t, b.Whole, b.Post+b.Announce+b.WQEFetch+b.PayloadFetch+b.Send+b.Wire+b.Switch+b.Delivery)
		require.InEpsilon(t, latency.Typical, b.Whole.Seconds(), 1e-9)
		require.Equal(t, b.BlueFlame, b.WQEFetch == 0)
		require.Equal(t, switches == 0, b.Switch == 0)
	})
}

func TestEachPartIsWhatItsParametersGive(t *testing.T) {
	o := onChain(t, WriteLatency, 3, wire.QDR)
	o.Size = 1024
	b, err := Explain(t.Context(), o)
	require.NoError(t, err)

	a := hca.ConnectX3.Adapter()
	bus := func(bytes int) sim.Duration { return sim.Duration(bytes) * 130000 / 1024 } // 8 lanes of 8 GT/s, coded 128b/130b.
	for i, pair := range [][2]sim.Duration{
		{a.PostTime, b.Post},
		{a.PCIeWriteLatency + bus(36+4), b.Announce},
		{a.PCIeReadLatency + bus(36+32+48), b.WQEFetch},
		{a.PCIeReadLatency + bus(36+4*32+1024), b.PayloadFetch},
		{a.SendLatency + a.StagingTime, b.Send},
		{(1024+42+2)*250*sim.Picosecond + 4*66*sim.Nanosecond, b.Wire},
		{3 * 34 * sim.Nanosecond, b.Switch},
		{a.ReceiveLatency + a.StagingTime + a.PCIeWriteLatency + bus(4*36+1024), b.Delivery},
	} {
		assert.InDelta(t, int64(pair[0]), int64(pair[1]), 2, "part %d", i)
	}
}

func TestBandwidthIsThatOfTheSlowestStage(t *testing.T) {
	for _, tc := range []struct {
		speed    wire.Speed
		mtu      wire.MTU
		slot     string
		gigabits float64
	}{
		{wire.SDR, wire.MTU4096, "3x8", 4096 * 8 / (4124 + 16.0)},
		{wire.DDR, wire.MTU256, "3x8", 256 * 8 / (284/2 + 16.0)},
		{wire.EDR, wire.MTU1024, "3x16", 1024 * 8 / (1050*0.08 + 3)},
		{wire.EDR, wire.MTU4096, "3x8", 63.015 * 256 / 292},
		{wire.XDR, wire.MTU4096, "5x16", 504.12 * 256 / 292},
	} {
		for _, test := range []Test{SendBandwidth, WriteBandwidth, ReadBandwidth} {
			t.Run(fmt.Sprint(test, " ", tc.speed, " ", tc.slot), func(t *testing.T) {
				o := onChain(t, test, 1, tc.speed)
				slot, err := hca.ParsePCIe(tc.slot)
				require.NoError(t, err)
				o.MTU, o.Iterations, o.Size, o.HCA.Tune = tc.mtu, 8, uint32(1024*tc.mtu.Bytes()), func(a *hca.Adapter) { a.PCIe = slot }
				rates, err := Bandwidth(t.Context(), o)
				require.NoError(t, err)
				assert.InEpsilon(t, tc.gigabits, rates.Average*float64(o.Size)*8e-9, 0.01)
			})
		}
	}
}

func TestQPsShareTheBusAndDirectionsDoNot(t *testing.T) {
	rate := func(qps int, bidirectional bool) float64 {
		o := onChain(t, WriteBandwidth, 1, wire.QDR)
		o.Iterations, o.QPCount, o.Bidirectional, o.HCA.Model = 100, qps, bidirectional, hca.ConnectX2
		rates, err := Bandwidth(t.Context(), o)
		require.NoError(t, err)
		return rates.Average
	}
	assert.InEpsilon(t, rate(1, false), rate(4, false), 0.01)
	assert.InEpsilon(t, 2*rate(1, false), rate(1, true), 0.02)
}

func TestThePeakIsTheBestOfAllStretches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var line timeline
		var posted, polled sim.Time
		for _, steps := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(1, 1000), 2, 2), 1, 40).Draw(t, "steps") {
			posted += sim.Time(steps[0])
			polled = max(polled, posted) + sim.Time(steps[1])
			line.add(1, posted, polled)
		}
		best := line.pace(0, 0)
		for last := range line.polled {
			for first := range last + 1 {
				best = min(best, line.pace(first, last))
			}
		}
		require.InEpsilon(t, best, line.bestPace(), 1e-9)
	})
}

func TestALongTestCanBeGivenUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	o := onChain(t, WriteBandwidth, 1, wire.EDR)
	o.Size = hca.MaxMessage
	_, err := Bandwidth(ctx, o)
	require.ErrorIs(t, err, context.Canceled)
}
