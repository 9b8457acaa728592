package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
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
	// run is called from several goroutines. It may return a result together with an error.
	run func(context.Context, job) (*scenarios.Result, error)
	// amend is given the report before anything is written.
	amend []func(*scenarios.Report) error
	// print writes the report for people, unless json is set.
	print func(io.Writer, *scenarios.Report) error
	json  bool

	outputs  []*campaignOutput
	progress *progress
}

// job is one run of a campaign.
type job struct {
	index int // Among all points of all scenarios.
	point *scenarios.Point
}

func (c *campaign) runJob(ctx context.Context, j job) (*scenarios.Result, error) {
	options := c.options
	options.Attach = func(bed *testbed.Testbed) {
		for _, observe := range c.observers {
			observe(j, bed)
		}
	}
	options.Progress = c.progress.of(j)
	result, err := j.point.Run(ctx, options)
	result.Index = j.index
	return result, err
}

// runAll does the jobs, several at once. One that fails does not stop the others; an interrupt does.
// The error is that of the first job with a bug, or else of the first with any.
func (c *campaign) runAll(ctx context.Context) ([]*scenarios.Result, error) {
	c.progress = newProgress(c)
	defer c.progress.close()

	results, errs := make([]*scenarios.Result, len(c.jobs)), make([]error, len(c.jobs))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(c.workers, len(c.jobs)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(c.jobs)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				results[i], errs[i] = c.run(ctx, c.jobs[i])
				c.progress.finished()
			}
		})
	}
	workers.Wait()

	results = slices.DeleteFunc(results, func(r *scenarios.Result) bool { return r == nil })
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil || errors.Is(err, context.Canceled) })
	if bug, isBug := errors.AsType[*scenarios.BugError](errors.Join(errs...)); isBug {
		return results, bug
	}
	if len(errs) > 0 {
		return results, errs[0]
	}
	return results, nil
}
