package study_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/study"
)

// part returns one of three shards of seven runs, after change has had its say.
func part(index int, change func(*study.Shard, *scenarios.Report)) study.Part {
	shard := study.Shard{Index: index, Count: 3, Runs: 7, Scenarios: []string{"s"}, Fingerprint: "f", Release: "v1"}
	report := new(scenarios.Report)
	for i, run := range runsOf("1B", "duration", 1, 2, 3, 4, 5, 6, 7) {
		if run.Index = i; shard.Holds(i) {
			report.Runs = append(report.Runs, run)
		}
	}
	if change != nil {
		change(&shard, report)
	}
	report.Shard = must(json.Marshal(shard))
	return study.Part{File: fmt.Sprintf("%d.json", index), Report: report}
}

func TestMergeRestoresTheOrder(t *testing.T) {
	merged := must(study.Merge([]study.Part{part(3, nil), part(1, nil), part(2, nil)}))
	require.Len(t, merged.Runs, 7)
	for i, run := range merged.Runs {
		assert.Equal(t, i, run.Index)
	}
}

func TestMergeBlamesTheOddShard(t *testing.T) {
	for want, change := range map[string]func(*study.Shard, *scenarios.Report){
		`^1.json: .*another scenario: t, where 2.json has s; .*\nshard 1/3 is missing`: func(s *study.Shard, _ *scenarios.Report) { s.Scenarios = []string{"t"} },
		`^1.json: .*another scenario than 2.json`:                                      func(s *study.Shard, _ *scenarios.Report) { s.Fingerprint = "g" },
		`^1.json: .*run by ibfab v2, and 2.json by v1`:                                 func(s *study.Shard, _ *scenarios.Report) { s.Release = "v2" },
		`^1.json: this is one of 4 shards`:                                             func(s *study.Shard, _ *scenarios.Report) { s.Count = 4 },
		`^1.json: this result is not that of a shard`:                                  func(s *study.Shard, _ *scenarios.Report) { *s = study.Shard{} },
		`^1.json: shard 1/3 was interrupted`:                                           func(_ *study.Shard, r *scenarios.Report) { r.Runs[2].Partial = true },
		`^1.json: .*does not hold its share`:                                           func(_ *study.Shard, r *scenarios.Report) { r.Runs = r.Runs[:2] },
		`^2.json: shard 2/3 is repeated: 1.json holds it too`:                          func(s *study.Shard, r *scenarios.Report) { s.Index, r.Runs = 2, part(2, nil).Report.Runs },
	} {
		_, err := study.Merge([]study.Part{part(1, change), part(2, nil), part(3, nil)})
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
	_, err := study.Merge([]study.Part{part(2, nil)})
	assert.ErrorContains(t, err, "shards 1/3, 3/3 are missing")
}

func TestParseShard(t *testing.T) {
	assert.Equal(t, study.Shard{Index: 2, Count: 8}, must(study.ParseShard("2/8")))
	for _, text := range []string{"0/3", "4/3", "1", "1/0", "a/b", "1/2/3", "1/100001"} {
		_, err := study.ParseShard(text)
		assert.ErrorContains(t, err, "with I from 1 to N", text)
	}
}
