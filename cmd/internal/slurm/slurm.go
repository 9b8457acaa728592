// Package slurm runs the shards of a command as a job array, through sbatch, squeue and scancel.
//
// Limitations: the nodes must see the array's folder, the working directory and the program under the same paths as the
// machine that submits it.
package slurm

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// script is the same for every array. All that comes from a user reaches it as arguments, which no shell parses.
//
//go:embed task.sh
var script []byte

const (
	firstPause, longestPause = 200 * time.Millisecond, 10 * time.Second
	// A busy controller refuses a query now and then.
	mostFailedQueries = 8
)

// Array is a command to run once for each shard, with "--shard I/N" after its second word. What a task prints is its result,
// provided that it exits with a status of 0, 1 or 3.
type Array struct {
	// Dir holds the results and logs. It must be absolute.
	Dir     string
	Shards  int
	Command []string
	// Options are passed to sbatch.
	Options []string
}

// Result returns the path of the result of a shard, counted from 1.
func (a *Array) Result(shard int) string {
	return filepath.Join(a.Dir, fmt.Sprintf("shard-%d.json", shard))
}

// Log returns the path of what a shard and Slurm wrote to standard error.
func (a *Array) Log(shard int) string {
	return filepath.Join(a.Dir, fmt.Sprintf("shard-%d.log", shard))
}

// Missing returns the shards that have no result.
func (a *Array) Missing() (shards []int) {
	// Over NFS, a listing shows a new file while a lookup by name may still remember its absence.
	entries, _ := os.ReadDir(a.Dir) // Without the folder, all are missing.
	present := make(map[string]bool)
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	for shard := 1; shard <= a.Shards; shard++ {
		if !present[filepath.Base(a.Result(shard))] {
			shards = append(shards, shard)
		}
	}
	return shards
}

// Remove deletes what the array wrote, and its folder if that leaves it empty.
func (a *Array) Remove() {
	for shard := 1; shard <= a.Shards; shard++ {
		_, _ = os.Remove(a.Result(shard)), os.Remove(a.Log(shard)) // What is left over does no harm.
	}
	_, _ = os.Remove(a.scriptPath()), os.Remove(a.Dir)
}

func (a *Array) scriptPath() string { return filepath.Join(a.Dir, "task.sh") }

// name is the same for every job of one folder, so that a command that lost its terminal can find its job again.
func (a *Array) name() string {
	sum := sha256.Sum256([]byte(a.Dir))
	return fmt.Sprintf("ibfab-%x", sum[:6])
}

// Submit queues the given shards, and returns the job's id.
func (a *Array) Submit(shards []int) (string, error) {
	if strings.Contains(a.Dir, `\`) {
		return "", fmt.Errorf("sbatch cannot write logs to %s, whose name holds a backslash; use another folder", a.Dir)
	}
	workDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.MkdirAll(a.Dir, 0o777), os.WriteFile(a.scriptPath(), script, 0o666)); err != nil {
		return "", fmt.Errorf("%w; run in a folder that you can write to and that the nodes can see", err)
	}
	// Of two like options, sbatch takes the last.
	printed, err := call("sbatch", slices.Concat(a.Options, []string{
		"--parsable", "--job-name=" + a.name(), "--array=" + Ranges(shards),
		"--output=" + filepath.Join(strings.ReplaceAll(a.Dir, "%", "%%"), "shard-%a.log"),
		a.scriptPath(), a.Dir, workDir, strconv.Itoa(a.Shards),
	}, a.Command)...)
	job, _, _ := strings.Cut(printed, ";")
	return job, err
}

// Queued returns the ids of the array's jobs that are waiting or running.
func (a *Array) Queued() ([]string, error) {
	printed, err := call("squeue", "--noheader", "--all", "--user="+strconv.Itoa(os.Getuid()), "--name="+a.name(), "--format=%F")
	return slices.Compact(slices.Sorted(strings.FieldsSeq(printed))), err
}

// Wait returns once none of the array's jobs is queued, and calls look while some is. If ctx ends first, the jobs go on.
func (a *Array) Wait(ctx context.Context, look func()) error {
	for pause, failures := firstPause, 0; ; pause = min(pause+pause/4, longestPause) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		jobs, err := a.Queued()
		switch {
		case err != nil && failures == mostFailedQueries:
			return fmt.Errorf("%w; the job goes on, and the same command waits for it again", err)
		case err != nil:
			failures++
		case len(jobs) == 0:
			return nil
		default:
			failures = 0
			look()
		}
	}
}

// Cancel ends the array's jobs.
func (a *Array) Cancel() error {
	_, err := call("scancel", "--user="+strconv.Itoa(os.Getuid()), "--name="+a.name())
	return err
}

// call runs one of Slurm's programs and returns what it printed.
func call(program string, args ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.Command(program, args...)
	command.Stderr = &complaint
	// A user's defaults for these two would hide the job from them.
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SQUEUE_") || strings.HasPrefix(setting, "SCANCEL_")
	})
	printed, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not on the PATH; run this on a login node of a Slurm cluster, or use --shard and ibfab merge", program)
	case err != nil:
		return "", fmt.Errorf("%s failed (%w): %s", program, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(printed)), nil
}

// Ranges writes rising numbers as Slurm does: "1-3,7".
func Ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		part := strconv.Itoa(numbers[0])
		if n > 1 {
			part += "-" + strconv.Itoa(numbers[n-1])
		}
		parts, numbers = append(parts, part), numbers[n:]
	}
	return strings.Join(parts, ",")
}
