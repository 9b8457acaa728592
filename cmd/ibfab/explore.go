package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/study"
	"github.com/ibfab/ibfab/sim"
)

type exploreFlags struct {
	load    loadFlags
	options study.ExploreOptions
	out     string
}

func init() {
	var flags exploreFlags
	cmd := &cobra.Command{
		Use:   "explore FILE|NAME",
		Short: "Hunt for a seed that fails a scenario, and shrink its faults to the least that do",
		Long: `Hunt for a seed that fails a scenario, and shrink its faults to the least that do.

Each seed is tried at every point of the sweep. The first failure is written to DIR/minimal.yaml as a scenario
whose faults each name one packet. The exit status is 1 if a failure was found.`,
		Example:           "  ibfab explore lossy.yaml --seeds 500 --out found",
		Args:              needs("one scenario", cobra.ExactArgs(1)),
		ValidArgsFunction: completeScenario,
		RunE:              func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	flags.load.add(cmd)
	cmd.Flag("seed").Usage = "start at the seed `N` (default 1)"
	set := cmd.Flags()
	set.IntVar(&flags.options.Seeds, "seeds", 100, "try `N` seeds")
	set.StringVar(&flags.out, "out", "explored", "write minimal.yaml to `DIR`")
	set.IntVar(&flags.options.Jobs, "jobs", 0, "do `N` runs at once (default: as many as processors and memory allow)")
	set.BoolVar(&flags.options.AllowExec, "allow-exec", false, "let the scenario run real programs on this machine")
	root.AddCommand(cmd)
}

func (f *exploreFlags) run(cmd *cobra.Command, path string) error {
	scenario, err := f.prepare(cmd, path)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	bar, tried := newProgress(), 0
	f.options.Tried = func(runs, of int) {
		tried = runs
		bar.show(runs, of, "runs")
	}
	f.options.Found = func(found *scenarios.Result) {
		bar.clear()
		cmd.PrintErrf("ibfab: seed %d fails; shrinking it\n", found.Seed)
		_ = os.MkdirAll(f.out, 0o777) // Real programs start in it. If it cannot be made, writing to it says so.
	}
	finding, err := study.Explore(ctx, scenario, f.options)
	bar.clear()
	if ctx.Err() != nil && err != nil {
		err = fmt.Errorf("%w, after %s", errInterrupted, report.Counted(tried, "run"))
	}
	switch {
	case finding != nil:
		return errors.Join(f.publish(finding, err == nil), err)
	case err != nil:
		return err
	}
	return writeText("-", fmt.Sprintf("%s: no failure in %s, with seeds %d to %d.\n", report.Plain(scenario.Name()),
		report.Counted(tried, "run"), f.options.FirstSeed, f.options.FirstSeed+sim.Seed(f.options.Seeds-1)))
}

// prepare completes the options, and refuses before the search what would fail after it.
func (f *exploreFlags) prepare(cmd *cobra.Command, path string) (*scenarios.Scenario, error) {
	o := &f.options
	options, err := f.load.options(cmd)
	if err != nil {
		return nil, usageError(cmd, err)
	}
	if _, pinned := options.Set["seed"]; pinned {
		return nil, usageError(cmd, errors.New("explore chooses the seeds itself; give the first with --seed, and their number with --seeds"))
	}
	if o.FirstSeed = 1; options.Seed != nil {
		o.FirstSeed, options.Seed = *options.Seed, nil
	}
	if o.Seeds < 1 || o.Jobs < 1 && cmd.Flags().Changed("jobs") {
		return nil, usageError(cmd, errors.New("--seeds and --jobs must be 1 or more"))
	}
	if f.out == "" {
		return nil, usageError(cmd, errors.New("--out needs a folder"))
	}
	scenario, err := scenarios.Load(inputPath(path), options)
	if err != nil {
		return nil, err
	}
	printWarnings(cmd, scenario.Warnings())
	fitting, err := scenario.Admit(scenarios.RunOptions{AllowExec: o.AllowExec})
	if err != nil {
		return nil, err
	}
	o.Jobs = cmp.Or(o.Jobs, min(fitting, runtime.GOMAXPROCS(0)))
	o.Path = filepath.Join(f.out, "minimal.yaml")
	if replacesAny(o.Path, scenario.Files()) {
		return nil, fmt.Errorf("%s would replace an input; give --out another folder", o.Path)
	}
	return scenario, checkWritable(o.Path)
}

// checkWritable tries the nearest folder above a file that exists, so that a search that finds nothing leaves nothing.
func checkWritable(path string) error {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if _, err := os.Stat(parent); err == nil {
			break
		}
	}
	probe, err := createOutput(path)
	if err == nil {
		probe.discard()
	}
	return err
}

func (f *exploreFlags) publish(finding *study.Finding, complete bool) error {
	found, acts := finding.Found, 0
	for _, count := range found.Faults {
		acts += int(count)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: FAILED with seed %d, where its faults act %s:\n", report.Plain(found.Title()), found.Seed, report.Counted(acts, "time"))
	for _, v := range found.Failures() {
		fmt.Fprintf(&text, "  expected %s; saw %s\n", report.Plain(v.Text), report.Plain(v.Seen))
	}
	switch {
	case finding.Shortfall != "":
		fmt.Fprintf(&text, "\nIt is not shrunk to the end, since %s.\n", finding.Shortfall)
	case len(finding.Faults) == 0:
		text.WriteString("\nIt fails the same way with no fault at all.\n")
	default:
		fmt.Fprintf(&text, "\nIt fails the same way with %s, of which none can be taken away:\n", report.Counted(len(finding.Faults), "fault"))
		for _, fault := range finding.Faults {
			fmt.Fprintf(&text, "  %s\n", report.Plain(fault))
		}
	}
	err := writeText(f.options.Path, string(finding.Scenario))
	if err == nil {
		fmt.Fprintf(&text, "\nThat scenario is in %s.\n", report.Plain(f.options.Path))
	}
	return failedUnless(!complete, errors.Join(writeText("-", text.String()), err))
}
