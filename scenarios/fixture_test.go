package scenarios_test

import (
	"encoding/json"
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
