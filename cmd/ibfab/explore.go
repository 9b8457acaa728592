package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/campaign"
	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/study"
)

type exploreFlags struct {
	load    cli.LoadFlags
	options study.ExploreOptions
	out     string
}

func exploreCommand() *cobra.Command {
	var flags exploreFlags
	cmd := &cobra.Command{
		Use:   "explore FILE|NAME",
		Short: "Hunt for a seed that fails a scenario, and shrink its faults to the least that do",
		Long: `Hunt for a seed that fails a scenario, and shrink its faults to the least that do.

Each seed is tried at every point of the sweep. The first failure is written to DIR/minimal.yaml as a scenario
whose faults each name one packet. The exit status is 1 if a failure was found.`,
		Example:           "  ibfab explore lossy.yaml --seeds 500 --out found",
		Args:              cli.Needs("one scenario", cobra.ExactArgs(1)),
		ValidArgsFunction: cli.CompleteScenario,
		RunE:              func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	flags.load.Add(cmd)
	cmd.Flag("seed").Usage = "start at the seed `N` (default 1)"
	set := cmd.Flags()
	set.IntVar(&flags.options.Seeds, "seeds", 100, "try `N` seeds")
	set.StringVar(&flags.out, "out", "explored", "write minimal.yaml to `DIR`")
	set.IntVar(&flags.options.Jobs, "jobs", 0, "do `N` runs at once (default: as many as processors and memory allow)")
	set.BoolVar(&flags.options.AllowExec, "allow-exec", false, "let the scenario run real programs on this machine")
	return cmd
}

func (f *exploreFlags) run(cmd *cobra.Command, path string) error {
	load, err := f.load.Options(cmd)
	switch _, pinned := load.Set["seed"]; {
	case err != nil:
	case pinned:
		err = errors.New("explore chooses the seeds itself; give the first with --seed, and their number with --seeds")
	case f.options.Seeds < 1 || f.options.Jobs < 1 && cmd.Flags().Changed("jobs"):
		err = errors.New("--seeds and --jobs must be 1 or more")
	case f.out == "":
		err = errors.New("--out needs a folder")
	}
	if err != nil {
		return cli.UsageError(cmd, err)
	}
	f.options.Path, f.options.FirstSeed = filepath.Join(f.out, "minimal.yaml"), 1
	if load.Seed != nil {
		f.options.FirstSeed, load.Seed = *load.Seed, nil
	}
	scenario, err := scenarios.Load(cli.InputPath(path), load)
	if err != nil {
		return err
	}
	output.Warn(scenario.Warnings()...)
	return campaign.Explore(cmd.Context(), scenario, f.options)
}
