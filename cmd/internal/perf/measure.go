package perf

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/sim"
)

// Latencies holds the columns of a latency test, in seconds.
type Latencies struct {
	Min, Max, Typical, Mean, Stdev, P99, P999 float64
}

// Latency runs a ping-pong. A sample is half the round trip of a send or write, and the whole of a read or atomic.
func Latency(ctx context.Context, o Options) (Latencies, error) {
	b, err := newBench(&o)
	if err == nil {
		err = b.pingPong(ctx, &o)
	}
	if err != nil {
		return Latencies{}, err
	}
	seconds := make([]float64, len(b.samples))
	for i, sample := range b.samples {
		seconds[i] = sample.Seconds()
	}
	slices.Sort(seconds)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, seconds, nil) }
	mean, stdev := stat.PopMeanStdDev(seconds, nil)
	return Latencies{quantile(0), quantile(1), quantile(0.5), mean, stdev, quantile(0.99), quantile(0.999)}, nil
}

func (b *bench) pingPong(ctx context.Context, o *Options) error {
	m := o.message()
	if _, err := workload.StartPingPong(&m, o.Iterations, b.client, b.server); err != nil {
		return err
	}
	return b.run(ctx)
}

// Rates holds the result of a bandwidth test, in messages per second. Both directions are added.
type Rates struct {
	// Average is from the first post to the last completion, and Peak the best from any post to a later completion.
	Average, Peak float64
}

// Bandwidth runs a stream from the client to the server, and if asked for, one the other way.
func Bandwidth(ctx context.Context, o Options) (rates Rates, err error) {
	b, err := newBench(&o)
	if err != nil {
		return rates, err
	}
	stream := &workload.Stream{Message: o.message(), Count: int64(o.Iterations) * int64(o.QPCount), Depth: o.Depth * o.QPCount}
	ends, directions := [2]workload.End{b.client, b.server}, make([]timeline, 1)
	if o.Bidirectional {
		directions = make([]timeline, 2)
	}
	for i := range directions {
		source, sink := stream.NewSource(ends[i]), stream.NewSink(ends[1-i])
		for range o.QPCount {
			if err := source.Connect(sink, workload.Flow{Path: stream.Path(), Buffers: workload.UsualReceives}); err != nil {
				return rates, err
			}
		}
		source.Polled = directions[i].add
		source.Start(func(message int64) int { return int(message % int64(o.QPCount)) })
	}
	if err := b.run(ctx); err != nil {
		return rates, err
	}
	for _, t := range directions {
		slices.Sort(t.posted)
		rates.Average += 1 / t.pace(0, len(t.posted)-1)
		rates.Peak += 1 / t.bestPace()
	}
	return rates, nil
}

// timeline holds the times of a stream's posts and of its completions, in seconds.
type timeline struct {
	posted, polled []float64
}

func (t *timeline) add(messages int, posted, polled sim.Time) {
	for range messages {
		t.posted, t.polled = append(t.posted, sim.Duration(posted).Seconds()), append(t.polled, sim.Duration(polled).Seconds())
	}
}

// pace returns the time per message from one post to a completion.
func (t *timeline) pace(first, last int) float64 {
	return (t.polled[last] - t.posted[first]) / float64(last-first+1)
}

// bestPace returns the least pace of any stretch. Trying them all is quadratic; instead each pass finds the stretch
// that gains most on the best so far (Dinkelbach's method), and a few passes do.
func (t *timeline) bestPace() float64 {
	best := t.pace(0, len(t.posted)-1)
	for {
		ahead := func(times []float64, i int) float64 { return best*float64(i) - times[i] }
		first, bestFirst, bestLast := 0, 0, 0
		for last := range t.polled {
			if ahead(t.posted, last) < ahead(t.posted, first) {
				first = last
			}
			if ahead(t.polled, last)-ahead(t.posted, first) > ahead(t.polled, bestLast)-ahead(t.posted, bestFirst) {
				bestFirst, bestLast = first, last
			}
		}
		if t.pace(bestFirst, bestLast) >= best {
			return best
		}
		best = t.pace(bestFirst, bestLast)
	}
}
