package scenarios_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim"
)

func TestExpectationsSitOnTheirBounds(t *testing.T) {
	for expectation, holds := range map[string]bool{
		"{metric: bytes, of: bulk, is: 10000B}":              true,
		"{metric: bytes, of: bulk, is: 10001B..}":            false,
		"{metric: segments, of: bulk, is: 47..47}":           true,
		"{metric: segments, of: bulk, is: ..46}":             false,
		"{metric: status, of: bulk, is: timeout}":            false,
		"{metric: pkeys, of: a, is: [0xffff]}":               true,
		"{metric: pkeys, of: a, is: []}":                     false,
		"{count: {event: [tx, rx], step: bulk}, is: 98}":     true,
		"{count: {event: forward, rmpp.seg: 10..19}, is: 9}": false,
		"{count: {event: tx, rmpp.seg: [3, 5..7]}, is: 4}":   true,

		"{metric: port_xmit_packets, of: switch.first, is: 49}":          true,
		"{metric: port_xmit_packets, of: switch.first, port: 1, is: 2}":  true,
		"{metric: port_xmit_packets, of: switch.first, port: 2, is: 49}": false,

		"sequence: [{event: tx, rmpp.seg: 3}, {event: rx, rmpp.seg: 40}]": true,
		"sequence: [{event: rx, rmpp.seg: 40}, {event: tx, rmpp.seg: 3}]": false,
		"sequence: [{event: tx, rmpp.seg: 3}, {event: tx, rmpp.seg: 3}]":  false,
	} {
		assert.Equal(t, holds, run(t, expect+expectation).Passed, expectation)
	}
}

func TestAMetricWithoutSamplesFails(t *testing.T) {
	result := run(t, probes+"faults: [{id: f, do: drop}]\nexpect:\n  - {metric: latency.max, of: probe, is: ..1s}\n"+mayTimeOut)
	assert.Equal(t, "no samples", onlyFailure(t, result).Seen)
}

func TestStepFieldTellsStepsApart(t *testing.T) {
	requirePassed(t, run(t, pair+`steps:
  - {id: out, do: rmpp, from: a, to: b, size: 10000B}
  - {id: back, do: rmpp, from: b, to: a, size: 1000B}
  - {id: walk, do: mad, from: a, route: [1, 2], class: subn_directed, attr: node_info}
expect:
  - {count: {event: tx, step: out}, is: 49}
  - {count: {event: tx, step: back}, is: 7}
  - {count: {event: rx, step: walk}, is: 2}
`))
}

func TestAFailureShowsWhereItHappened(t *testing.T) {
	const lossy = pair + bulk + "faults: [{id: lost, do: drop, match: {rmpp.seg: 20}, times: 1}]\nexpect:\n  - "
	for expectation, tc := range map[string]struct{ seen, anchor string }{
		"{metric: timeouts, of: bulk, is: 0}":                {"1", `drop a\[1\] reason=fault fault=lost .*rmpp.seg=20$`},
		"{count: {event: rx, node: b, time: ..1s}, is: ..9}": {"46", `rx b\[1\] .*rmpp.seg=10$`},
		"{count: {event: timeout}, is: 2}":                   {"1", `^> 2\.\d+ timeout a\[1\]`},
		"sequence: [{event: timeout}, {event: deadlock}]":    {"1 of 2 in order, and after the one at 2.0", `timeout a\[1\]`},
	} {
		result := run(t, lossy+expectation)
		failure := onlyFailure(t, result)
		assert.True(t, strings.HasPrefix(failure.Seen, tc.seen), failure.Seen)
		require.Len(t, failure.Around, 12, expectation)
		assert.Regexp(t, `^  throughout: .*mad.class=0x30 .*step=bulk$`, failure.Around[11])
		assert.Regexp(t, "^> ", failure.Around[5])
		assert.Regexp(t, tc.anchor, failure.Around[5])
		assert.Equal(t, "ibfab run test.yaml --seed 1", result.Replay)
	}
}

func TestAResultNamesTheDropsBehindATimeout(t *testing.T) {
	result := run(t, faults+"{id: hole, do: corrupt, match: {rmpp.seg: 1}}\nexpect: [{metric: status, of: bulk, is: timeout}]")
	requirePassed(t, result)
	assert.Equal(t, map[string]uint64{"bad_crc": 4}, result.Drops, "the first try and three more")
	assert.Regexp(t, `^drops took 4 of its packets, the first for bad_crc at port 1 of "?b`, result.Steps[0].Reason)
}

func TestSeenIsNotRoundedIntoTheRange(t *testing.T) {
	result := run(t, step+"{id: w, do: wait, for: 2.00001s}\nexpect: [{metric: duration, of: w, is: ..2s}]")
	assert.Equal(t, "2.00001s", onlyFailure(t, result).Seen)
}

const waits = pair + `vars: {start: 0s}
sweep:
  time: [1s, 2s, 4s]
  spare: [x y, z]
steps: [{id: w, do: wait, for: $time, at: $start}]
expect:
  - {metric: duration, of: w, where: {time: 2000ms..}, is: 2s..}
  - {metric: duration, of: w, where: {time: 1s}, versus: {time: 4s}, is: 25%}
  - {metric: duration, of: w, versus: {time: 1s}, is: ..399%}
`

// outcomes gives a letter for each verdict of each run: passed, failed or skipped.
func outcomes(report *scenarios.Report) (letters []string) {
	for _, run := range report.Runs {
		word := ""
		for _, v := range run.Expectations {
			word += map[[2]bool]string{{true, false}: "p", {false, false}: "F", {true, true}: "s"}[[2]bool{v.Passed, v.Skipped}]
		}
		letters = append(letters, word)
	}
	return letters
}

func TestWhereAndVersus(t *testing.T) {
	report := runAll(t, parse(t, waits, scenarios.Options{}), scenarios.RunOptions{})
	assert.Equal(t, []string{"p", "p", "pp", "pp", "pF", "pF"}, outcomes(report))
	assert.False(t, report.Passed)
	assert.Equal(t, "400% (4s against 1s)", onlyFailure(t, report.Runs[4]).Seen)
	assert.Equal(t, "ibfab run test.yaml --seed 1 --set 'spare=x y'", report.Runs[4].Replay)

	pinned := runAll(t, parse(t, waits, scenarios.Options{Set: map[string]string{"time": "4s", "start": "1s"}}), scenarios.RunOptions{})
	assert.Equal(t, []string{"pss", "pss"}, outcomes(pinned))
	assert.True(t, pinned.Passed)
}

func TestJoinedShardsEqualTheWhole(t *testing.T) {
	s := parse(t, waits, scenarios.Options{})
	encode := func(report *scenarios.Report) []byte {
		for _, run := range report.Runs {
			run.Host = scenarios.Host{}
		}
		text, err := json.Marshal(report)
		require.NoError(t, err)
		return text
	}
	var joined []*scenarios.Result
	for i, point := range slices.Backward(s.Points()) {
		result, err := point.Run(t.Context(), scenarios.RunOptions{})
		require.NoError(t, err)
		result.Index = i
		var shard scenarios.Report
		require.NoError(t, json.Unmarshal(encode(scenarios.NewReport([]*scenarios.Result{result})), &shard))
		assert.True(t, shard.Passed, "alone, no point can be compared")
		joined = append(joined, shard.Runs...)
	}
	assert.Equal(t, string(encode(runAll(t, s, scenarios.RunOptions{}))), string(encode(scenarios.NewReport(joined))))
}

func TestPointsAreComparedWhateverTheOrderOfTheirVariables(t *testing.T) {
	var results []*scenarios.Result
	for i, point := range parse(t, waits, scenarios.Options{}).Points() {
		result, err := point.Run(t.Context(), scenarios.RunOptions{})
		require.NoError(t, err)
		if results = append(results, result); i < 2 {
			slices.Reverse(result.Vars)
		}
	}
	assert.Equal(t, []string{"p", "p", "pp", "pp", "pF", "pF"}, outcomes(scenarios.NewReport(results)))
}

func TestSeedOptionPinsASweptSeed(t *testing.T) {
	points := parse(t, pair+"sweep: {seed: [1, 2, 3]}", scenarios.Options{Seed: new(sim.Seed(9))}).Points()
	require.Len(t, points, 1)
	assert.Equal(t, sim.Seed(9), points[0].Seed())
	assert.Equal(t, scenarios.Vars{{Name: "seed", Value: "4"}}, points[0].WithSeed(4).Vars())
}
