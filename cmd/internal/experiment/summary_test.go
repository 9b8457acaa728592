package experiment_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runsOf makes a run for each value of one metric of the step "bulk", with seeds from 1 on.
func runsOf(size, metric string, values ...float64) (runs []*scenarios.Result) {
	for i, value := range values {
		runs = append(runs, &scenarios.Result{
			Scenario: "s", Seed: sim.Seed(i + 1), Passed: true, Digest: fmt.Sprint(value),
			Vars:  scenarios.Vars{{Name: "size", Value: size}, {Name: "seed", Value: fmt.Sprint(i + 1)}},
			Steps: scenarios.StepResults{{ID: "bulk", Status: "ok", Metrics: []scenarios.Metric{{Name: metric, Value: value}}}},
		})
	}
	return runs
}

// Student's sleep data, for which R's t.test gives the figures in these tests.
var (
	sleep1 = []float64{0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0}
	sleep2 = []float64{1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4}
)

func TestSummaryHasStudentsInterval(t *testing.T) {
	summaries := experiment.Summarize(runsOf("1B", "duration", sleep1...))
	require.Len(t, summaries, 1)
	assert.Equal(t, scenarios.Vars{{Name: "size", Value: "1B"}}, summaries[0].Vars)
	m := summaries[0].Find("bulk", "duration")
	assert.InDelta(t, 0.75, m.Mean, 1e-12)
	assert.InDelta(t, 1.789010, *m.Stdev, 1e-6)
	assert.InDelta(t, 2.0297804, m.Mean+*m.CI95, 1e-7)
	assert.Equal(t, []float64{-1.6, -1.6, 0, 3.7, 3.7}, []float64{m.Min, m.P5, m.P50, m.P95, m.Max})
}

func TestSummariesJoinOnlyRunsThatDifferInSeed(t *testing.T) {
	small, large := runsOf("1B", "duration", 1, 2, 3), runsOf("2B", "duration", 10, 20, 30)
	small[1].Passed, small[1].Steps[0].Metrics = false, nil
	large[2].Partial = true
	for _, run := range small {
		run.Vars = append(run.Vars, scenarios.Var{Name: "queue", Value: "64"})
	}
	slices.Reverse(small[2].Vars)
	summaries := experiment.Summarize([]*scenarios.Result{small[0], large[0], small[1], large[1], small[2], large[2]})
	require.Len(t, summaries, 2)
	assert.Equal(t, []int{3, 2, 2}, []int{summaries[0].Runs, summaries[0].Passed, summaries[0].Metrics[0].N})
	assert.InDelta(t, 15, summaries[1].Metrics[0].Mean, 0)
}

func TestOneSeedGivesNoInterval(t *testing.T) {
	run := runsOf("1B", "duration", 1)[0]
	summaries := experiment.Summarize([]*scenarios.Result{run, run})
	assert.False(t, experiment.HasSeeds(summaries), "a seed that is listed twice is one sample")
	assert.Nil(t, summaries[0].Metrics[0].CI95)
}
