package experiment

import "github.com/ibfab/ibfab/scenarios"

// Report is all that "ibfab run --json" prints.
type Report struct {
	scenarios.Report
	// Shard is nil if the runs are the whole.
	Shard *Shard `json:"shard,omitempty"`
	// Summaries are left out of a shard, and where no runs differ only in their seed.
	Summaries []Summary `json:"summaries,omitempty"`

	summarized map[string][]Summary // By scenario.
}

// NewReport joins the runs of a shard, or with nil those of the whole.
func NewReport(runs []*scenarios.Result, shard *Shard) *Report {
	r := &Report{Report: *scenarios.NewReport(runs), Shard: shard, summarized: make(map[string][]Summary)}
	summaries := Summarize(r.Runs)
	for _, s := range summaries {
		r.summarized[s.Scenario] = append(r.summarized[s.Scenario], s)
	}
	if shard == nil && HasSeeds(summaries) {
		r.Summaries = summaries
	}
	return r
}

// SummariesOf returns those of one scenario, whatever its seeds, in a report that [NewReport] has made.
func (r *Report) SummariesOf(scenario string) []Summary { return r.summarized[scenario] }
