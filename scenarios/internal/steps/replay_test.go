package steps_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
)

// The files come from LogGOPSim and its generator. The counts are those of their send statements, each of which LogGOPSim delivers.
func TestReplayDeliversEveryMessageOfRealSchedules(t *testing.T) {
	for name, want := range map[string]struct{ messages, bytes int }{
		"allreduce_ring_8": {2 * 7 * 8, 2 * 7 << 20},
		"binary_tree_32":   {31, 31},
		"dissemination_16": {16 * 4, 16 * 4},
		"blocking":         {1, 4},
		"non_blocking":     {1, 4},
	} {
		for _, library := range []string{"mpi", "nccl"} {
			text := fmt.Sprintf(`{version: 1, topology: {leaf_spine: {leaves: 4, spines: 2, hosts: 8, rails: 2}},
  steps: [{id: trace, do: replay, file: %q, library: %s}],
  expect: [{metric: messages, of: trace, is: %d}, {metric: bytes, of: trace, is: %dB}]}`,
				testenv.Shared(t, "real", "goal", name+".goal"), library, want.messages, want.bytes)
			s, err := scenarios.Parse("test.yaml", []byte(text), scenarios.Options{})
			require.NoError(t, err)
			result, err := s.Points()[0].Run(t.Context(), scenarios.RunOptions{})
			require.NoError(t, err)
			assert.True(t, result.Passed, "%s with %s: %+v", name, library, result.Failures())
		}
	}
}

func TestReplayRefusesWhatCannotRun(t *testing.T) {
	for keys, want := range map[string]string{
		"file: testdata/shapes/overlap.goal, ranks: a": "test.yaml:4: ranks: testdata/shapes/overlap.goal:2 asks for 2 ranks, and there are adapters for 1",
		"file: testdata/shapes/qps.yaml":               `qps.yaml:1: expected "num_ranks"`,
		"file: missing.goal":                           "test.yaml:4: file: missing.goal",
	} {
		_, err := parseOnStar("steps: [{id: trace, do: replay, " + keys + "}]")
		assert.ErrorContains(t, err, want)
	}
}

func TestReplayNamesLargeSendsThatWaitForEachOther(t *testing.T) {
	result := runOnStar(t, `steps: [{id: trace, do: replay, file: testdata/shapes/head-to-head.goal}]
expect: [{metric: status, of: trace, is: unfinished}]`, scenarios.RunOptions{})
	assert.Contains(t, result.Steps[0].Reason, `rank 0 on "a" waits for rank 1 to post a receive for 64KiB at out`)
}
