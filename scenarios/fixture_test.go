package scenarios_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

// requireFields checks that a JSON value has each field of an earlier one, with a value of the same type.
func requireFields(t *testing.T, path string, promised, given any) {
	t.Helper()
	require.IsType(t, promised, given, path)
	switch promised := promised.(type) {
	case map[string]any:
		fields, _ := given.(map[string]any)
		for name, value := range promised {
			requireFields(t, path+"."+name, value, fields[name])
		}
	case []any:
		items, _ := given.([]any)
		require.Len(t, items, len(promised), path)
		for i, value := range promised {
			requireFields(t, path+"[]", value, items[i])
		}
	}
}

// The files of testdata/v1 are what the first release read and wrote. They are never renewed.
func TestVersionOneIsStillReadAndWritten(t *testing.T) {
	s, err := scenarios.Load("testdata/v1/scenario.yaml", scenarios.Options{})
	require.NoError(t, err)
	report := runAll(t, s, scenarios.RunOptions{})
	requirePassed(t, report.Runs...)

	released := readAll(t, "testdata/v1/result.json")[0]
	written, err := json.Marshal(report)
	require.NoError(t, err)
	var promised, given any
	require.NoError(t, json.Unmarshal(released, &promised))
	require.NoError(t, json.Unmarshal(written, &given))
	requireFields(t, "", promised, given)

	var old scenarios.Report
	require.NoError(t, json.Unmarshal(released, &old))
	assert.True(t, scenarios.NewReport(old.Runs).Passed)
	assert.Equal(t, "scenario (size=10000B, queue=512)", old.Runs[1].Title())
	bulk, _ := old.Runs[1].Step("bulk")
	delivered, _ := bulk.Metric("bytes")
	assert.InDelta(t, 10000, delivered, 0)
}
