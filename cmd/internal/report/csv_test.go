package report_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
)

func csvOf(t *testing.T, runs ...*scenarios.Result) [][]string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, report.CSV(&text, experiment.NewReport(runs, nil)))
	rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
	require.NoError(t, err)
	return rows
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for given, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", "a; =1": "a;' =1", "MF0;=1": "MF0;'=1",
		"\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`, "-1.5": "-1.5", `a,"b"`: `a,"b"`, "host-1": "host-1",
	} {
		rows := csvOf(t, &scenarios.Result{Scenario: given, Vars: scenarios.Vars{{Name: "v", Value: given}}})
		assert.Equal(t, []string{want, "0", want}, rows[1][:3])
	}
	rows := csvOf(t, &scenarios.Result{Steps: scenarios.StepResults{{ID: "-a", Status: "ok"}}})
	assert.Contains(t, rows[0], "'-a.status")
}

func TestCSVHasTheColumnsOfEveryRun(t *testing.T) {
	step := func(id string, value float64) scenarios.StepResults {
		return scenarios.StepResults{{ID: id, Status: "ok", Metrics: []scenarios.Metric{{Name: "duration", Value: value}}}}
	}
	assert.Equal(t, [][]string{
		strings.Split("scenario,seed,vars.digest,passed,digest,simulated,packet_hops,data_packet_hops,a.status,a.duration,b.status,b.duration", ","),
		strings.Split("one,18446744073709551615,,true,f0,0,0,0,ok,0.00000098,,", ","),
		strings.Split("two,2,on,false,,0,0,0,,,ok,2", ","),
	}, csvOf(t,
		&scenarios.Result{Scenario: "one", Seed: 1<<64 - 1, Passed: true, Digest: "f0", Steps: step("a", 9.8e-7)},
		&scenarios.Result{Scenario: "two", Seed: 2, Error: "lost", Vars: scenarios.Vars{{Name: "digest", Value: "on"}}, Steps: step("b", 2)},
	))
}
