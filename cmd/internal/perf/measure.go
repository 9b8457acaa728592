package perf

import (
	"context"
	"math"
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
	if _, err := workload.StartPingPong(&m, o.Iterations, 1, b.client, b.server); err != nil {
		return err
	}
	return b.run(ctx)
}

// pingsFor runs a ping-pong that has a duration, and returns how many round trips it has measured.
func pingsFor(ctx context.Context, o Options) (int64, error) {
	b, err := newBench(&o)
	if err != nil {
		return 0, err
	}
	m := o.message()
	if _, err := workload.StartPingPong(&m, math.MaxInt, 1, b.client, b.server); err != nil {
		return 0, err
	}
	return b.runFor(ctx, &o, func() (pings int64) {
		pings, b.samples = int64(len(b.samples)), b.samples[:0]
		return pings
	})
}

// Rates holds the result of a bandwidth test, in messages per second. Both directions are added.
type Rates struct {
	// Average is from the first post to the last completion, and Peak the best from any post to a later completion.
	// Where perftest does not measure the peak, it is 0.
	Average, Peak float64
	// Messages is how many were measured in one direction.
	Messages int64
}

// Bandwidth runs a test from the client to the server, and if asked for, one the other way.
func Bandwidth(ctx context.Context, o Options) (rates Rates, err error) {
	b, err := newBench(&o)
	if err != nil {
		return rates, err
	}
	ends, directions := [2]workload.End{b.client, b.server}, make([]timeline, 1)
	if o.Bidirectional {
		directions = make([]timeline, 2)
	}
	for i := range directions {
		test, t := o.bandwidth(), &directions[i]
		t.keepsTimes = o.measuresPeak()
		test.OnPost, test.OnPoll, test.OnDelivery = t.post, t.poll, func() { b.delivered = true }
		if err := test.Start(ends[i], ends[1-i]); err != nil {
			return rates, err
		}
	}
	if o.Duration != 0 {
		return b.bandwidthFor(ctx, &o, directions)
	}
	if err := b.run(ctx); err != nil {
		return rates, err
	}
	for _, t := range directions {
		rates.Messages = t.completed
		rates.Average += float64(t.completed) / sim.Duration(t.lastPoll).Seconds()
		if t.keepsTimes {
			rates.Peak += 1 / t.bestPace()
		}
	}
	return rates, nil
}

func (b *bench) bandwidthFor(ctx context.Context, o *Options, directions []timeline) (Rates, error) {
	messages, err := b.runFor(ctx, o, func() (completed int64) {
		for i := range directions {
			completed, directions[i].completed = completed+directions[i].completed, 0
		}
		return completed
	})
	return Rates{Average: float64(messages) / o.measured(), Messages: messages / int64(len(directions))}, err
}

// timeline records one direction of a bandwidth test, which starts at time 0.
type timeline struct {
	completed int64
	lastPoll  sim.Time
	// If keepsTimes is set, posted and polled get the time of each request's post and of its completion, in seconds.
	keepsTimes     bool
	posted, polled []float64
}

func (t *timeline) post(requests int, at sim.Time) { t.posted = t.keep(t.posted, requests, at) }

func (t *timeline) poll(requests int, at sim.Time) {
	t.completed, t.lastPoll, t.polled = t.completed+int64(requests), at, t.keep(t.polled, requests, at)
}

func (t *timeline) keep(times []float64, requests int, at sim.Time) []float64 {
	for i := 0; t.keepsTimes && i < requests; i++ {
		times = append(times, sim.Duration(at).Seconds())
	}
	return times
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
