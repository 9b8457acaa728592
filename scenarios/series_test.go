package scenarios_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/series"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

var sampledScenarios = flag.Uint64("sampled", 60, "how many random scenarios to sample")

// sampledRun is a run with its testbed, and the intervals that --links would have written.
type sampledRun struct {
	*scenarios.Result
	bed  *testbed.Testbed
	rows []series.Interval
}

// runSampled does a run. Attach, which may be nil, is given its testbed.
func runSampled(t *testing.T, point *scenarios.Point, threads int, every sim.Duration, attach func(*testbed.Testbed)) (r sampledRun) {
	t.Helper()
	keep := func(_ *topo.Topology, in *series.Interval) error {
		r.rows = append(r.rows, series.Interval{Start: in.Start, Length: in.Length, Lanes: slices.Clone(in.Lanes)})
		return nil
	}
	var err error
	r.Result, err = point.Run(t.Context(), scenarios.RunOptions{
		Threads: threads, Series: &series.Options{Every: every, OnInterval: keep, Flows: true, Paths: true},
		Attach: func(bed *testbed.Testbed) {
			if r.bed = bed; attach != nil {
				attach(bed)
			}
		},
	})
	require.NoError(t, err)
	r.Host = scenarios.Host{}
	return r
}

func sample(t *testing.T, text string, every sim.Duration) sampledRun {
	t.Helper()
	return runSampled(t, parse(t, "version: 1\n"+text, scenarios.Options{}).Points()[0], 1, every, nil)
}

// totals sums the lanes of each port.
func totals(intervals []series.Interval) map[topo.Endpoint]series.Lane {
	sums := map[topo.Endpoint]series.Lane{}
	for _, in := range intervals {
		for _, l := range in.Lanes {
			s := sums[l.Port]
			sums[l.Port] = series.Lane{
				Bytes: s.Bytes + l.Bytes, Packets: s.Packets + l.Packets, Busy: s.Busy + l.Busy, Wait: s.Wait + l.Wait,
				Queue: max(s.Queue, l.Queue), Drops: s.Drops + l.Drops, Marks: s.Marks + l.Marks,
			}
		}
	}
	return sums
}

func (r sampledRun) firstPort(t *testing.T, id string) topo.Endpoint {
	t.Helper()
	for node := range r.Series.Topology.Nodes() {
		if node.ID() == id {
			return topo.Endpoint{Node: node.Index(), Port: 1}
		}
	}
	require.FailNow(t, "no such node", id)
	return topo.Endpoint{}
}

// Whatever a scenario does, its series add up to its counters, are the same on any engine, and change nothing of its result.
func TestSeriesOfRandomScenariosAddUp(t *testing.T) {
	for i := range *sampledScenarios {
		seed := *firstScenario + i
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			text := randomScenario(seed)
			s, err := scenarios.Parse("random.yaml", []byte(text), scenarios.Options{})
			if err != nil {
				t.Skip(err)
			}
			plain, err := runBounded(t.Context(), s.Points()[0], scenarios.RunOptions{})
			if errors.Is(err, context.Canceled) {
				t.Skip("it is endless")
			}
			require.NoError(t, err, text)
			t.Log(text)
			every := []sim.Duration{0, 0, 777 * sim.Nanosecond, sim.Millisecond}[seed%4]
			reference := runSampled(t, s.Points()[0], 0, every, nil)
			checkLinks(t, reference, reference.rows)
			checkLinks(t, reference, reference.Series.Intervals)
			checkFlows(t, reference)

			other := runSampled(t, s.Points()[0], 1+2*int(seed/4%2), every, nil)
			require.True(t, assert.ObjectsAreEqual(reference.rows, other.rows), "the rows differ between engines")
			require.Equal(t, reference.Result, other.Result)
			plain.Host, plain.Series = scenarios.Host{}, reference.Series
			require.Equal(t, plain, reference.Result)
		})
	}
}

func checkLinks(t *testing.T, r sampledRun, intervals []series.Interval) {
	t.Helper()
	end := r.Series.Start
	for _, in := range intervals {
		require.GreaterOrEqual(t, in.Start, end, "intervals overlap")
		end = in.Start + in.Length
		for _, lane := range in.Lanes {
			require.LessOrEqual(t, lane.Wait, in.Length, "%+v from %v", lane, in.Start)
		}
	}
	require.LessOrEqual(t, end, r.Series.End)

	var drops uint64
	sums := totals(intervals)
	for node := range r.Series.Topology.Nodes() {
		for number := node.FirstPort(); int(number) <= node.NumPorts(); number++ {
			at := topo.Endpoint{Node: node.Index(), Port: number}
			sum, port := sums[at], r.bed.Fabric().Port(at)
			const vcrc = 2 // PortXmitData leaves it out, and counts words of 4 bytes.
			require.Equal(t, 4*port.Counter(wire.PerfXmitData), sum.Bytes-vcrc*sum.Packets, "bytes of port %d of %v", number, node)
			require.Equal(t, port.Counter(wire.PerfXmitPackets), sum.Packets, "packets of port %d of %v", number, node)
			require.EqualValues(t, r.bed.Marks(at), sum.Marks, "marks of port %d of %v", number, node)
			drops += uint64(sum.Drops)
		}
	}
	for _, count := range r.Drops {
		drops -= count
	}
	require.Zero(t, drops, "drops beyond the result's")
}

func checkFlows(t *testing.T, r sampledRun) {
	t.Helper()
	bytes, messages := make([]float64, len(r.Steps)), make([]float64, len(r.Steps))
	for _, flow := range r.Series.Flows {
		bytes[flow.Step] += float64(flow.Bytes)
		messages[flow.Step] += float64(flow.Messages)
	}
	for i, step := range r.Steps {
		reply, _ := step.Metric("reply_bytes")
		if want, ok := step.Metric("bytes"); ok {
			require.InDelta(t, want+reply, bytes[i], 0, "bytes of step %s", step.ID)
		}
		if want, ok := step.Metric("messages"); ok {
			require.InDelta(t, want, messages[i], 0, "messages of step %s", step.ID)
		}
	}
}

func TestLinksOfAnIncast(t *testing.T) {
	r := sample(t, fiveHosts+fmt.Sprintf(allToA, "count: 16"), 10*sim.Microsecond)
	hot, source := r.firstPort(t, "s"), r.firstPort(t, "b")
	for _, in := range r.rows[1:30] {
		sums := totals([]series.Interval{in})
		assert.Equal(t, 10*sim.Microsecond, in.Length)
		assert.InDelta(t, 1, float64(sums[hot].Busy)/float64(in.Length), 1e-3)
		assert.InDelta(t, 1, float64(sums[source].Busy+sums[source].Wait)/float64(in.Length), 0.01, "a source sends or waits")
		assert.Zero(t, sums[hot].Wait)
	}
	sums := totals(r.rows)
	assert.InDelta(t, r.bed.Fabric().Port(source).Counter(wire.PerfXmitWait), int64(sums[source].Wait/fabric.WaitTick), 1)
	// Each of four input buffers holds 7 packets, one of which is next to leave. Up to two may be on the cable or in the pipeline.
	assert.InDelta(t, 4*7-2, sums[hot].Queue/4122, 1)
}

// PortXmitWait stays near 0 on a port that another lane keeps busy, and a lane's own counter includes waiting for its turn.
func TestWaitIsTheTimeWithoutCreditOfEachLane(t *testing.T) {
	s, err := scenarios.Load("victim-flow", scenarios.Options{Set: map[string]string{"sl": "1"}})
	require.NoError(t, err)
	r := runSampled(t, s.Points()[0], 1, 100*sim.Microsecond, nil)
	in, middle := r.rows[6], r.firstPort(t, "left")
	lanes := slices.DeleteFunc(in.Lanes, func(l series.Lane) bool { return l.Port != middle })
	require.Len(t, lanes, 2)
	assert.InDelta(t, 0.2, float64(lanes[0].Busy)/float64(in.Length), 0.02)
	assert.InDelta(t, 0.75, float64(lanes[0].Wait)/float64(in.Length), 0.1)
	assert.InDelta(t, 0.8, float64(lanes[1].Busy)/float64(in.Length), 0.02)
	assert.Zero(t, lanes[1].Wait)
}

func TestUtilisationFollowsAChangeOfRate(t *testing.T) {
	r := sample(t, fiveHosts+"steps: [{id: x, do: stream, from: a, to: b, count: 64}]\n"+
		"faults: [{id: f, do: link_rate, node: a, link: 1xEDR, at: 150us}]", 100*sim.Microsecond)
	assert.InDelta(t, int64(100*sim.Microsecond), int64(totals(r.rows[1:2])[r.firstPort(t, "a")].Busy), 2e6)
	assert.ElementsMatch(t, []topo.Endpoint{r.firstPort(t, "a"), r.firstPort(t, "s")}, r.Series.Slow)
}

func TestIdleHoursCostNeitherRowsNorDetail(t *testing.T) {
	const text = "limit: 10h\n" + fiveHosts + `steps:
- {id: early, do: stream, from: a, to: b, count: 16}
- {id: stuck, at: 1h, do: stream, from: a, to: c, count: 16, timeout: 0s}
faults: [{id: f, do: stall, node: s, at: 1h, until: 3h}]`
	for _, every := range []sim.Duration{0, sim.Microsecond} {
		r := sample(t, text, every)
		requirePassed(t, r.Result)
		assert.Equal(t, sim.Microsecond, r.Series.Every)
		assert.Less(t, len(r.rows), 200)
		assert.InDelta(t, 2*time.Hour.Seconds(), totals(r.rows)[r.firstPort(t, "a")].Wait.Seconds(), 1e-4)
	}
}

func TestSeriesStaysSmallHoweverLongTheRun(t *testing.T) {
	r := sample(t, fiveHosts+"steps: [{id: x, do: stream, from: a, to: b, size: 1KiB, every: 1ms, for: 2s}]\n"+
		"faults: [{id: f, do: delay, by: 1us}]", 0)
	assert.Equal(t, 8192*sim.Microsecond, r.Series.Every, "the least power of two that gives at most 256 intervals")
	var delivered int64
	for i, in := range r.Series.Intervals {
		assert.Equal(t, sim.Duration(i)*r.Series.Every, in.Start)
		for _, d := range in.Delivered {
			delivered += d.Bytes
		}
	}
	assert.EqualValues(t, 2000<<10, delivered)
	acts := 0
	for _, mark := range r.Series.Marks[1:] {
		acts += mark.Count
	}
	assert.EqualValues(t, r.Faults["f"], acts)
	assert.LessOrEqual(t, len(r.Series.Marks), 65)
}

func TestMarksTellOfAReroute(t *testing.T) {
	s, err := scenarios.Load("reroute", scenarios.Options{})
	require.NoError(t, err)
	r := runSampled(t, s.Points()[0], 1, 0, nil)
	var kinds []series.MarkKind
	for _, mark := range r.Series.Marks {
		kinds = append(kinds, mark.Kind)
	}
	assert.Subset(t, kinds, []series.MarkKind{series.FaultBegins, series.LinkDown, series.Reroute, series.Sweep, series.FaultEnds, series.LinkUp})
	first := r.Series.Marks[slices.Index(kinds, series.LinkDown)]
	assert.Equal(t, 100*sim.Microsecond, first.At)
	assert.Len(t, slices.DeleteFunc(kinds, func(k series.MarkKind) bool { return k != series.LinkDown }), 4, "one for each link of the switch")
	assert.Len(t, r.Series.Outages, 8)
}

// The hundred links of the spine are more than the marks tell apart.
func TestEachLinkHasItsOwnOutages(t *testing.T) {
	const us, flaps = sim.Microsecond, 70
	text := `version: 1
topology: {leaf_spine: {leaves: 100, spines: 1}}
steps: [{id: w, do: wait, for: 1ms}]
faults:
  - {id: early, do: link_down, node: ca.0, until: 100us}
  - {id: crash, do: node_down, node: spine-0, at: 200us, until: 300us}
  - {id: late, do: link_down, node: ca.1, at: 400us}
`
	for i := range flaps {
		text += fmt.Sprintf("  - {id: flap-%d, do: link_down, node: ca.2, at: %dus, until: %dus}\n", i, 10*i+10, 10*i+15)
	}
	r := runSampled(t, parse(t, text, scenarios.Options{}).Points()[0], 1, 0, nil)
	outagesOf := func(selector string, port wire.PortNum) []series.Outage {
		node, err := r.Series.Topology.SelectOne(selector)
		require.NoError(t, err)
		return r.Series.Outages[topo.Endpoint{Node: node.Index(), Port: port}]
	}
	assert.Equal(t, []series.Outage{{From: 0, Until: 100 * us}}, outagesOf("ca.0", 1))
	assert.Equal(t, []series.Outage{{From: 400 * us, Until: r.Series.End}}, outagesOf("ca.1", 1))
	for port := range wire.PortNum(100) {
		assert.Equal(t, []series.Outage{{From: 200 * us, Until: 300 * us}}, outagesOf("spine-0", port+1))
	}
	flapping := outagesOf("ca.2", 1)
	require.Len(t, flapping, 64)
	assert.Equal(t, []sim.Duration{10 * us, (10*flaps + 5) * us}, []sim.Duration{flapping[0].From, flapping[63].Until})
	assert.Empty(t, outagesOf("ca.3", 1))
}

var hopText = regexp.MustCompile(`(?:^|[>|~\]] )([^>|~\[]+)\[([\d,]+)`)

// The paths come from tables. An observer of every hop says which ports the data really took.
func TestPathsAreThoseThatPacketsTook(t *testing.T) {
	const pair = "from: ca.0, to: ca.7"
	for name, text := range map[string]string{
		"LMC":              fourUplinks + "subnet: {lmc: 2}\nsteps: [{id: x, do: stream, " + pair + ", qps: 3, count: 6}]",
		"LMC and one QP":   fourUplinks + "subnet: {lmc: 2}\nsteps: [{id: x, do: stream, " + pair + ", qps: 3, count: 1}]",
		"LMC and UD":       fourUplinks + "subnet: {lmc: 2}\nsteps: [{id: x, do: stream, transport: ud, to: ca.7, qps: 2, count: 4}]",
		"reads":            fourUplinks + "steps: [{id: x, do: stream, op: read, " + pair + ", count: 2}]",
		"ping-pong":        fourUplinks + "steps: [{id: x, do: pingpong, " + pair + ", count: 2}]",
		"adaptive":         fourUplinks + "subnet: {adaptive_routing: true}\nsteps: [{id: x, do: stream, from: ca.0..3, to: ca.7, count: 8}]",
		"adaptive, sends":  fourUplinks + "subnet: {adaptive_routing: true}\nsteps: [{id: x, do: stream, op: send, from: ca.0..3, to: ca.7, count: 2}]",
		"multicast":        fourUplinks + "steps: [{id: j, do: join, from: ca.2..5, group: broadcast}, {id: x, after: j, do: stream, from: ca.2, group: broadcast, count: 2}]",
		"RMPP and a reply": fourUplinks + "steps: [{id: x, do: rmpp, " + pair + ", size: 1KiB, reply: 1KiB, timeout: 1s}]",
		"a switch's MADs":  fourUplinks + "steps: [{id: x, do: mad, from: ca.0, to: [leaf-1, ca.6]}]",
		"directed":         fourUplinks + "steps: [{id: x, do: mad, from: ca.0, route: [1, 7, 2]}]",
		"rails":            "topology: {leaf_spine: {leaves: 2, spines: 1, hosts: 2, rails: 2}}\nsteps: [{id: x, do: collective, op: alltoall, size: 64KiB}]",
		"reroute": fourUplinks + "subnet: {bring_up: sm, routing: ftree}\nsteps: [{id: x, do: stream, " + pair + ", size: 8KiB, count: 64, timeout: 4ms}]\n" +
			"faults: [{id: f, do: link_down, node: spine-3, port: 2, at: 20us}]",
	} {
		t.Run(name, func(t *testing.T) {
			taken, managed := map[string]bool{}, strings.Contains(text, "bring_up: sm")
			r := runSampled(t, parse(t, "version: 1\n"+text, scenarios.Options{}).Points()[0], 0, 0, func(bed *testbed.Testbed) {
				bed.Fabric().Observe(fabric.On(fabric.Tx, fabric.Forward), func(e *fabric.Event) {
					if e.Packet.Len() > 0 && (e.MAD == nil || !managed) {
						taken[fmt.Sprintf("%s[%d]", bed.Topology().Node(e.Node).ID(), e.Port)] = true
					}
				})
			})
			requirePassed(t, r.Result)
			listed := map[string]bool{}
			for _, flow := range r.Series.Flows {
				t.Log(flow.Path)
				for _, hop := range hopText.FindAllStringSubmatch(flow.Path, -1) {
					for port := range strings.SplitSeq(hop[2], ",") {
						listed[hop[1]+"["+port+"]"] = true
					}
				}
			}
			require.NotEmpty(t, taken)
			assert.Equal(t, taken, listed)
		})
	}
}

// A ring sends 2(n-1)/n of the buffer to each rank's successor, whatever flags its protocol adds on the wire.
func TestFlowsAndRanksOfARing(t *testing.T) {
	for _, protocol := range []string{"simple", "ll", "ll128"} {
		r := sample(t, fiveHosts+"steps: [{id: x, do: collective, op: allreduce, algorithm: ring, size: 500KiB, slow: c, slow_by: 1ms, protocol: "+protocol+"}]", 0)
		require.Len(t, r.Series.Flows, 5)
		for _, flow := range r.Series.Flows {
			assert.EqualValues(t, 800<<10, flow.Bytes, protocol)
		}
		slowest := slices.MaxFunc(r.Series.Steps[0].Ranks, func(a, b series.Rank) int { return int(a.Computing - b.Computing) })
		assert.Equal(t, r.firstPort(t, "c"), slowest.Port)
	}
}
