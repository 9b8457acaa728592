package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// campaign is the runs of one "ibfab run".
type campaign struct {
	cmd       *cobra.Command
	args      []string
	scenarios []*scenarios.Scenario
	jobs      []job
	workers   int
	options   scenarios.RunOptions
	// observers are given each run's testbed before power-on.
	observers []func(job, *testbed.Testbed)
	// run is called from several goroutines.
	run func(context.Context, job) *scenarios.Result
	// shard is nil unless the jobs are only a share of the whole.
	shard *experiment.Shard
	json  bool

	outputs  []*campaignOutput
	progress *progress
	done     atomic.Int64
}

// job is one run of a campaign.
type job struct {
	index int // Among all points of all scenarios.
	point *scenarios.Point
}

// runPoint is a variable so that a test can give the program a bug.
var runPoint = (*scenarios.Point).Run

func (c *campaign) runJob(ctx context.Context, j job) *scenarios.Result {
	options := c.options
	options.Attach = func(bed *testbed.Testbed) {
		for _, observe := range c.observers {
			observe(j, bed)
		}
	}
	if c.progress != nil {
		name := report.Plain(j.point.Scenario().Name())
		options.Progress = func(simulated sim.Duration) {
			c.progress.show(int(c.done.Load()), len(c.jobs), fmt.Sprintf("%.30s: %8s simulated", name, unit.Time.Round(int64(simulated))))
		}
	}
	result, _ := runPoint(j.point, ctx, options) // The result tells of any error.
	result.Index = j.index
	return result
}

// runAll does the jobs, several at once. One that fails does not stop the others; an interrupt does.
func (c *campaign) runAll(ctx context.Context) []*scenarios.Result {
	if !c.writesToStdout() || !term.IsTerminal(int(os.Stdout.Fd())) { // A trace would tear the bar.
		c.progress = newProgress()
	}
	defer c.progress.clear()

	results := make([]*scenarios.Result, len(c.jobs))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(c.workers, len(c.jobs)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(c.jobs)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				results[i] = c.run(ctx, c.jobs[i])
				c.progress.show(int(c.done.Add(1)), len(c.jobs), "")
			}
		})
	}
	workers.Wait()
	return slices.DeleteFunc(results, func(r *scenarios.Result) bool { return r == nil })
}

// conduct does the runs and publishes what they came to, even if some could not be done.
func (c *campaign) conduct(ctx context.Context) error {
	r := experiment.NewReport(c.runAll(ctx), c.shard)
	if len(r.Runs) < len(c.jobs) {
		r.Partial, r.Passed = true, false
	}
	if len(r.Runs) == 1 && r.Runs[0].Error != "" && !r.Runs[0].Bug {
		return outcome(r, nil) // There is no result worth replacing an earlier file with.
	}
	return outcome(r, c.publish(r))
}
