package scenarios_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

// The files of testdata/v1 are what the first release read and wrote. They are never renewed.
func TestScenariosOfVersionOneStillPass(t *testing.T) {
	all, err := scenarios.LoadAll([]string{"testdata/v1"}, scenarios.Options{})
	require.NoError(t, err)
	for _, s := range all {
		t.Run(s.Name(), func(t *testing.T) {
			assert.Empty(t, s.Warnings())
			if _, refusal := s.Admit(scenarios.RunOptions{}); refusal != nil {
				needRealPrograms(t)
			}
			requirePassed(t, runAll(t, s, scenarios.RunOptions{AllowExec: true}).Runs...)
		})
	}
}

func TestAResultOfVersionOneIsStillRead(t *testing.T) {
	var old scenarios.Report
	require.NoError(t, json.Unmarshal(readAll(t, "testdata/v1/result.json")[0], &old))
	assert.True(t, scenarios.NewReport(old.Runs).Passed)
	assert.Equal(t, "scenario (size=10000B, queue=512)", old.Runs[1].Title())
	bulk, _ := old.Runs[1].Step("bulk")
	delivered, _ := bulk.Metric("bytes")
	assert.InDelta(t, 10000, delivered, 0)
}

// unjudged returns the stored runs as two shards would hold them, and the verdict that waits for the other.
func unjudged(t *testing.T) ([]*scenarios.Result, *scenarios.Verdict) {
	t.Helper()
	var old scenarios.Report
	require.NoError(t, json.Unmarshal(readAll(t, "testdata/v1/result.json")[0], &old))
	waiting := &old.Runs[0].Expectations[slices.IndexFunc(old.Runs[0].Expectations, func(v scenarios.Verdict) bool { return v.Number == 2 })]
	waiting.Skipped, waiting.Seen = true, "the point to compare with was not run"
	return old.Runs, waiting
}

func TestStoredRunsOfVersionOneAreStillCompared(t *testing.T) {
	runs, verdict := unjudged(t)
	assert.True(t, scenarios.NewReport(runs).Passed)
	assert.False(t, verdict.Skipped)
	assert.Contains(t, verdict.Seen, "(8 against 3)")
}

func TestADamagedComparisonFailsAndIsNotSkipped(t *testing.T) {
	for _, damage := range []struct {
		run    int
		versus string
	}{{0, `[]`}, {0, `{}`}, {1, `{"baselines": 3}`}, {0, `{"comparisons": {"2": {"vars": {"queue": "512"}, "is": "much"}}}`}} {
		runs, verdict := unjudged(t)
		runs[damage.run].Versus = json.RawMessage(damage.versus)
		assert.False(t, scenarios.NewReport(runs).Passed, damage)
		assert.Contains(t, verdict.Seen, "damaged", damage)
	}
}
