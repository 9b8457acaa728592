package main

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
)

type exitStatus int

const (
	exitPassed      exitStatus = 0
	exitFailed      exitStatus = 1
	exitBadInput    exitStatus = 2
	exitBug         exitStatus = 3
	exitInterrupted exitStatus = 130 // What shells report for a program that Ctrl-C ended.
)

var (
	// errFailed is what a command returns once it has printed a check that did not hold.
	errFailed      = errors.New("a check failed")
	errInterrupted = errors.New("interrupted; the result is partial")
)

// bugError is a fault of ibfab itself, such as a panic or a broken invariant.
type bugError struct {
	cause error
}

func (e *bugError) Error() string {
	return "this is a bug in ibfab; please report it with the input that caused it: " + e.cause.Error()
}

// failedUnless gives the error of a command that has printed its verdict, or tried to.
func failedUnless(passed bool, printing error) error {
	if printing == nil && !passed {
		return errFailed
	}
	return printing
}

// outcome gives the error of a command that has published a report, or tried to. Of the runs that broke down it names one:
// the first that met a bug, or else the first.
func outcome(r *experiment.Report, publishing error) error {
	var broken error
	for _, run := range r.Runs {
		if run.Bug {
			broken = &bugError{errors.New(run.Error)}
			break
		}
		if run.Error != "" && broken == nil {
			broken = errors.New(run.Error)
		}
	}
	err := errors.Join(broken, publishing)
	if err == nil && r.Partial {
		return errInterrupted
	}
	return failedUnless(r.Passed, err)
}

// finish prints a command's error and returns its exit status. An error of no special kind is the user's to mend.
func finish(err error, stderr io.Writer) exitStatus {
	switch {
	case err == nil:
		return exitPassed
	case errors.Is(err, errFailed):
		return exitFailed
	}
	if bug, inRun := errors.AsType[*scenarios.BugError](err); inRun {
		err = &bugError{bug}
	}
	_, _ = fmt.Fprintln(stderr, "ibfab:", report.PlainLines(err.Error())) // There is nowhere left to report a failure.
	if _, isBug := errors.AsType[*bugError](err); isBug {
		return exitBug
	}
	if errors.Is(err, errInterrupted) {
		return exitInterrupted
	}
	return exitBadInput
}

func printWarnings(cmd *cobra.Command, warnings []error) {
	for _, warning := range warnings {
		cmd.PrintErrln("ibfab: warning:", report.Plain(warning.Error()))
	}
}

// warnOnce prints each warning the first time that a run gives it.
func warnOnce(cmd *cobra.Command) func(error) {
	var told sync.Map
	return func(warning error) {
		if _, before := told.LoadOrStore(warning.Error(), true); !before {
			printWarnings(cmd, []error{warning})
		}
	}
}
