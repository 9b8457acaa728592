package calibrate

import (
	"cmp"
	"context"

	"github.com/ibfab/ibfab/cmd/internal/perf"
	"github.com/ibfab/ibfab/cmd/internal/perflog"
	"github.com/ibfab/ibfab/hca"
)

// effort says how much of a test is simulated. The rest is extrapolated, since time grows in a straight line with both the
// size of a long message and the number of messages.
type effort struct {
	latencyPackets, bandwidthPackets int // The most in one message.
	messages, packets                int // About the most in the shorter of the two runs of a bandwidth test.
}

var (
	quick    = effort{latencyPackets: 128, bandwidthPackets: 16, messages: 100, packets: 256}
	thorough = effort{latencyPackets: 1024, bandwidthPackets: 64, messages: 1000, packets: 4096}
)

// bench simulates measured tests.
type bench struct {
	effort
	Hardware
	fabric perf.Options // Only its topology and its two ends are set.
	done   map[trial]float64
}

// trial is all that one simulation depends on.
type trial struct {
	adapter    hca.Adapter
	settings   perflog.Settings
	size       uint32
	iterations int
}

func (r *Result) bench(e effort) *bench {
	b := &bench{effort: e, Hardware: r.Hardware, done: map[trial]float64{}}
	_ = b.fabric.Chain(r.Switches) // leaveOutImpossible reports a wrong number before any test is simulated.
	return b
}

// times returns the modelled seconds of each point.
func (b *bench) times(ctx context.Context, a hca.Adapter, points []point) (seconds []float64, err error) {
	seconds = make([]float64, len(points))
	for i, p := range points {
		if seconds[i], err = b.time(ctx, a, p); err != nil {
			return nil, err
		}
	}
	return seconds, nil
}

// time returns the modelled seconds of a point.
func (b *bench) time(ctx context.Context, a hca.Adapter, p point) (float64, error) {
	t := trial{adapter: a, settings: p.run.Settings, size: p.Size, iterations: 1}
	o := b.options(t)
	o.Iterations = o.PostList
	if err := o.Check(); err != nil { // Extrapolation would otherwise give a figure for a size that the test refuses.
		return 0, err
	}
	measure, largest := b.simulate, uint32(b.latencyPackets*o.MTU.Bytes())
	if !o.Test.IsLatency() {
		const plenty = 1 << 30
		t.iterations = int(min(plenty, max(1, p.Iterations/int64(o.QPCount))))
		// With few requests outstanding, it takes longer messages to fill the link.
		packets := b.bandwidthPackets * (1 + (enoughOutstanding-1)/outstanding(&o))
		measure, largest = b.bandwidth, uint32(packets*o.MTU.Bytes())
	}
	if p.Size <= largest {
		return measure(ctx, t)
	}
	half, whole := t, t
	half.size, whole.size = largest/2, largest
	ofHalf, halfErr := measure(ctx, half)
	ofWhole, wholeErr := measure(ctx, whole)
	return extrapolate(ofHalf, ofWhole, float64(p.Size)/float64(largest)), cmp.Or(halfErr, wholeErr)
}

// extrapolate returns the time for a multiple of some whole, from the times for that and for half of it.
func extrapolate(ofHalf, ofWhole, multiple float64) float64 {
	return ofWhole + 2*max(0, ofWhole-ofHalf)*(multiple-1)
}

// bandwidth returns the seconds for each message of a bandwidth test, from two short runs if it is a long one.
func (b *bench) bandwidth(ctx context.Context, t trial) (float64, error) {
	o := b.options(t)
	packets := (int(t.size) + o.MTU.Bytes() - 1) / o.MTU.Bytes()
	n := max(1, min(b.messages, b.packets/packets)/o.QPCount)
	// Requests leave in bursts of as many as may be outstanding, so a short run has a whole number of those.
	if burst := outstanding(&o); burst < n {
		n = roundUp(n, burst)
	}
	n = roundUp(n, o.PostList)
	half, whole := t, t
	half.iterations, whole.iterations = n, 2*n
	if t.iterations <= 2*n {
		whole.iterations = roundUp(t.iterations, o.PostList)
		return b.simulate(ctx, whole)
	}
	ofHalf, halfErr := b.simulate(ctx, half)
	ofWhole, wholeErr := b.simulate(ctx, whole)
	multiple := float64(t.iterations) / float64(2*n)
	return extrapolate(ofHalf/2, ofWhole, multiple) / multiple, cmp.Or(halfErr, wholeErr)
}

// enoughOutstanding is how many requests of 16 KiB or more keep any link busy.
const enoughOutstanding = 8

// outstanding returns how many requests each QP of a bandwidth test may have under way.
func outstanding(o *perf.Options) int {
	if o.Test.Fetches() {
		return min(o.Depth, int(o.Reads))
	}
	return o.Depth
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// simulate returns the latency of a trial, or its seconds for each message.
func (b *bench) simulate(ctx context.Context, t trial) (float64, error) {
	if seconds, done := b.done[t]; done {
		return seconds, nil
	}
	o := b.options(t)
	if o.Test.IsLatency() {
		latencies, err := perf.Latency(ctx, o)
		if err != nil {
			return 0, err
		}
		b.done[t] = latencies.Typical
	} else {
		rates, err := perf.Bandwidth(ctx, o)
		if err != nil {
			return 0, err
		}
		b.done[t] = 1 / rates.Average
	}
	return b.done[t], nil
}

// options returns a trial's test. What its output did not say has perftest's default.
func (b *bench) options(t trial) perf.Options {
	s := t.settings
	o := perf.Usual(s.Test, s.Transport, cmp.Or(s.MTU, perf.UsualMTU(b.Model)))
	o.Topology, o.Client, o.Server, o.Fabric.Link = b.fabric.Topology, b.fabric.Client, b.fabric.Server, b.Link
	o.HCA = hca.Config{Model: b.Model, Tune: func(a *hca.Adapter) { *a = t.adapter }}
	o.Size, o.Iterations, o.NoPeak, o.Global, o.BlueFlame = t.size, t.iterations, true, s.Global, !s.NoBlueFlame
	if s.HasInline && !s.Test.Fetches() {
		o.Inline = s.Inline
	}
	if !s.Test.IsLatency() {
		o.Depth, o.PostList, o.QPCount = cmp.Or(s.Depth, o.Depth), cmp.Or(s.PostList, o.PostList), cmp.Or(s.QPCount, o.QPCount)
		o.Receives, o.Moderation, o.Bidirectional = s.Receives, s.Moderation, s.Bidirectional
		o.Reads = uint8(min(cmp.Or(s.Reads, hca.MaxReads), hca.MaxReads))
		shrink(&o)
	}
	return o
}

// shrink cuts a bandwidth test's post list and its QPs to as many as can change a figure, since even the shortest run has a whole
// list for each QP. The model's card has no cache that more QPs could overflow.
func shrink(o *perf.Options) {
	const longestList, enoughRequests = 64, 64
	if o.PostList > longestList {
		if o.PostList = longestList; o.Moderation != 0 && longestList%o.Moderation != 0 {
			o.Moderation = longestList
		}
	}
	o.QPCount = min(o.QPCount, 1+enoughRequests/min(o.PostList, outstanding(o)))
}
