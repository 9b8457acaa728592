package job_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

const us = sim.Microsecond

// ending records when a rank has finished, counted from the job's start, and how.
type ending struct {
	clock  *sim.Node
	start  sim.Time
	after  sim.Duration
	status []hca.Status
}

func (*ending) Claim(wire.QPN) {}

func (e *ending) Finish(status hca.Status) {
	e.after, e.status = e.clock.Now().Sub(e.start), append(e.status, status)
}

// rig is three ranks on a switch, and a schedule for them.
type rig struct {
	*job.Schedule
	costs  job.Costs
	hosts  [3]int
	during func(bed *testbed.Testbed, nodes []topo.NodeIndex)
	ends   [3]ending
}

// newRig has each rank on a host of its own, and a library that costs nothing and sends up to 1 KiB at once.
func newRig() *rig {
	return &rig{Schedule: job.NewSchedule(3), costs: job.Costs{EagerLimit: 1 << 10}, hosts: [3]int{0, 1, 2}}
}

func send(to job.Rank, tag job.Tag, size int64) job.Op {
	return job.Op{Kind: job.Send, Peer: to, Tag: tag, Size: size}
}

func receive(from job.Rank, tag job.Tag) job.Op {
	return job.Op{Kind: job.Receive, Peer: from, Tag: tag, Size: 8}
}

func compute(time sim.Duration, cpu job.CPU) job.Op {
	return job.Op{Kind: job.Compute, Time: time, CPU: cpu}
}

// inTurn adds operations of which each requires the one before.
func (r *rig) inTurn(rank job.Rank, ops ...job.Op) {
	for i, op := range ops {
		if id := r.Add(rank, op); i > 0 {
			r.Require(rank, id, id-1)
		}
	}
}

func (r *rig) run(t *testing.T) *job.Job {
	t.Helper()
	topology, err := topo.Star("a", "b", "c")
	require.NoError(t, err)
	bed, err := testbed.New(topology, testbed.Options{})
	require.NoError(t, err)
	require.NoError(t, bed.BringUp())
	config := job.Config{Program: r, Costs: r.costs, Timeout: 6, Path: func(_, _ job.Rank) workload.Path { return workload.Path{MTU: wire.MTU4096} }}
	links := job.NewHostLinks(bed.Fabric())
	var nodes []topo.NodeIndex
	for i, node := range topology.OfType(wire.CA) {
		adapter := bed.HCA(node.Index())
		r.ends[i], nodes = ending{clock: adapter.Node().Sim(), start: bed.Engine().Now()}, append(nodes, node.Index())
		config.Places = append(config.Places, job.Place{
			End:      workload.End{HCA: adapter, Port: 1, Recorder: &r.ends[i]},
			HostPort: links.Port(sim.NodeID(node.Index()), job.HostPort{Host: r.hosts[i], Index: uint8(i), Rate: 100 * job.GBPerSecond, Latency: us}),
		})
	}
	j, err := job.Start(config)
	require.NoError(t, err)
	if r.during != nil {
		bed.Engine().At(bed.Engine().Now().Add(50*us), func() { r.during(bed, nodes) })
	}
	bed.Engine().Run(bed.Engine().Now().Add(sim.Second))
	return j
}

// onEitherCarrier runs a test with the ranks on three hosts, and with them on one.
func onEitherCarrier(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Run("between hosts", func(t *testing.T) { test(t, newRig()) })
	t.Run("within a host", func(t *testing.T) {
		r := newRig()
		r.hosts = [3]int{}
		test(t, r)
	})
}

func TestComputationsTakeTurnsOnlyOnOneCPU(t *testing.T) {
	r := newRig()
	for cpu := range job.CPU(3) {
		r.Add(0, compute(10*us, 7))
		r.Add(1, compute(10*us, cpu))
	}
	// The third may start when the second has, which waits for the first to free its CPU.
	r.Add(2, compute(10*us, 0))
	second, third := r.Add(2, compute(10*us, 0)), r.Add(2, compute(15*us, 1))
	r.RequireStart(2, third, second)
	r.run(t)
	assert.Equal(t, []sim.Duration{30 * us, 10 * us, 25 * us}, []sim.Duration{r.ends[0].after, r.ends[1].after, r.ends[2].after})
}

func TestOnlyALargeSendWaitsForItsReceive(t *testing.T) {
	onEitherCarrier(t, func(t *testing.T, r *rig) {
		t.Helper()
		r.Add(0, send(2, 0, 1024))
		r.Add(1, send(2, 0, 1025))
		r.inTurn(2, compute(100*us, 0), receive(0, 0), receive(1, 0))
		j := r.run(t)
		assert.Zero(t, r.ends[0].after)
		assert.Greater(t, r.ends[1].after, 100*us)
		assert.Equal(t, job.Totals{Messages: 2, Bytes: 2049}, j.Totals())
	})
}

func TestMatchingFollowsMPI(t *testing.T) {
	const lastTag = job.AnyTag - 1
	// Rank 0 sends tag 1 at 10 µs and the last tag at 30 µs, and rank 1 sends tag 1 at 20 µs. Sizes tell the messages apart.
	for name, tc := range map[string]struct {
		receives []job.Op
		want     int64
	}{
		"a tag skips older messages":         {[]job.Op{receive(0, lastTag)}, 4},
		"a source skips older messages":      {[]job.Op{receive(1, job.AnyTag)}, 2},
		"any source takes the oldest":        {[]job.Op{receive(job.AnyRank, 1)}, 1},
		"any source heeds the tag":           {[]job.Op{receive(job.AnyRank, lastTag)}, 4},
		"wildcards go in order of arrival":   {[]job.Op{receive(job.AnyRank, job.AnyTag), receive(job.AnyRank, job.AnyTag)}, 1 + 2},
		"a wildcard skips what is taken":     {[]job.Op{receive(1, 1), receive(0, 1), receive(job.AnyRank, job.AnyTag)}, 2 + 1 + 4},
		"the older receive wins":             {[]job.Op{receive(0, job.AnyTag), receive(0, 1)}, 1},
		"and leaves the younger for another": {[]job.Op{receive(0, 1), receive(0, job.AnyTag)}, 1 + 4},
	} {
		t.Run(name, func(t *testing.T) {
			for _, postedAt := range []sim.Duration{0, 100 * us} {
				for _, limit := range []int64{0, 8} {
					r := newRig()
					r.costs.EagerLimit = limit
					r.inTurn(0, compute(10*us, 0), send(2, 1, 1))
					r.inTurn(0, compute(30*us, 1), send(2, lastTag, 4))
					r.inTurn(1, compute(20*us, 0), send(2, 1, 2))
					pause := r.Add(2, compute(postedAt, 0))
					for _, op := range tc.receives {
						r.Require(2, r.Add(2, op), pause)
					}
					assert.Equal(t, tc.want, r.run(t).Totals().Bytes, "posted at %v, eager up to %d", postedAt, limit)
				}
			}
		})
	}
}

func TestABurstOfMessagesArrivesWhole(t *testing.T) {
	onEitherCarrier(t, func(t *testing.T, r *rig) {
		t.Helper()
		var want job.Totals
		for i := range int64(3000) {
			size, from := i%1500, job.Rank(i%3) // Rank 2 sends to itself.
			r.Add(from, send(2, job.Tag(i%5), size))
			op := receive(job.AnyRank, job.AnyTag)
			op.CPU = job.CPU(i % 4)
			r.Add(2, op)
			want.Messages, want.Bytes = want.Messages+1, want.Bytes+size
		}
		r.costs = job.LibraryCosts(job.MPI)
		r.costs.EagerLimit = 1 << 10
		j := r.run(t)
		assert.Equal(t, want, j.Totals())
		assert.Empty(t, j.Waits())
	})
}

func TestTheHostLinkCarriesOneMessageAtATimeInEachDirection(t *testing.T) {
	const size, takes = 3_000_000_000, 30 * sim.Millisecond // More than one work request holds.
	for name, tc := range map[string]struct {
		pairs [][2]job.Rank
		want  sim.Duration
	}{
		"both ways at once": {[][2]job.Rank{{0, 2}, {2, 0}}, takes + us},
		"two from one":      {[][2]job.Rank{{0, 1}, {0, 2}}, 2*takes + us},
		"two to one":        {[][2]job.Rank{{0, 2}, {1, 2}}, 2*takes + us},
	} {
		r := newRig()
		r.hosts, r.costs.EagerLimit = [3]int{}, job.MaxSize
		for _, pair := range tc.pairs {
			r.Add(pair[0], send(pair[1], 0, size))
			r.Add(pair[1], receive(pair[0], 0))
		}
		j := r.run(t)
		assert.Equal(t, []sim.Duration{tc.want}, slices.Collect(j.TakeTimes()), name)
		assert.EqualValues(t, 2*size, j.Totals().Bytes, name)
	}
}

func TestEachCostIsChargedWhereItIsMeantToBe(t *testing.T) {
	const size = 1_000_000 // It takes 10 µs on the host link, after 1 µs of latency.
	for name, tc := range map[string]struct {
		costs job.Costs
		want  sim.Duration
	}{
		"nothing":     {job.Costs{EagerLimit: size}, 11 * us},
		"launch":      {job.Costs{EagerLimit: size, Launch: 5 * us}, 16 * us},
		"overhead":    {job.Costs{EagerLimit: size, Overhead: 5 * us}, 21 * us},
		"delay":       {job.Costs{EagerLimit: size, HostDelay: 5 * us, Delay: sim.Second}, 16 * us},
		"two copies":  {job.Costs{EagerLimit: size, CopyRate: job.GBPerSecond}, 2011 * us},
		"a reduction": {job.Costs{EagerLimit: size, ReduceRate: job.GBPerSecond, ReduceTime: 5 * us}, 1016 * us},
		"flags":       {job.Costs{EagerLimit: size, Flags: 64}, 21 * us},
		// Two control messages of 32 bytes come first, and nothing is copied.
		"rendezvous": {job.Costs{Rendezvous: 5 * us, CopyRate: job.GBPerSecond}, 23*us + 2*320*sim.Picosecond},
	} {
		r := newRig()
		r.hosts, r.costs = [3]int{}, tc.costs
		r.Add(0, send(1, 0, size))
		r.Add(1, job.Op{Kind: job.Receive, Size: size, Reduce: true})
		r.run(t)
		assert.Equal(t, tc.want, r.ends[1].after, name)
	}
}

func TestADeadlockSaysWhoWaitsForWhat(t *testing.T) {
	r := newRig()
	labelled := receive(job.AnyRank, 0)
	labelled.Label = "l1"
	r.inTurn(0, compute(us, 0), send(1, 0, 1<<20), receive(1, 0))
	r.inTurn(1, send(0, 0, 1<<20), receive(0, 0))
	r.inTurn(2, compute(2*us, 0), labelled)
	assert.Equal(t, []job.Wait{
		{Rank: 1, What: "waits for rank 0 to post a receive for 1MiB"},
		{Rank: 0, What: "waits for rank 1 to post a receive for 1MiB"},
		{Rank: 2, What: "waits for 8B from any rank at l1"},
	}, r.run(t).Waits())
}

func TestACrashStopsARankAndFailsThoseThatSendToIt(t *testing.T) {
	r := newRig()
	r.hosts = [3]int{0, 1, 1}
	r.inTurn(0, compute(100*us, 0), send(1, 0, 8))
	r.inTurn(1, receive(2, 0), send(2, 0, 8))
	r.inTurn(2, compute(100*us, 0), send(1, 0, 8), receive(1, 0))
	r.during = func(bed *testbed.Testbed, nodes []topo.NodeIndex) { bed.HCA(nodes[1]).Crash() }
	assert.Equal(t, []job.Wait{
		{Rank: 1, What: "has crashed"}, {Rank: 0, What: "has lost its connection with rank 1"}, {Rank: 2, What: "waits for 8B from rank 1"},
	}, r.run(t).Waits())
	assert.Equal(t, []hca.Status{hca.HostCrashed}, r.ends[1].status)
	assert.Equal(t, []hca.Status{hca.Success, hca.RetriesExceeded}, r.ends[0].status, "its send had ended before it was lost")
}
