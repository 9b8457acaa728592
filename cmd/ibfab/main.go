// Ibfab simulates an InfiniBand fabric and the management stack of every node in it.
// Run "ibfab help" for its commands; each is in a file of its own, which adds it to root.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

var root = &cobra.Command{
	Use:   "ibfab",
	Short: "Simulate an InfiniBand fabric and the management stack of every node in it",
	Long: `Simulate an InfiniBand fabric and the management stack of every node in it.

Exit status: 0 passed, 1 a check failed, 2 bad input or usage, 3 a bug in ibfab, 130 interrupted.`,
	Example: `  ibfab run large-transfer
  ibfab list`,
	SilenceErrors: true,
	SilenceUsage:  true,
}

func main() {
	// With a handler for it, a closed pipe is an error that gets reported, not a silent death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(int(finish(execute(), root.ErrOrStderr())))
}

func execute() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &bugError{fmt.Errorf("%v\n%s", cause, debug.Stack())}
		}
	}()
	refuseOctal(root)
	root.SetFlagErrorFunc(usageError)
	var helping error // The library would drop it.
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		helping = writeWhole("-", func(w io.Writer) error {
			cmd.SetOut(w)
			printHelp(cmd, args)
			return nil
		})
	})
	err = root.Execute()
	return cmp.Or(err, helping)
}

// usageError points from a mistake on the command line to the help that explains it.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}

// needs is an argument check that says what is missing.
func needs(what string, check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return usageError(cmd, fmt.Errorf("%s needs %s", cmd.Name(), what))
		}
		return nil
	}
}

// interruptible returns a context that the first Ctrl-C cancels. A second one ends the program at once.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
