package steps

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
	"github.com/ibfab/ibfab/sim"
)

// Task is a step within a run. Only the director may use it: at a stop, or at the end.
type Task struct {
	*Run
	*Entry

	started, over, background   bool
	undelivered, unacknowledged bool
	start, end                  sim.Time
	status                      Status
	reason                      string
	parts                       []*Part
	awaited, askers             int
	qps                         []*qpRange
	onEnd                       func()
	owners                      map[wire.LID]topo.Endpoint // The ports that had each LID at its start, if it needs to know.
	// linger, if not nil, is called when the last part has ended. If it returns true, it will end the step itself.
	linger func() bool

	readings  []Reading // In step with the kind's metrics, from the end of the run.
	latencies histogram
	samples   []threadSamples // By partition.
}

// threadSamples holds the latencies of the parts on one thread. A list for each part would cost each sample a cache miss.
type threadSamples struct {
	list []sim.Duration
	_    [prefetch.Line]byte // Keeps the next thread's off its cache line.
}

// Begin starts the step. OnEnd is called at a stop 1 µs after its end.
func (t *Task) Begin(onEnd func()) {
	if !t.Enabled {
		t.onEnd = onEnd
		t.End(Skipped)
		return
	}
	t.started, t.start, t.onEnd = true, t.Now(), onEnd
	t.Step.Start(t)
	if t.awaited == 0 {
		t.End(OK)
	}
}

// Await adds a part that must end before the step does.
func (t *Task) Await(node topo.NodeIndex) *Part {
	p := t.Tally(node)
	p.awaited = true
	t.awaited++
	return p
}

// Tally adds a part that the step does not wait for, such as a receiver.
func (t *Task) Tally(node topo.NodeIndex) *Part {
	if t.samples == nil {
		t.samples = make([]threadSamples, t.Engine().Workers())
	}
	p := &Part{task: t, at: node, node: t.Engine().Node(sim.NodeID(node))}
	p.samples = &t.samples[p.node.Worker()].list
	t.parts = append(t.parts, p)
	return p
}

// Hold keeps the step going until [Task.End] or [Task.Fail], for work that is the director's own.
func (t *Task) Hold() { t.awaited++ }

// Postpone is for a step that must prepare before its clock starts. The function that it returns, which is called at a stop,
// starts the clock and then calls start in the place of [Step.Start].
func (t *Task) Postpone(start func()) (ready func()) {
	t.awaited++
	return func() {
		t.start = t.Now()
		start()
		if t.awaited--; t.awaited == 0 {
			t.End(OK)
		}
	}
}

// End ends the step now, whatever its parts are doing. Only the first end counts.
func (t *Task) End(status Status) { t.endNow(status, "") }

// Fail ends the step now as [Failed], with a reason for the user.
func (t *Task) Fail(format string, args ...any) { t.endNow(Failed, fmt.Sprintf(format, args...)) }

func (t *Task) endNow(status Status, reason string) {
	if t.over {
		return
	}
	t.note(status, reason)
	t.over, t.end = true, t.Now()
	t.At(t.end.Add(sim.StopNotice), t.onEnd)
}

func (t *Task) partEnded(p *Part, at sim.Time, status Status, reason string) {
	if !p.awaited || !t.over {
		t.note(status, reason)
	}
	if !p.awaited || t.over {
		return
	}
	if t.awaited--; t.awaited == 0 && (t.linger == nil || !t.linger()) {
		t.over, t.end = true, at
		t.onEnd()
	}
}

// note keeps the first status other than OK.
func (t *Task) note(status Status, reason string) {
	if t.status == OK {
		t.status, t.reason = status, reason
	}
}

// Background lets the run end while the step goes on. Only [Step.Start] may call it.
func (t *Task) Background() { t.background = true }

// InBackground reports whether the step called [Task.Background] at its start.
func (t *Task) InBackground() bool { return t.background }

// Rand returns a random stream of the step's own.
func (t *Task) Rand(name ...string) *sim.Rand {
	return sim.NewRand(t.Setup.Seed, append([]string{"step", t.ID}, name...)...)
}

// Started returns when the step started.
func (t *Task) Started() sim.Time { return t.start }

// Elapsed returns the step's duration, once the run is over.
func (t *Task) Elapsed() sim.Duration { return t.end.Sub(t.start) }

// Outcome returns how the step ended, and the reason if it gave one.
func (t *Task) Outcome() (Status, string) { return t.status, t.reason }

// DeliveredNothing reports whether all that a step sent by UD or UC was lost, once the run is over.
// Its status is still OK, since the sender cannot tell.
func (t *Task) DeliveredNothing() bool { return t.undelivered }

// SpentRetries reports whether an RC QP of the step has given up waiting for an ACK or a response.
func (t *Task) SpentRetries() bool { return t.unacknowledged }

// Conclude sums the parts and has the step report, at the end of the run.
func (t *Task) Conclude() {
	if !t.over {
		t.end = t.Now()
	}
	switch {
	case !t.started:
		t.note(Unfinished, "it never started")
	case !t.over && !t.background:
		t.note(Unfinished, "")
	}
	t.readings = make([]Reading, len(t.Kind.Metrics))
	for _, p := range t.parts {
		for i, sum := range p.sums {
			t.readings[i].Number += sum
		}
	}
	t.gatherSamples()
	t.concludeLatency()
	t.concludeCongestion()
	t.concludeReordering()
	if reporter, ok := t.Step.(Reporter); ok && t.started {
		reporter.Report(t)
	}
}

func (t *Task) concludeLatency() {
	var statistics []int64
	if t.latencies.n > 0 {
		statistics = t.latencies.statistics()
	}
	for i, m := range t.Kind.Metrics {
		switch statistic := slices.Index(Latency, m); {
		case statistic >= 0 && statistics != nil:
			t.readings[i].Number = statistics[statistic]
		case statistic >= 0, !t.started:
			t.readings[i].Missing = true
		}
	}
}

func (t *Task) gatherSamples() {
	for i := range t.samples {
		list := &t.samples[i].list
		for _, sample := range *list {
			t.latencies.add(sample)
		}
		*list = (*list)[:0]
	}
}

// Samples returns the latencies of all parts in rising order, once the run is over. Of very many it returns an even choice.
func (t *Task) Samples() []sim.Duration {
	const most = 1 << 18
	return t.latencies.sorted(most)
}

// Get returns the value of one of the kind's metrics, once the run is over.
func (t *Task) Get(m *Metric) int64 { return t.readings[t.indexOf(m)].Number }

// Set replaces the value of one of the kind's metrics, in [Reporter.Report].
func (t *Task) Set(m *Metric, n int64) { t.readings[t.indexOf(m)] = Reading{Number: n} }

// Unset leaves one of the kind's metrics without a value, in [Reporter.Report].
func (t *Task) Unset(m *Metric) { t.readings[t.indexOf(m)] = Reading{Missing: true} }

// SetRate is [Task.Set] for an amount per second: bits for [Throughput]. Without time there is no rate.
func (t *Task) SetRate(m *Metric, amount int64, over sim.Duration) {
	if over <= 0 {
		t.Unset(m)
		return
	}
	rate := new(big.Int).Mul(big.NewInt(amount), big.NewInt(int64(sim.Second)))
	if rate.Quo(rate, big.NewInt(int64(over))); !rate.IsInt64() {
		rate.SetInt64(math.MaxInt64)
	}
	t.Set(m, rate.Int64())
}

// Read returns any of [Kind.AllMetrics], once the run is over.
func (t *Task) Read(m *Metric) Reading {
	switch m {
	case StatusMetric:
		return Reading{Text: t.status.String(), Note: t.reason}
	case Duration:
		return Reading{Number: int64(t.Elapsed()), Missing: !t.started}
	}
	return t.readings[t.indexOf(m)]
}
