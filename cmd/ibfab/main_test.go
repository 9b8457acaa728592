package main

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// exitStatus is one of those that the manual gives.
type exitStatus int

const (
	exitPassed        exitStatus = 0
	exitFailed        exitStatus = 1
	exitBadInput      exitStatus = 2
	exitShortOfMemory exitStatus = 4
	exitInterrupted   exitStatus = 130
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ibfab": main, "ibfab-with-a-bug": mainWithABug, "ibfab-with-greedy-runs": mainWithGreedyRuns})
}

// mainWithABug breaks an invariant in each run of the seed 2, and has a command that panics.
func mainWithABug() {
	runPoint := func(p *scenarios.Point, ctx context.Context, options scenarios.RunOptions) (*scenarios.Result, error) {
		if p.Seed() == 2 {
			options.Attach = func(bed *testbed.Testbed) {
				bed.Engine().At(sim.Time(3*sim.Millisecond), func() { sim.Broken("a credit is missing") })
			}
		}
		return p.Run(ctx, options)
	}
	root := &cobra.Command{Use: "ibfab"}
	root.AddCommand(runCommand(runPoint), &cobra.Command{Use: "panic", Run: func(*cobra.Command, []string) { panic("on purpose") }})
	cli.Main(root)
}

// mainWithGreedyRuns has the first two runs take memory until they are stopped. Later ones need little, but must be alone.
func mainWithGreedyRuns() {
	var begun, underWay atomic.Int32
	runPoint := func(p *scenarios.Point, ctx context.Context, options scenarios.RunOptions) (*scenarios.Result, error) {
		company := underWay.Add(1) > 1
		defer underWay.Add(-1)
		if begun.Add(1) <= 2 {
			for hoard := [][]byte{}; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				hoard = append(hoard, make([]byte, 1<<20))
				runtime.KeepAlive(hoard)
			}
		} else if company {
			panic("two runs at once")
		}
		return p.Run(ctx, options)
	}
	root := &cobra.Command{Use: "ibfab"}
	root.AddCommand(runCommand(runPoint))
	cli.Main(root)
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command "exits STATUS PROGRAM ARG...": an exec that must end with exactly that status.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status is %d, not %s", status, args[0])
	}
}
