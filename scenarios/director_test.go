package scenarios_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func TestStepsStartAtTheirTimes(t *testing.T) {
	result := run(t, pair+`steps:
  - {id: last, do: wait, for: 100us, after: first, at: 20us}
  - {id: first, do: wait, for: 3ms, at: 2ms}
`)
	requirePassed(t, result)
	// Each step is known to have ended 1 us later, and the first look comes 10 us after that.
	want := (2000 + 3000 + 1 + 20 + 100 + 1 + 10) * sim.Microsecond
	assert.InDelta(t, want.Seconds(), result.Simulated, 1e-13)
}

func TestAStepFollowsOneThatFailed(t *testing.T) {
	requirePassed(t, run(t, pair+`steps:
  - {id: barred, do: rmpp, from: a, to: b, size: 1B, partition: 0x10}
  - {id: next, do: rmpp, from: a, to: b, size: 1B, after: barred}
expect:
  - {metric: status, of: barred, is: failed}
  - {metric: bytes, of: next, is: 1B}
  - {count: {event: tx, time: ..1us}, is: 0}
`))
}

func TestTheRunWaitsForPacketsAndFaultsButNotForTimers(t *testing.T) {
	for name, tc := range map[string]struct {
		rest        string
		least, most float64
	}{
		"the receiver's timer of 10 s": {"", 0, 0.001},
		"a fault yet to begin":         {"faults: [{id: f, do: link_down, node: a, at: 3s}]", 3, 3.001},
		"a fault yet to be undone":     {"faults: [{id: f, do: link_down, node: a, at: 1s, until: 3s}]", 1, 1.001},
		"a packet held back": {`faults:
  - {id: f, do: duplicate, match: {rmpp.seg: 1, rmpp.type: ack}}
  - {id: g, do: delay, by: 30min, match: {rmpp.seg: 1, rmpp.type: ack}}`, 1800, 1800.001},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, pair+bulk+tc.rest)
			requirePassed(t, result)
			assert.GreaterOrEqual(t, result.Simulated, tc.least)
			assert.Less(t, result.Simulated, tc.most)
		})
	}
}

func TestTheLimitCutsStepsOff(t *testing.T) {
	result := run(t, pair+`limit: 1s
steps:
  - {id: long, do: wait, for: 2s, at: 250ms}
  - {id: never, do: wait, for: 1s, after: long}
expect:
  - {metric: status, of: long, is: unfinished}
  - {metric: duration, of: long, is: 750ms}
`)
	failure := onlyFailure(t, result)
	assert.Equal(t, "step never to end with status ok", failure.Text)
	assert.Equal(t, "unfinished: it never started", failure.Seen)
	assert.InDelta(t, 1, result.Simulated, 0)
}

func TestTimeZeroIsWhenTheManagerIsDone(t *testing.T) {
	const managed = pair + "subnet: {bring_up: sm}\n" + bulk
	s := parse(t, managed+`expect:
  - {count: {event: port_state, state: active, node: [a, b], time: ..0s}, is: 2}
  - {count: {event: tx, mad.class: subn_directed, time: 0s..}, is: 0}
  - {count: {event: subnet_up, time: 0s}, is: 1}
  - {count: {event: port_state, state: active, node: [a, b], time: -1s..-1ps}, is: 2}
  - {count: {event: port_state, time: ..-1s}, is: 0}
  - {count: {event: tx, step: bulk, time: 0s..1ms}, is: 49}
`, scenarios.Options{})
	var trace strings.Builder
	result := runAll(t, s, scenarios.RunOptions{Trace: &trace, Match: "event: [subnet_up, port_state]"}).Runs[0]
	requirePassed(t, result)
	assert.Positive(t, result.BringUp)
	assert.Regexp(t, `(?s)\n-0\.\d{12} port_state .*\n0\.000000000000 subnet_up a\[1\]`, trace.String())

	assert.Equal(t, "the subnet to come up", onlyFailure(t, run(t, managed+"limit: 1us\n")).Text)
}

func TestInterruptGivesAPartialResult(t *testing.T) {
	point := parse(t, pair+`steps: [{id: bulk, do: rmpp, from: a, to: b, size: 8MiB}]
expect: [{metric: bytes, of: bulk, is: 8MiB}]
`, scenarios.Options{}).Points()[0]
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := point.Run(ctx, scenarios.RunOptions{Progress: func(simulated sim.Duration) {
		if simulated > 0 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, result.Partial)
	assert.False(t, result.Passed)
	assert.Equal(t, "unfinished", result.Steps[0].Status)
	assert.True(t, result.Expectations[0].Skipped)
	assert.Positive(t, result.Totals.PacketHops)
}

func TestBrokenInvariantIsReportedWithSeedAndTime(t *testing.T) {
	point := parse(t, pair+"seed: 77\nsteps: [{id: w, do: wait, for: 1s}]", scenarios.Options{}).Points()[0]
	result, err := point.Run(t.Context(), scenarios.RunOptions{Attach: func(bed *testbed.Testbed) {
		bed.Engine().At(sim.Time(3*sim.Millisecond), func() { sim.Broken("a credit is missing") })
	}})
	var bug *scenarios.BugError
	require.ErrorAs(t, err, &bug)
	assert.Regexp(t, "seed 77, at 3ms of simulated time: .*a credit is missing", result.Error)
	assert.True(t, result.Bug)
	assert.False(t, result.Passed)
}

func TestTwiceCatchesAnObserverThatInterferes(t *testing.T) {
	point := parse(t, pair+bulk, scenarios.Options{}).Points()[0]
	_, err := point.Run(t.Context(), scenarios.RunOptions{Twice: true, Attach: func(bed *testbed.Testbed) {
		fault, err := bed.Fabric().AddFault("slow", fabric.PacketFault{Harm: fabric.Delay, By: sim.Nanosecond, Rate: sim.Certain})
		require.NoError(t, err)
		fault.Start()
	}})
	require.ErrorContains(t, err, "does not repeat")
}

func TestSessionTakesFaultsAsItRuns(t *testing.T) {
	point := parse(t, pair+"steps: [{id: bulk, do: rmpp, from: a, to: b, size: 1B, at: 1s}]", scenarios.Options{}).Points()[0]
	live, err := point.Start(t.Context(), scenarios.RunOptions{})
	require.NoError(t, err)
	defer func() { require.NoError(t, live.Close()) }()
	bed, seen := live.Testbed(), map[fabric.EventKind]int{}
	bed.Fabric().Observe(fabric.On(fabric.Drop, fabric.Rx), func(e *fabric.Event) { seen[e.Kind]++ })

	_, err = live.ArmFault("{id: hole, do: drop, match: {fault: other}}")
	require.ErrorContains(t, err, `unknown fault "other"`)
	undo, err := live.ArmFault("{id: hole, do: drop}")
	require.NoError(t, err)
	bed.RunFor(2 * sim.Second)
	assert.Equal(t, map[fabric.EventKind]int{fabric.Drop: 1}, seen)
	undo()
	bed.RunFor(2 * sim.Second)
	assert.Equal(t, map[fabric.EventKind]int{fabric.Drop: 1, fabric.Rx: 2}, seen, "the segment is sent again, and acknowledged")
}

func TestSessionTellsOfTheManagersProblems(t *testing.T) {
	point := parse(t, pair+"subnet: {bring_up: sm}\nfaults: [{id: mute, do: drop, match: {node: b}}]", scenarios.Options{}).Points()[0]
	var problems []error
	live, err := point.Start(t.Context(), scenarios.RunOptions{Warn: func(problem error) { problems = append(problems, problem) }})
	require.NoError(t, err)
	live.Testbed().RunFor(5 * sim.Second)
	require.NoError(t, live.Close())
	require.NotEmpty(t, problems)
	assert.ErrorContains(t, problems[0], "port 2")
}
