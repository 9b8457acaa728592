package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
)

type compareFlags struct {
	thresholds []string
	all, json  bool
}

func compareCommand() *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Show what changed between two results, or where two traces part",
		Long: `Show what changed between two results, or where two traces part.

Results are what "ibfab run --json" prints. Runs that differ only in their seed are compared by their means.
The exit status is 1 if a metric has worsened by more than its threshold, or if two traces differ.`,
		Example: `  ibfab compare old.json new.json --threshold duration=5% --threshold 'latency.*=10%'
  ibfab compare old.trace new.trace`,
		Args: cli.Needs("two results, or two traces", cobra.ExactArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, [2]string(args)) },
	}
	cmd.Flags().StringArrayVar(&flags.thresholds, "threshold", nil, "fail if a metric worsens by more, as in `METRIC=5%` or STEP.METRIC=5%; may be repeated")
	cmd.Flags().BoolVar(&flags.all, "all", false, "show the metrics that have not changed too")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print JSON in place of tables")
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, names [2]string) error {
	if names == [2]string{"-", "-"} {
		return cli.UsageError(cmd, errors.New("only one of the two can be standard input"))
	}
	var files [2]io.Reader
	var isTrace [2]bool
	for i, name := range names {
		file, err := cli.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // It was only read.
		files[i], isTrace[i] = experiment.SniffTrace(file)
	}
	switch {
	case isTrace[0] != isTrace[1]:
		return fmt.Errorf("%s is a trace, and %s is not; give two traces or two results", names[slices.Index(isTrace[:], true)], names[slices.Index(isTrace[:], false)])
	case !isTrace[0]:
		return f.compareResults(names, files)
	case cmd.Flags().NFlag() > 0:
		return cli.UsageError(cmd, errors.New("the flags are for results, and these are traces"))
	}
	parting, err := experiment.FirstDifference(files[0], files[1])
	switch {
	case err != nil:
		return fmt.Errorf("cannot read the traces: %w", err)
	case parting == nil:
		return output.PrintText("The traces hold the same events.\n")
	}
	return exit.FailedUnless(false, output.Print(func(w io.Writer) error { return report.Parting(w, names, parting) }))
}

func (f *compareFlags) compareResults(names [2]string, files [2]io.Reader) error {
	var runs [2][]*scenarios.Result
	for i, name := range names {
		r, err := experiment.ReadReport(name, files[i])
		if err != nil {
			return err
		}
		if runs[i] = r.Runs; r.Partial {
			output.Warn(fmt.Errorf("%s is partial; its interrupted runs are left out", name))
		}
	}
	differences := experiment.Compare(runs[0], runs[1])
	if !slices.ContainsFunc(differences, func(d experiment.Difference) bool { return d.Before != nil && d.After != nil }) {
		return fmt.Errorf("%s and %s have no point in common; give results of the same scenarios and sweeps", names[0], names[1])
	}
	passed := true
	for _, text := range f.thresholds {
		threshold, err := experiment.ParseThreshold(text)
		exceeded := 0
		if err == nil {
			exceeded, err = threshold.Apply(differences)
		}
		if err != nil {
			return fmt.Errorf("--threshold %s: %w", text, err)
		}
		passed = passed && exceeded == 0
	}
	return exit.FailedUnless(passed, output.Print(func(w io.Writer) error {
		if !f.json {
			return report.Differences(w, names, differences, f.all)
		}
		const version = 1
		return report.JSON(w, struct {
			Version int                     `json:"version"`
			Passed  bool                    `json:"passed"`
			Points  []experiment.Difference `json:"points"`
		}{version, passed, differences})
	}))
}
