package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

// pair starts a scenario on two hosts and a switch. What follows it starts on line 3.
const pair = "version: 1\ntopology: {star: [a, b]}\n"

// bulk is a transfer of 47 segments, which draws 2 ACKs.
const bulk = "steps:\n  - {id: bulk, do: rmpp, from: a, to: b, size: 10000B}\n"

func parse(tb testing.TB, text string, options scenarios.Options) *scenarios.Scenario {
	tb.Helper()
	s, err := scenarios.Parse("test.yaml", []byte(text), options)
	require.NoError(tb, err)
	return s
}

func runAll(tb testing.TB, s *scenarios.Scenario, options scenarios.RunOptions) *scenarios.Report {
	tb.Helper()
	var results []*scenarios.Result
	for i, point := range s.Points() {
		result, err := point.Run(tb.Context(), options)
		require.NoError(tb, err)
		result.Index = i
		results = append(results, result)
	}
	return scenarios.NewReport(results)
}

// run does the one run of a scenario.
func run(tb testing.TB, text string) *scenarios.Result {
	tb.Helper()
	report := runAll(tb, parse(tb, text, scenarios.Options{}), scenarios.RunOptions{Threads: 1})
	require.Len(tb, report.Runs, 1)
	return report.Runs[0]
}

func requirePassed(tb testing.TB, results ...*scenarios.Result) {
	tb.Helper()
	for _, result := range results {
		require.Empty(tb, result.Failures(), result.Title())
		require.True(tb, result.Passed, result.Title())
	}
}

// onlyFailure returns the one verdict that fails a run.
func onlyFailure(tb testing.TB, result *scenarios.Result) scenarios.Verdict {
	tb.Helper()
	require.False(tb, result.Passed)
	require.Len(tb, result.Failures(), 1)
	return result.Failures()[0]
}
