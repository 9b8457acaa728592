package scenarios_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

var withPrograms = scenarios.RunOptions{AllowExec: true}

// ownTempDir gives the runs of a test a folder for their own, to see what they leave in it.
func ownTempDir(t *testing.T) string {
	t.Helper()
	needRealPrograms(t)
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return dir
}

func tryPrograms(ctx context.Context, t *testing.T, text string) (*scenarios.Result, error) {
	t.Helper()
	return parse(t, text, scenarios.Options{}).Points()[0].Run(ctx, withPrograms)
}

func runPrograms(t *testing.T, text string) *scenarios.Result {
	t.Helper()
	ownTempDir(t)
	result, err := tryPrograms(t.Context(), t, text)
	require.NoError(t, err)
	return result
}

func TestAcceptRealProgramsRepeatUnderLoad(t *testing.T) {
	dir := ownTempDir(t)
	all, err := scenarios.LoadAll([]string{testenv.Shared(t, "accept", "real-programs")}, scenarios.Options{})
	require.NoError(t, err)
	for _, s := range all {
		digests := map[string]int{}
		for i := range 10 {
			ctx, rest := context.WithCancel(t.Context())
			if i >= 7 {
				keepCoresBusy(ctx)
			}
			result := runAll(t, s, withPrograms).Runs[0]
			rest()
			requirePassed(t, result)
			digests[result.Digest]++
		}
		assert.Len(t, digests, 1, s.Name())
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func keepCoresBusy(ctx context.Context) {
	for range runtime.NumCPU() {
		spinner := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
		spinner.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		go func() { _ = spinner.Run() }() // It is killed.
	}
}

func TestSeedsTryOtherInterleavingsOfOpenSM(t *testing.T) {
	ownTempDir(t)
	point := parse(t, `version: 1
topology: {fat_tree: 4}
subnet: {bring_up: opensm}
steps: [{id: ask, do: exec, node: ca.last, command: [saquery, NR]}]
expect: [{output: NodeRecord dump, of: ask, is: 36}]
`, scenarios.Options{}).Points()[0]
	orders := map[string]bool{}
	for seed := range sim.Seed(3) {
		var order strings.Builder // OpenSM numbers its requests as it makes them.
		result, err := point.WithSeed(seed).Run(t.Context(), scenarios.RunOptions{AllowExec: true, Twice: true, Attach: func(bed *testbed.Testbed) {
			bed.Fabric().Observe(fabric.On(fabric.Rx), func(e *fabric.Event) {
				if e.MAD != nil && e.MAD.Class() == wire.ClassSubnDirected && !e.MAD.IsResponse() {
					fmt.Fprintf(&order, "%x %d %x\n", uint32(e.MAD.TID()), e.Node, e.MAD[16:24])
				}
			})
		}})
		require.NoError(t, err)
		requirePassed(t, result)
		orders[strings.Join(slices.Sorted(strings.Lines(order.String())), "")] = true
	}
	assert.Len(t, orders, 3)
}

// ibportstate sends addresses from its stack, which the size of the environment moves.
func TestDigestFollowsTheRunAndNotItsUninitialisedBytes(t *testing.T) {
	digest := func(port string) string {
		result := runPrograms(t, pair+"steps: [{id: x, do: exec, command: [ibportstate, -D, '0,1', "+port+", query]}]")
		requirePassed(t, result)
		return result.Digest
	}
	first := digest("2")
	t.Setenv("PADDING", strings.Repeat("x", 1000))
	assert.Equal(t, first, digest("2"))
	assert.NotEqual(t, first, digest("1"))
}

func TestExecRunsAScriptOnItsNode(t *testing.T) {
	t.Setenv("IBFAB_NODE", "a")
	t.Setenv("TZ", "Asia/Tokyo")
	requirePassed(t, runPrograms(t, pair+`steps:
  - id: script
    do: exec
    node: b
    at: 1min
    command:
      - sh
      - -c
      - |
        smpquery -D nodedesc 0 | sed 's/.*\.//'; sleep 30
        IBFAB_NODE=a smpquery -D nodedesc 0 | sed 's/.*\.//'; date +%T
        echo kept >$OSM_TMP_DIR/note
  - {id: next, after: script, do: exec, node: b, command: [sh, -c, "cat $OSM_CACHE_DIR/note"]}
  - {id: literal, do: exec, command: [echo, "a;b", "*", ""]}
expect:
  - {output: ^a$, of: script, is: 1}
  - {output: ^b$, of: script, is: 1}
  - {output: "^00:01:30$", of: script, is: 1}
  - {metric: duration, of: script, is: 30s..30.001s}
  - {metric: exit_code, of: script, is: 0}
  - {output: kept, of: next, is: 1}
  - {output: '^a;b \* $', of: literal, is: 1}
`))
}

func TestHowAProgramEndsIsItsStepsResult(t *testing.T) {
	t.Setenv("IBFAB_PATIENCE", "1s")
	result := runPrograms(t, pair+`limit: 1min
steps:
  - {id: status, do: exec, command: [sh, -c, "echo no luck >&2; exit 3"]}
  - {id: crash, do: exec, command: [sh, -c, "ulimit -c 0; kill -SEGV 0"]}
  - {id: spin, do: exec, command: [sh, -c, "while :; do :; done"]}
  - {id: killed, do: exec, node: b, command: [sleep, "10"]}
  - {id: late, at: 6s, do: exec, node: b, command: ["true"]}
  - {id: long, do: exec, command: [sleep, "100"]}
  - {id: behind, do: exec, command: [sleep, "100"], background: true}
faults: [{id: off, do: node_down, node: b, at: 5s}]
`)
	for id, want := range map[string]struct {
		status, reason string
		code           float64
	}{
		"status": {"failed", `sh ended with status 3; its last line is "no luck"`, 3},
		"crash":  {"failed", "segmentation fault", 139},
		"spin":   {"failed", "`sh -c while :; do :; done` was stopped after 1s", 137},
		"killed": {"failed", "its node went down", 137},
		"late":   {"failed", "is down", -1},
		"long":   {"unfinished", "", -1},
		"behind": {"ok", "", -1},
	} {
		step, _ := result.Step(id)
		assert.Equal(t, want.status, step.Status, id)
		assert.Contains(t, step.Reason, want.reason, id)
		code, ended := step.Metric("exit_code")
		if assert.Equal(t, want.code >= 0, ended, id) && ended {
			assert.InDelta(t, want.code, code, 0, id)
		}
	}
}

func TestProgramThatCannotStartIsAnErrorAtItsLine(t *testing.T) {
	ownTempDir(t)
	static := testenv.Compile(t, "../bridge/internal/clock/testdata/calls.c", "-static")
	for program, want := range map[string]string{static: "is a static binary", "no-such-program": "cannot find the program"} {
		_, err := tryPrograms(t.Context(), t, pair+"steps: [{id: x, do: exec, command: ["+program+"]}]")
		require.ErrorContains(t, err, "test.yaml:3")
		require.ErrorContains(t, err, want)
	}
}

func TestInterruptEndsARunWhoseProgramSpins(t *testing.T) {
	dir := ownTempDir(t)
	t.Setenv("IBFAB_PATIENCE", "1h")
	ctx, interrupt := context.WithCancel(t.Context())
	started := filepath.Join(dir, "started")
	go func() {
		for _, err := os.Stat(started); err != nil && ctx.Err() == nil; _, err = os.Stat(started) {
			time.Sleep(time.Millisecond)
		}
		interrupt()
	}()
	result, err := tryPrograms(ctx, t, pair+`steps: [{id: x, do: exec, command: [sh, -c, ": >`+started+`; while :; do :; done"]}]`)
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, result.Partial)
}

func TestOpenSMFollowsTheSubnetKeys(t *testing.T) {
	requirePassed(t, runPrograms(t, `version: 1
topology: {fat_tree: 4}
subnet:
  bring_up: opensm
  sm: ca.3
  routing: updn
  roots: switch.last
  lmc: 1
  switch_enforcement: false
  partitions: {blue: {pkey: 0x10, full: [ca.3], limited: [ca.last]}}
  qos: {sl2vl: [0, 2], high: [[2, 33]]}
  args: [-p, "7"]
steps:
  - {id: sm, do: exec, node: ca.3, command: [sh, -c, "sminfo; ibstat; smpquery -D sl2vl 0; smpquery -D vlarb 0; smpquery -D pi 0,1 1"]}
  - {id: data, do: stream, from: ca.3, to: ca.last, size: 4KiB, count: 10, partition: blue, sl: 1}
expect:
  - {output: priority 7 state 3, of: sm, is: 1}
  - {output: "LMC: 1$", of: sm, is: 1}
  - {output: 'WEIGHT: \|0x21\|', of: sm, is: 1}
  - {output: 'PartEnforceInb:\.*0', of: sm, is: 1}
  - {metric: pkeys, of: ca.last, is: [0x0010, 0xffff]}
  - {metric: messages, of: data, is: 10}
  - {count: {event: tx, node: ca.3, vl: 2}, is: 10}
  - {count: {event: subnet_up, node: ca.3, time: 0s}, is: 1}
`))
}

func TestOpenSMThatRefusesItsArgumentsIsAnError(t *testing.T) {
	ownTempDir(t)
	_, err := tryPrograms(t.Context(), t, pair+"subnet: {bring_up: opensm, args: [--no-such-option]}")
	require.ErrorContains(t, err, "test.yaml:3")
	require.ErrorContains(t, err, "OpenSM ended with status")
}

// The OpenSM of the bring-up is the first process of its run.
func TestCrashOfOpenSMFailsTheRun(t *testing.T) {
	result := runPrograms(t, pair+`subnet: {bring_up: opensm}
steps:
  - {id: crash, do: exec, command: [sh, -c, "kill -KILL 5000001"]}
  - {id: change, at: 1s, do: set_partition, partition: blue, pkey: 0x10, full: [a]}
expect: [{metric: status, of: change, is: failed}]
`)
	assert.Contains(t, onlyFailure(t, result).Seen, "OpenSM ended with status 137")
}

func TestSetPartitionOutlastsASweepThatHasReadTheOldFile(t *testing.T) {
	ownTempDir(t)
	s := parse(t, pair+`subnet: {bring_up: opensm}
sweep: {later: [0us, 30us, 60us, 90us, 120us]}
steps:
  - {id: first, at: 1s, do: set_partition, partition: blue, pkey: 0x10, full: [a]}
  - {id: mark, at: 1s, do: wait, for: $later}
  - {id: second, after: mark, do: set_partition, partition: blue, full: [a, b]}
  - {id: use, after: second, do: pingpong, from: b, to: a, partition: blue, size: 8B, count: 1}
`, scenarios.Options{})
	requirePassed(t, runAll(t, s, withPrograms).Runs...)
}

// After a second trap from one switch, OpenSM's timer thread looks at the clock again and again until it has moved.
func TestOpenSMSurvivesAFlapOfItsOwnLink(t *testing.T) {
	requirePassed(t, runPrograms(t, `version: 1
topology: {fat_tree: 4}
subnet: {bring_up: opensm}
faults:
  - {id: trigger, do: link_down, node: ca.7, at: 1s}
  - {id: flap, do: link_down, node: ca.first, at: 1000400us, until: 1001ms}
steps: [{id: ask, at: 30s, do: exec, node: ca.last, command: [saquery, NR]}]
expect: [{output: NodeRecord dump, of: ask, is: 35}]
`))
}

func TestRealProgramsAreCheckedAtLoad(t *testing.T) {
	for text, want := range map[string]string{
		"steps: [{id: x, do: exec, command: saquery NR}]":                                "no shell is run to split it",
		"steps: [{id: x, do: exec, command: []}]":                                        "test.yaml:3",
		`steps: [{id: x, do: exec, command: ["a\0b"]}]`:                                  "test.yaml:3",
		"steps: [{id: x, do: wait, for: 1s}]\nexpect: [{output: a, of: x, is: 1}]":       "has no output",
		"steps: [{id: x, do: exec, command: [a]}]\nexpect: [{output: a(, of: x, is: 1}]": "missing closing )",
		"subnet: {bring_up: opensm, args: [-B]}":                                         "daemon",
		"subnet: {bring_up: opensm, args: [-F, x], qos: {sl2vl: [1]}}":                   "holds qos",
	} {
		_, err := scenarios.Parse("test.yaml", []byte(pair+text), scenarios.Options{})
		assert.ErrorContains(t, err, want, text)
	}
}

func TestNothingRunsWithoutLeave(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "ran")
	for _, text := range []string{"steps: [{id: x, do: exec, command: [touch, " + trace + "]}]", "subnet: {bring_up: opensm}"} {
		_, err := parse(t, pair+text, scenarios.Options{}).Points()[0].Run(t.Context(), scenarios.RunOptions{})
		require.ErrorContains(t, err, "--allow-exec")
	}
	assert.NoFileExists(t, trace)
}

// BenchmarkFailover is five simulated minutes in which a standby OpenSM takes over.
func BenchmarkFailover(b *testing.B) {
	testenv.Program(b, "opensm", "opensm")
	s, err := scenarios.Load("opensm-failover", scenarios.Options{})
	require.NoError(b, err)
	for b.Loop() {
		requirePassed(b, runAll(b, s, withPrograms).Runs...)
	}
}

// BenchmarkOpenSMHour is an hour in which OpenSM sweeps an idle fabric every 10 s.
func BenchmarkOpenSMHour(b *testing.B) {
	testenv.Program(b, "opensm", "opensm")
	s := parse(b, "version: 1\nlimit: 2h\ntopology: {fat_tree: 4}\nsubnet: {bring_up: opensm}\nsteps: [{id: hour, do: wait, for: 1h}]", scenarios.Options{})
	for b.Loop() {
		requirePassed(b, runAll(b, s, withPrograms).Runs...)
	}
}
