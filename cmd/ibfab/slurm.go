package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/cmd/internal/slurm"
	"github.com/ibfab/ibfab/internal/input"
)

// slurmFlags are those of "ibfab run" that hand the runs to a cluster.
type slurmFlags struct {
	shards int
	dir    string
	sbatch []string
}

func (f *slurmFlags) add(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.shards, "slurm", 0, "do the runs as a Slurm job array of `N` shards, and wait for it")
	cmd.Flags().StringVar(&f.dir, "slurm-dir", ".", "keep the shards' results and logs below `DIR`, which the nodes must see")
	cmd.Flags().StringArrayVar(&f.sbatch, "sbatch", nil, "pass `OPTION` to sbatch, as in --sbatch=--time=10; may be repeated")
}

func (f *slurmFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	if !given("slurm") {
		if given("slurm-dir") || given("sbatch") {
			return errors.New("--slurm-dir and --sbatch need --slurm")
		}
		return nil
	}
	for _, flag := range []string{"shard", "trace", "pcap"} {
		if given(flag) {
			return fmt.Errorf("--slurm does not go with --%s; leave one out", flag)
		}
	}
	if f.shards < 1 || f.shards > experiment.MaxShards {
		return fmt.Errorf("--slurm needs from 1 to %d shards", experiment.MaxShards)
	}
	if i := slices.IndexFunc(f.sbatch, func(option string) bool { return !strings.HasPrefix(option, "-") }); i >= 0 {
		return fmt.Errorf("--sbatch %q is no option; write each as one word, as in --sbatch=--partition=short", f.sbatch[i])
	}
	return nil
}

// run submits the shards that have no result yet, waits for them, and publishes the whole.
func (f *slurmFlags) run(c *campaign, fresh bool) error {
	for _, scenario := range c.scenarios {
		if i := slices.IndexFunc(scenario.Files(), input.IsDescriptor); i >= 0 {
			return fmt.Errorf("--slurm: the nodes cannot read %s again; save it to a file that they can see", scenario.Files()[i])
		}
	}
	array, err := f.array(c)
	if err != nil {
		return err
	}
	if err := c.openResultFiles(); err != nil {
		return err
	}
	ctx, stop := interruptible(c.cmd.Context())
	defer stop()
	if err := complete(ctx, c.cmd, array, fresh); errors.Is(err, context.Canceled) {
		c.cmd.PrintErrln("ibfab: the finished shards are kept, and the same command runs the rest")
		return errors.Join(errInterrupted, err)
	} else if err != nil {
		return err
	}
	var files []string
	for shard := range array.Shards {
		files = append(files, array.Result(shard+1))
	}
	merged, err := mergeFiles(c.cmd, files)
	if err != nil {
		return fmt.Errorf("%w\n--fresh runs all shards again", err)
	}
	err = c.publish(merged)
	if err == nil {
		array.Remove()
	}
	return outcome(merged, err)
}

func (f *slurmFlags) array(c *campaign) (*slurm.Array, error) {
	shards := min(f.shards, len(c.jobs))
	identity, identityErr := c.identity(strconv.Itoa(shards))
	program, programErr := os.Executable()
	dir, dirErr := filepath.Abs(filepath.Join(f.dir, "ibfab-slurm-"+identity))
	array := &slurm.Array{Dir: dir, Shards: shards, Options: f.sbatch, Command: []string{program, "run", "--json"}}
	jobs := 1
	if c.cmd.Flags().Changed("jobs") {
		jobs = c.workers
	}
	if cpus := jobs * c.options.Threads; cpus > 1 {
		array.Options = append([]string{"--cpus-per-task=" + strconv.Itoa(cpus)}, f.sbatch...)
	}
	array.Command = slices.Concat(array.Command, taskFlags(c.cmd), []string{"--jobs=" + strconv.Itoa(jobs), "--"}, c.args)
	return array, cmp.Or(identityErr, programErr, dirErr)
}

// taskFlags returns the flags that were given, but for those that concern only the whole.
func taskFlags(cmd *cobra.Command) (words []string) {
	own := []string{"slurm", "slurm-dir", "sbatch", "json", "jobs"}
	for _, file := range resultFiles {
		own = append(own, file.flag)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			if !slices.Contains(own, flag.Name) {
				words = append(words, "--"+flag.Name+"="+value)
			}
		}
	})
	return words
}

// complete returns nil once every shard has its result.
func complete(ctx context.Context, cmd *cobra.Command, array *slurm.Array, fresh bool) error {
	queued, err := array.Queued()
	if err != nil {
		return err
	}
	if fresh && len(queued) == 0 {
		array.Remove()
	}
	switch missing := array.Missing(); {
	case len(queued) > 0:
		cmd.PrintErrf("ibfab: waiting for Slurm job %s, which an earlier command submitted\n", report.Plain(strings.Join(queued, ", ")))
	case len(missing) == 0:
		return nil
	default:
		job, err := array.Submit(missing)
		if err != nil {
			return err
		}
		cmd.PrintErrf("ibfab: submitted shards %s of %d as Slurm job %s\n", slurm.Ranges(missing), array.Shards, report.Plain(job))
	}
	bar := newProgress()
	err = array.Wait(ctx, func() { bar.show(array.Shards-len(array.Missing()), array.Shards, "shards") })
	bar.clear()
	if missing := array.Missing(); err == nil && len(missing) > 0 {
		return fmt.Errorf("of %d shards, these left no result: %s; the same command runs only them again\n%s",
			array.Shards, slurm.Ranges(missing), endOfLog(array.Log(missing[0])))
	}
	return err
}

func endOfLog(path string) string {
	const shown = 1000
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprintf("%s is not there: the job was canceled before it began, or the nodes do not see that folder (--slurm-dir)", path)
	}
	return fmt.Sprintf("%s ends with:\n%s", path, strings.TrimSpace(string(text[max(0, len(text)-shown):])))
}
