package experiment_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/scenarios"
)

func TestComparisonHasWelchsP(t *testing.T) {
	differences := experiment.Compare(runsOf("1B", "duration", sleep1...), runsOf("1B", "duration", sleep2...))
	require.Len(t, differences, 1)
	change := differences[0].Changes[0]
	assert.InDelta(t, (2.33-0.75)/0.75, *change.Delta, 1e-9)
	assert.InDelta(t, 0.07939, *change.P, 1e-5)
	assert.Equal(t, 9, differences[0].Digests, "the fifth run is the same in both")
}

func TestPointsAreMatchedByWhatIsSwept(t *testing.T) {
	pairs := func(before, after []*scenarios.Result) (pairs []string) {
		for _, d := range experiment.Compare(before, after) {
			name := func(s *experiment.Summary) string {
				if s == nil {
					return "-"
				}
				return s.Vars[0].Value
			}
			pairs = append(pairs, name(d.Before)+" "+name(d.After))
		}
		return pairs
	}
	one, two, three := runsOf("1B", "bytes", 1), runsOf("2B", "bytes", 2), runsOf("3B", "bytes", 3)
	assert.Equal(t, []string{"1B -", "2B 2B", "- 3B"}, pairs(slices.Concat(one, two), slices.Concat(three, two)))
	assert.Equal(t, []string{"1B -", "2B 2B"}, pairs(slices.Concat(one, two), two))
	three[0].Scenario = "other"
	assert.Equal(t, []string{"1B 3B"}, pairs(one, three), "two single runs are compared whatever was set")
}

func TestThresholdIsExceededOnlyByWorsening(t *testing.T) {
	for _, tc := range []struct {
		threshold, metric string
		before, after     float64
		exceeded          int
	}{
		{"duration=5%", "duration", 100, 105, 0},
		{"duration=5%", "duration", 100, 105.001, 1},
		{"duration=5%", "duration", 100, 50, 0},
		{"throughput=5%", "throughput", 100, 200, 0},
		{"bulk.throughput=5%", "throughput", 100, 94, 1},
		{"latency.*=0%", "latency.p99", 1e-6, 1.0001e-6, 1},
		{"retransmits=1000%", "retransmits", 0, 1, 1},
		{"retransmits=0%", "retransmits", 0, 0, 0},
		{"bytes=0%", "bytes", 0, 1, 0},
	} {
		differences := experiment.Compare(runsOf("1B", tc.metric, tc.before), runsOf("1B", tc.metric, tc.after))
		assert.Equal(t, tc.exceeded, must(must(experiment.ParseThreshold(tc.threshold)).Apply(differences)), "%+v", tc)
	}
}

func TestAThresholdCannotPassForWantOfItsMetric(t *testing.T) {
	differences := experiment.Compare(runsOf("1B", "duration", 1), runsOf("1B", "bytes", 1))
	assert.Equal(t, 1, must(must(experiment.ParseThreshold("duration=5%")).Apply(differences)))
	_, err := must(experiment.ParseThreshold("durration=5%")).Apply(differences)
	require.ErrorContains(t, err, `did you mean "duration"?`)
	for _, text := range []string{"duration", "=5%", "duration=5", "duration=-5%"} {
		_, err := experiment.ParseThreshold(text)
		assert.Error(t, err, text)
	}
}

func TestAnyThresholdIsExceededByAWorseStatusOrVerdict(t *testing.T) {
	type change func(*scenarios.Result)
	ending := func(status string) change { return func(r *scenarios.Result) { r.Steps[0].Status = status } }
	failing := func(texts ...string) change {
		return func(r *scenarios.Result) {
			r.Passed = false
			for _, text := range texts {
				r.Expectations = append(r.Expectations, scenarios.Verdict{Text: text})
			}
		}
	}
	brokenDown := func(r *scenarios.Result) { r.Passed, r.Error, r.Steps = false, "no OpenSM", nil }
	runs := func(changes []change) []*scenarios.Result {
		runs := runsOf("1B", "duration", slices.Repeat([]float64{1}, len(changes))...)
		for i, change := range changes {
			change(runs[i])
		}
		return runs
	}
	ok := ending("ok")
	for name, tc := range map[string]struct {
		before, after []change
		worse         bool
	}{
		"a step fails":                       {[]change{ok}, []change{ending("failed")}, true},
		"a step fails with one seed":         {[]change{ok, ok}, []change{ok, ok, ending("timeout")}, true},
		"a step recovers":                    {[]change{ending("failed")}, []change{ok}, false},
		"a step fails in another way":        {[]change{ending("timeout")}, []change{ending("aborted")}, false},
		"the same share of more seeds fails": {[]change{ok, failing("x")}, []change{failing("x"), ok, ok, failing("x")}, false},
		"an expectation fails":               {[]change{ok}, []change{failing("x")}, true},
		"another expectation fails":          {[]change{failing("x")}, []change{failing("y")}, true},
		"one expectation fewer fails":        {[]change{failing("x", "y")}, []change{failing("y")}, false},
		"the failures spread over more runs": {[]change{ok, failing("x", "y")}, []change{failing("x"), failing("y")}, true},
		"a run breaks down":                  {[]change{ok, failing("x")}, []change{ok, brokenDown}, true},
	} {
		differences := experiment.Compare(runs(tc.before), runs(tc.after))
		assert.Equal(t, tc.worse, must(must(experiment.ParseThreshold("duration=5%")).Apply(differences)) > 0, name)
	}
}

// One run in ten takes 100 times as long. All ten then take 10.9 times as long, while the mean rate falls by just a tenth.
func TestRatesAreComparedByTheirHarmonicMeans(t *testing.T) {
	steady := slices.Repeat([]float64{100}, 10)
	differences := experiment.Compare(runsOf("1B", "throughput", steady...), runsOf("1B", "throughput", append([]float64{1}, steady[1:]...)...))
	assert.InDelta(t, 1/10.9-1, *differences[0].Changes[0].Delta, 1e-9)
	assert.Equal(t, 1, must(must(experiment.ParseThreshold("throughput=50%")).Apply(differences)))

	differences = experiment.Compare(runsOf("1B", "throughput", 0, 100), runsOf("1B", "throughput", 0, 25))
	assert.InDelta(t, -0.75, *differences[0].Changes[0].Delta, 1e-9, "a run that delivers nothing in both hides nothing")

	// The test is on the time that a unit of work takes. Shifting both samples leaves R's p-value as it is.
	p := experiment.Compare(runsOf("1B", "throughput", ratesOf(sleep1)...), runsOf("1B", "throughput", ratesOf(sleep2)...))[0].Changes[0].P
	assert.InDelta(t, 0.07939, *p, 1e-5)
}

func TestFirstDifference(t *testing.T) {
	part := func(a, b string) *experiment.Parting {
		lines := strings.NewReplacer(" ", "\n")
		return must(experiment.FirstDifference(strings.NewReader(lines.Replace(a)), strings.NewReader(lines.Replace(b))))
	}
	assert.Nil(t, part("a b c", "a b c"))
	assert.Nil(t, part("#1 a #2 b", "a  b #3"))
	assert.Equal(t, &experiment.Parting{Line: 4, Run: "2", Shared: []string{"a"}, A: []string{"b", "c"}, B: []string{"x"}}, part("#1 a #2 b #3 c", "a x"))
	assert.Equal(t, &experiment.Parting{Line: 6, Shared: []string{"b", "c", "d", "e"}, A: []string{"f", "g"}, B: []string{"x", "y", "z", "w"}},
		part("a b c d e f g", "a b c d e x y z w v"))
	assert.Equal(t, &experiment.Parting{Line: 2, Shared: []string{"a"}, B: []string{"b"}}, part("a", "a b"))
}

func TestStatusesAreComparedByTheirShares(t *testing.T) {
	ending := func(statuses ...string) []*scenarios.Result {
		runs := runsOf("1B", "bytes", make([]float64, len(statuses))...)
		for i, status := range statuses {
			runs[i].Steps[0].Status = status
		}
		return runs
	}
	assert.Empty(t, experiment.Compare(ending("ok", "timeout"), ending("timeout", "ok", "ok", "timeout"))[0].Statuses)
	assert.Equal(t, []experiment.StatusChange{{Step: "bulk", Before: map[string]int{"ok": 2}, After: map[string]int{"ok": 1, "aborted": 1}}},
		experiment.Compare(ending("ok", "ok"), ending("ok", "aborted"))[0].Statuses)
}
