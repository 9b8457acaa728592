package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/slurm/slurmtest"
	"github.com/ibfab/ibfab/internal/testenv"
)

// workplace is a folder in which to run ibfab, with a cache of its own.
type workplace struct {
	t        *testing.T
	dir      string
	settings []string
}

func newWorkplace(t *testing.T, settings ...string) workplace {
	t.Helper()
	return workplace{t, t.TempDir(), append(settings, "XDG_CACHE_HOME="+t.TempDir())}
}

func (w workplace) write(name, text string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

func (w workplace) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.t.Context(), "ibfab", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.dir, append(os.Environ(), w.settings...), new(strings.Builder), new(strings.Builder)
	return cmd
}

func printedBy(cmd *exec.Cmd) (stdout, stderr string) {
	return cmd.Stdout.(*strings.Builder).String(), cmd.Stderr.(*strings.Builder).String()
}

func (w workplace) run(want exitStatus, args ...string) (stdout, stderr string) {
	w.t.Helper()
	cmd := w.command(args...)
	err := cmd.Run()
	stdout, stderr = printedBy(cmd)
	require.EqualValues(w.t, want, cmd.ProcessState.ExitCode(), "%v: %v\n%s", args, err, stderr)
	return stdout, stderr
}

var hostInJSON = regexp.MustCompile(`"host": \{[^}]*\}`)

// result returns the JSON that a command prints, but for what depends on the machine.
func (w workplace) result(args ...string) string {
	w.t.Helper()
	stdout, _ := w.run(exitPassed, args...)
	return hostInJSON.ReplaceAllString(stdout, `"host": {}`)
}

func (w workplace) merged(path string) string {
	for _, shard := range []string{"1", "2", "3"} {
		w.write(shard, w.result("run", path, "--json", "--shard", shard+"/3"))
	}
	return w.result("merge", "3", "1", "2")
}

func TestLossSweepIsTheSameHoweverItIsDivided(t *testing.T) {
	t.Parallel()
	path, w := testenv.Shared(t, "accept", "study", "loss-sweep.yaml"), newWorkplace(t)
	whole := w.result("run", path, "--json", "--jobs", "1")
	var r experiment.Report
	require.NoError(t, json.Unmarshal([]byte(whole), &r))
	require.Len(t, r.Runs, 30)
	assert.Equal(t, 6, strings.Count(whole, `"seeds": 5,`))

	assert.Equal(t, whole, w.result("run", path, "--json", "--jobs", "2"))
	assert.Equal(t, whole, w.merged(path))
	w.settings = append(w.settings, "SLURM_CONF="+slurmtest.Start(t))
	assert.Equal(t, whole, w.result("run", path, "--json", "--slurm", "3"))
}

func TestFragileShrinksToTwoDrops(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.run(exitFailed, "explore", testenv.Shared(t, "accept", "study", "fragile.yaml"), "--seeds", "500", "--out", "found")
	minimal, err := os.ReadFile(filepath.Join(w.dir, "found", "minimal.yaml"))
	require.NoError(t, err)
	assert.NotContains(t, string(minimal), "rate")
	assert.Equal(t, []string{"do: rmpp", "do: drop", "do: drop"}, regexp.MustCompile(`do: \w+`).FindAllString(string(minimal), -1))
	trace, verdict := w.run(exitFailed, "run", "found/minimal.yaml", "--trace", "-", "--match", "event: drop")
	assert.Equal(t, 2, strings.Count(trace, "reason=fault"))
	assert.Contains(t, verdict, "timeout")
}

func TestMergeJudgesWhatNoShardCould(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	assert.Equal(t, w.result("run", "ack-window", "--json"), w.merged("ack-window"))
}

func TestSlurmRunsOnlyTheShardsThatAreMissing(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t, "SLURM_CONF="+slurmtest.Start(t))
	const name = `-it's $(touch x).yaml`
	w.write(name, `version: 1
topology: {star: [a, b]}
vars: {note: x}
description: $note
sweep: {size: [1KiB, 2KiB, 3KiB]}
steps: [{id: bulk, do: rmpp, from: a, to: b, size: $size}]`)
	args := []string{"--json", "--set", "note=`touch x`\n; \"", "--", name}
	command := append([]string{"run", "--slurm", "5", "--csv", "runs.csv", "--sbatch=--hold"}, args...)

	start := func() (*exec.Cmd, *bufio.Reader, string) {
		cmd := w.command(command...)
		cmd.Stderr = nil
		pipe, err := cmd.StderrPipe()
		require.NoError(t, errors.Join(err, cmd.Start()))
		stderr := bufio.NewReader(pipe)
		line, err := stderr.ReadString('\n')
		require.NoError(t, err)
		return cmd, stderr, line
	}

	// The first command loses its terminal.
	first, _, line := start()
	assert.Contains(t, line, "submitted shards 1-3 of 3 as Slurm job 1")
	require.NoError(t, first.Process.Signal(syscall.SIGHUP))
	require.Error(t, first.Wait())
	assert.EqualValues(t, exitInterrupted, first.ProcessState.ExitCode())

	// While the second waits, an operator cancels one shard and lets the others run.
	second, rest, line := start()
	assert.Contains(t, line, "waiting for Slurm job 1")
	operator := exec.CommandContext(t.Context(), "sh", "-c", "scancel 1_2 && scontrol release 1")
	operator.Env = second.Env
	require.NoError(t, operator.Run())
	complaint, err := io.ReadAll(rest)
	require.NoError(t, err)
	require.Error(t, second.Wait())
	assert.Contains(t, string(complaint), "of 3 shards, these left no result: 2;")
	assert.NoFileExists(t, filepath.Join(w.dir, "runs.csv"))

	stdout, stderr := w.run(exitPassed, append([]string{"run", "--slurm", "5", "--csv", "runs.csv"}, args...)...)
	assert.Contains(t, stderr, "submitted shards 2 of 3")
	assert.Equal(t, w.result(append([]string{"run"}, args...)...), hostInJSON.ReplaceAllString(stdout, `"host": {}`))
	left, err := filepath.Glob(filepath.Join(w.dir, "[^.]*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(w.dir, name), filepath.Join(w.dir, "runs.csv")}, left)
}

// stopMidway ends a sweep by a signal, once its journal holds two runs.
func (w workplace) stopMidway(signal os.Signal, args ...string) (stderr string) {
	cmd := w.command(args...)
	require.NoError(w.t, cmd.Start())
	cache := strings.TrimPrefix(w.settings[0], "XDG_CACHE_HOME=")
	require.Eventually(w.t, func() bool {
		journals, _ := filepath.Glob(filepath.Join(cache, "ibfab", "sweeps", "*"))
		text, _ := os.ReadFile(append(journals, "")[0])
		return strings.Count(string(text), `"digest"`) >= 2
	}, time.Minute, time.Millisecond)
	require.NoError(w.t, cmd.Process.Signal(signal))
	require.Error(w.t, cmd.Wait())
	_, stderr = printedBy(cmd)
	return stderr
}

const slowAtTheEnd = `version: 1
topology: {star: [a, b]}
sweep: {size: [1KiB, 2KiB, 24MiB]}
steps: [{id: bulk, do: rmpp, from: a, to: b, size: $size}]
expect: [{metric: duration, of: bulk, where: {size: 24MiB}, versus: {size: 1KiB}, is: 100%..}]
`

func TestAnInterruptedSweepResumes(t *testing.T) {
	t.Parallel()
	w, args := newWorkplace(t), []string{"run", "s.yaml", "--json", "--jobs", "1"}
	w.write("s.yaml", slowAtTheEnd)
	assert.Contains(t, w.stopMidway(os.Interrupt, args...), "2 of 3 runs are kept")
	resumed, stderr := w.run(exitPassed, args...)
	assert.Contains(t, stderr, "resuming after 2 of 3 runs")
	whole, stderr := w.run(exitPassed, args...)
	assert.Empty(t, stderr, "a finished sweep leaves nothing to resume")
	assert.Equal(t, hostInJSON.ReplaceAllString(whole, ""), hostInJSON.ReplaceAllString(resumed, ""))
}

func TestAKilledSweepResumesUnlessItHasChanged(t *testing.T) {
	t.Parallel()
	w, args := newWorkplace(t), []string{"run", "s.yaml", "--jobs", "1"}
	w.write("s.yaml", slowAtTheEnd)
	w.stopMidway(syscall.SIGKILL, args...)
	w.write("s.yaml", strings.ReplaceAll(slowAtTheEnd, "24MiB", "3KiB"))
	_, stderr := w.run(exitPassed, args...)
	assert.Empty(t, stderr)

	w.write("s.yaml", slowAtTheEnd)
	_, stderr = w.run(exitBadInput, append(args, "--csv", "/dev/full")...)
	assert.Regexp(t, "resuming after 2 of 3 runs.*\n.*3 of 3 runs are kept", stderr)
	_, stderr = w.run(exitPassed, append(args, "--fresh")...)
	assert.Empty(t, stderr)
}

func TestSweepsOnDifferentFabricsAreNotMixed(t *testing.T) {
	t.Parallel()
	const fabric = "Switch 4 \"s\"\n[1] \"a\"[1]\n[2] \"b\"[1]\nHca 1 \"a\"\n[1] \"s\"[1]\nHca 1 \"b\"\n[1] \"s\"[2]\n"
	w, args := newWorkplace(t), []string{"run", "s.yaml", "--topology", "t.net", "--json"}
	w.write("s.yaml", strings.ReplaceAll(slowAtTheEnd, "24MiB", "3KiB"))
	w.write("t.net", `include "rack.net"`+"\n")
	w.write("rack.net", fabric)
	w.write("1.json", w.result(append(args, "--shard", "1/2")...))
	_, stderr := w.run(exitBadInput, append(args, "--csv", "/dev/full")...)
	require.Contains(t, stderr, "3 of 3 runs are kept")

	w.write("rack.net", strings.ReplaceAll(fabric, "Switch 4", "Switch 8"))
	_, stderr = w.run(exitPassed, args...)
	assert.NotContains(t, stderr, "resuming")
	w.write("2.json", w.result(append(args, "--shard", "2/2")...))
	_, stderr = w.run(exitBadInput, "merge", "1.json", "2.json")
	assert.Contains(t, stderr, "their text, files, seed or variables differ")

	w.write("rack.net", fabric)
	_, stderr = w.run(exitPassed, args...)
	assert.Contains(t, stderr, "resuming after 3 of 3")

	const piped = " | ibfab run s.yaml --topology /dev/stdin --json --shard "
	for second, status := range map[string]exitStatus{"cat": exitPassed, "sed s/4/8/": exitBadInput} {
		printed, got := shell(t, w.dir, "export "+w.settings[0]+"; cat rack.net"+piped+"1/2 > 1.json; "+second+" rack.net"+piped+"2/2 > 2.json; ibfab merge ?.json")
		assert.EqualValues(t, status, got, printed)
	}
}

func TestPartitionsFromAPipeAreRefusedRatherThanReadEmpty(t *testing.T) {
	dir := folderWith(t, "s.yaml", "version: 1\ntopology: {star: [a, b]}\nsubnet: {partitions: /dev/stdin}\n")
	printed, status := shell(t, dir, "echo 'blue=0x10 : ALL=full;' | ibfab run s.yaml")
	assert.EqualValues(t, exitBadInput, status)
	assert.Contains(t, printed, "/dev/stdin: this is a pipe")
}

func TestMinimalScenarioStartsItsProgramsWhereTheOriginalDid(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cc", "gcc")
	w := workplace{t: t, dir: t.TempDir()} // The usual cache has the preload library built.
	w.write("ask.sh", testenv.Program(t, "smpquery", "infiniband-diags")+" nodeinfo 2\n")
	w.write("s.yaml", `version: 1
topology: {star: [a, b]}
steps: [{id: ask, do: exec, node: a, command: [sh, ask.sh]}]
faults: [{id: loss, do: drop, match: {node: b}, rate: 50%}]
expect: [{count: {event: drop}, is: 0}]`)
	stdout, _ := w.run(exitFailed, "explore", "s.yaml", "--allow-exec")
	assert.Contains(t, stdout, "the same way with 1 fault,")
}
