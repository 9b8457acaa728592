package perf

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric"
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
		line := timeline{keepsTimes: true}
		var posted, polled sim.Time
		for _, steps := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(1, 1000), 2, 2), 1, 40).Draw(t, "steps") {
			posted += sim.Time(steps[0])
			polled = max(polled, posted) + sim.Time(steps[1])
			line.post(1, posted)
			line.poll(1, polled)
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

// The expected values follow force_dependecies in perftest's perftest_parameters.c.
func TestSettingsAreFittedToEachOtherAsPerftestDoes(t *testing.T) {
	type fitted struct{ depth, receives, moderation int }
	for name, tc := range map[string]struct {
		change func(*Options)
		want   fitted
	}{
		"large messages":        {func(*Options) {}, fitted{128, 512, 1}},
		"8 KiB":                 {func(o *Options) { o.Size = 8192 }, fitted{128, 512, 100}},
		"all sizes":             {func(o *Options) { o.AllSizes, o.Receives = true, 3 }, fitted{128, 3, 100}},
		"few iterations":        {func(o *Options) { o.Size, o.Iterations = 8, 7 }, fitted{7, 8, 7}},
		"a duration":            {func(o *Options) { o.Iterations, o.Duration = 7, sim.Second }, fitted{128, 512, 1}},
		"UC":                    {func(o *Options) { o.Transport = wire.UC }, fitted{128, 1000, 1}},
		"UC and many messages":  {func(o *Options) { o.Transport, o.Iterations = wire.UC, 50000 }, fitted{128, 16000, 1}},
		"a post list":           {func(o *Options) { o.PostList = 20 }, fitted{128, 512, 20}},
		"moderation over depth": {func(o *Options) { o.Moderation = 500 }, fitted{128, 512, 128}},
	} {
		o := Usual(SendBandwidth, wire.RC, wire.MTU4096)
		tc.change(&o)
		b := o.bandwidth()
		assert.Equal(t, tc.want, fitted{b.Depth, b.Receives, b.Moderation}, name)
	}
}

// Small messages go as fast as the host can post and poll them.
func TestModerationAndPostListsSaveTheHostTheirShareOfTime(t *testing.T) {
	a := hca.ConnectX5.Adapter()
	for _, tc := range []struct {
		qps, list, moderation int
		perMessage            sim.Duration
	}{
		{1, 1, 1, a.PostTime + a.BlueFlameTime + a.PollTime},
		{1, 1, 5, a.PostTime + a.BlueFlameTime + a.PollTime/5},
		{3, 1, 5, a.PostTime + a.BlueFlameTime + a.PollTime/5},
		{1, 10, 1, a.PostTime + a.PollTime},
		{1, 10, 0, a.PostTime + a.PollTime/10},
	} {
		o := onChain(t, WriteBandwidth, 1, wire.EDR)
		o.Size, o.Iterations, o.QPCount, o.PostList, o.Moderation = 8, 3000, tc.qps, tc.list, tc.moderation
		rates, err := Bandwidth(t.Context(), o)
		require.NoError(t, err)
		assert.InEpsilon(t, tc.perMessage.Seconds(), 1/rates.Average, 0.01, "%+v", tc)
		assert.EqualValues(t, 3000*tc.qps, rates.Messages)
	}
}

func TestTheFlagsOfRCReachItsQPs(t *testing.T) {
	o := onChain(t, AtomicLatency, 1, wire.EDR)
	o.CompareSwap, o.Iterations = true, 1
	b, err := newBench(&o)
	require.NoError(t, err)
	var sent []wire.Operation
	b.Fabric().Observe(fabric.On(fabric.Tx), func(e *fabric.Event) { sent = append(sent, e.Packet.BTH.Opcode.Operation()) })
	require.NoError(t, b.pingPong(t.Context(), &o))
	assert.Equal(t, []wire.Operation{wire.CompareSwap, wire.AtomicAcknowledge}, sent)

	o.Timeout, o.Fabric.LinkDelay = 1, 100*sim.Microsecond // Eight tries of 8 us each end before the first answer.
	_, err = Latency(t.Context(), o)
	require.ErrorContains(t, err, "retries exceeded")
}

func TestTooFewReceivesSlowSendsDown(t *testing.T) {
	rate := func(receives int) float64 {
		o := onChain(t, SendBandwidth, 1, wire.EDR)
		o.Size, o.Iterations, o.Receives = 8, 200, receives
		rates, err := Bandwidth(t.Context(), o)
		require.NoError(t, err)
		return rates.Average
	}
	assert.Less(t, rate(2), rate(64)/2)
}
