package main

import (
	"context"
	"io"
	"sync"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/page"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// illustrator gathers what --html shows beyond the results.
type illustrator struct {
	campaign *campaign // Nil if the runs are done elsewhere.
	// watched has the first job of each scenario. Which will fail is not known beforehand, so that one is done again.
	watched map[int]bool
	mutex   sync.Mutex
	sources page.Sources
}

var illustrations = &illustrator{sources: page.Sources{Descriptions: map[string]string{}, Recordings: map[int]*page.Recording{}}}

func (il *illustrator) describe(loaded []*scenarios.Scenario) {
	for _, scenario := range loaded {
		il.sources.Descriptions[scenario.Name()] = scenario.Description()
	}
}

func (il *illustrator) watches(j job) bool { return il.watched[j.index] }

func (il *illustrator) watch(c *campaign) {
	il.campaign, il.watched, c.options.KeepSamples = c, make(map[int]bool), true
	for i, j := range c.jobs {
		il.watched[j.index] = i == 0 || j.point.Scenario() != c.jobs[i-1].point.Scenario()
	}
	c.observers = append(c.observers, func(j job, bed *testbed.Testbed) {
		if il.watches(j) {
			il.begin(j, bed)
		}
	})
	run := c.run
	c.run = func(ctx context.Context, j job) *scenarios.Result {
		result := run(ctx, j)
		if il.watches(j) {
			il.finish(j)
			return result
		}
		for i := range result.Steps {
			result.Steps[i].Latencies = nil // Those of a whole sweep could fill the memory.
		}
		return result
	}
}

func (il *illustrator) begin(j job, bed *testbed.Testbed) {
	il.mutex.Lock()
	defer il.mutex.Unlock()
	il.sources.Recordings[j.index] = page.Record(bed.Fabric())
}

func (il *illustrator) finish(j job) {
	il.mutex.Lock()
	defer il.mutex.Unlock()
	if recording := il.sources.Recordings[j.index]; recording != nil {
		recording.Finish()
	}
}

func (il *illustrator) write(w io.Writer, r *experiment.Report) error {
	if il.campaign != nil && !r.Partial {
		featured := make(map[int]*scenarios.Result)
		for _, run := range page.Featured(r.Runs) {
			featured[run.Index] = run
		}
		ctx, stop := interruptible(il.campaign.cmd.Context())
		defer stop()
		for _, j := range il.campaign.jobs {
			if run := featured[j.index]; run != nil && !il.watches(j) {
				il.replay(ctx, j, run)
			}
		}
	}
	il.sources.Release = root.Version
	return page.Write(w, r, il.sources)
}

// replay does not allow real programs, which are not to be repeated behind the user's back.
func (il *illustrator) replay(ctx context.Context, j job, run *scenarios.Result) {
	again, err := j.point.Run(ctx, scenarios.RunOptions{
		Threads: il.campaign.options.Threads, Brief: true, KeepSamples: true,
		Attach: func(bed *testbed.Testbed) { il.begin(j, bed) },
	})
	if err != nil { // The page then goes without its pictures.
		delete(il.sources.Recordings, j.index)
		return
	}
	il.finish(j)
	run.Steps = again.Steps
}
