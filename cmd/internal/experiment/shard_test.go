package experiment_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
)

// part returns one of three shards of seven runs, after change has had its say.
func part(index int, change func(*experiment.Shard, *experiment.Report)) experiment.Part {
	shard := experiment.Shard{Index: index, Count: 3, Runs: 7, Scenarios: []string{"s"}, Fingerprint: "f", Release: "v1"}
	report := new(experiment.Report)
	for i, run := range runsOf("1B", "duration", 1, 2, 3, 4, 5, 6, 7) {
		if run.Index = i; shard.Holds(i) {
			report.Runs = append(report.Runs, run)
		}
	}
	if change != nil {
		change(&shard, report)
	}
	report.Shard = &shard
	return experiment.Part{File: fmt.Sprintf("%d.json", index), Report: report}
}

func TestMergeRestoresTheOrder(t *testing.T) {
	merged := must(experiment.Merge([]experiment.Part{part(3, nil), part(1, nil), part(2, nil)}))
	require.Len(t, merged.Runs, 7)
	for i, run := range merged.Runs {
		assert.Equal(t, i, run.Index)
	}
}

func TestMergeBlamesTheOddShard(t *testing.T) {
	for want, change := range map[string]func(*experiment.Shard, *experiment.Report){
		`^1.json: .*another scenario: t, where 2.json has s; .*\nshard 1/3 is missing`: func(s *experiment.Shard, _ *experiment.Report) { s.Scenarios = []string{"t"} },
		`^1.json: .*another scenario than 2.json`:                                      func(s *experiment.Shard, _ *experiment.Report) { s.Fingerprint = "g" },
		`^1.json: .*run by ibfab v2, and 2.json by v1`:                                 func(s *experiment.Shard, _ *experiment.Report) { s.Release = "v2" },
		`^1.json: this is one of 4 shards`:                                             func(s *experiment.Shard, _ *experiment.Report) { s.Count = 4 },
		`^1.json: this result is not that of a shard`:                                  func(s *experiment.Shard, _ *experiment.Report) { *s = experiment.Shard{} },
		`^1.json: shard 1/3 was interrupted`:                                           func(_ *experiment.Shard, r *experiment.Report) { r.Runs[2].Partial = true },
		`^1.json: .*does not hold its share`:                                           func(_ *experiment.Shard, r *experiment.Report) { r.Runs = r.Runs[:2] },
		`^2.json: shard 2/3 is repeated: 1.json holds it too`:                          func(s *experiment.Shard, r *experiment.Report) { s.Index, r.Runs = 2, part(2, nil).Report.Runs },
	} {
		_, err := experiment.Merge([]experiment.Part{part(1, change), part(2, nil), part(3, nil)})
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
	_, err := experiment.Merge([]experiment.Part{part(2, nil)})
	assert.ErrorContains(t, err, "shards 1/3, 3/3 are missing")
}

func TestParseShard(t *testing.T) {
	assert.Equal(t, experiment.Shard{Index: 2, Count: 8}, must(experiment.ParseShard("2/8")))
	for _, text := range []string{"0/3", "4/3", "1", "1/0", "a/b", "1/2/3", "1/100001"} {
		_, err := experiment.ParseShard(text)
		assert.ErrorContains(t, err, "with I from 1 to N", text)
	}
}
