package main

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/scenarios"
)

// runFlags are those of "ibfab run".
type runFlags struct {
	load    loadFlags
	watch   watchFlags
	sweep   sweepFlags
	options scenarios.RunOptions
	json    bool
	jobs    int
}

func init() {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run FILE|DIR|NAME...",
		Short: "Run scenarios and judge their expectations",
		Long: `Run scenarios and judge their expectations.

A folder stands for every .yaml file in and below it, and a NAME for a scenario of "ibfab list".
Each point of a sweep is a run of its own. In place of an output FILE, "-" is standard output.`,
		Example: `  ibfab run large-transfer --set size=1MiB
  ibfab run ack-window --json --junit results.xml
  ibfab run lost-ack --pcap lost-ack.pcapng
  ibfab run lost-ack --trace - --match '{event: [drop, timeout]}'`,
		Args:              needs("a scenario: a file, a folder or a name from \"ibfab list\"", cobra.MinimumNArgs(1)),
		ValidArgsFunction: completeScenario,
		RunE:              flags.run,
	}
	flags.load.add(cmd)
	flags.watch.add(cmd)
	flags.sweep.add(cmd)
	addResultFlags(cmd)
	set := cmd.Flags()
	set.BoolVar(&flags.json, "json", false, "print the results as JSON in place of tables")
	set.BoolVar(&flags.options.Twice, "twice", false, "do each run twice, and fail unless the results are the same")
	set.BoolVar(&flags.options.AllowExec, "allow-exec", false, "let scenarios run real programs on this machine")
	set.IntVar(&flags.jobs, "jobs", 0, "do `N` runs at once (default: as many as processors and memory allow)")
	set.IntVar(&flags.options.Threads, "threads", 1, "use `N` threads within a run")
	root.AddCommand(cmd)
}

func (f *runFlags) check(cmd *cobra.Command) error {
	const mostThreads = 1024
	switch {
	case f.options.Threads < 1 || f.options.Threads > mostThreads:
		return usageError(cmd, fmt.Errorf("--threads must be 1 to %d", mostThreads))
	case !cmd.Flags().Changed("jobs"):
		f.jobs = max(1, runtime.GOMAXPROCS(0)/f.options.Threads)
	case f.jobs < 1:
		return usageError(cmd, errors.New("--jobs must be 1 or more"))
	}
	return f.watch.check(cmd)
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	loaded, err := f.load.scenarios(cmd, args)
	if err != nil {
		return err
	}
	c := &campaign{cmd: cmd, args: args, scenarios: loaded, options: f.options, json: f.json, workers: f.jobs}
	c.run = c.runJob
	c.options.Warn = warnOnce(cmd)
	for _, scenario := range loaded {
		fitting, err := scenario.Admit(f.options)
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("jobs") {
			c.workers = min(c.workers, fitting)
		}
		for _, point := range scenario.Points() {
			c.jobs = append(c.jobs, job{index: len(c.jobs), point: point})
		}
	}
	defer c.discard()
	if err := f.sweep.prepare(c); err != nil {
		return err
	}
	if cmd.Flags().Changed("slurm") {
		return f.sweep.slurm.run(c, f.sweep.fresh)
	}
	if cmd.Flags().Changed("html") {
		illustrations.watch(c)
	}
	settle := c.keepJournal(f.sweep.fresh)
	err = f.runHere(c)
	settle(err)
	return err
}

// runHere does the campaign on this machine.
func (f *runFlags) runHere(c *campaign) error {
	ctx, stop := interruptible(c.cmd.Context())
	defer stop()
	if err := errors.Join(c.openResultFiles(), f.watch.open(c)); err != nil {
		return err
	}
	return c.conduct(ctx)
}
