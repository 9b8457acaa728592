// Package cli holds what ibfab's commands share: their way of reading flags and arguments, of meeting signals, and of ending.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/heap"
	"github.com/ibfab/ibfab/cmd/internal/output"
)

// Main runs the command that the process's arguments name, and exits.
func Main(root *cobra.Command) {
	// With a handler for SIGPIPE, a closed pipe is an error that gets reported. Without one, it ends the process silently.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var err error
	short := heap.Watch(context.Background(), func(ctx context.Context) { err = execute(ctx, root) })
	if short != nil && (short.Abandoned || errors.Is(err, context.Canceled) || errors.Is(err, exit.ErrInterrupted)) {
		os.Exit(int(exit.Report(os.Stderr, short)))
	}
	os.Exit(int(exit.Report(os.Stderr, err)))
}

func execute(ctx context.Context, root *cobra.Command) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = exit.AsBug(fmt.Errorf("%v\n%s", cause, debug.Stack()))
		}
	}()
	root.SilenceErrors, root.SilenceUsage = true, true
	RefuseOctal(root)
	root.SetFlagErrorFunc(UsageError)
	var helpErr error // Cobra ignores an error in printing the help, so we keep it here.
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		helpErr = output.Print(func(w io.Writer) error {
			cmd.SetOut(w)
			printHelp(cmd, args)
			return nil
		})
	})
	err = root.ExecuteContext(ctx)
	return cmp.Or(err, helpErr)
}

// UsageError points from a mistake on the command line to the help that explains it. It returns nil for nil.
func UsageError(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}

// Needs is an argument check that says what is missing.
func Needs(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return UsageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), what))
		}
		return nil
	}
}
