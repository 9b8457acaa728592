package campaign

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

	"github.com/spf13/pflag"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/progress"
	"github.com/ibfab/ibfab/cmd/internal/slurm"
	"github.com/ibfab/ibfab/internal/input"
)

// Cluster says how to hand a campaign to Slurm.
type Cluster struct {
	Shards int
	// Dir is a folder that the nodes see. The shards' results and logs are kept below it.
	Dir string
	// Sbatch holds options for sbatch.
	Sbatch []string
}

// RunOnSlurm submits the shards that have no result yet, waits for them, and publishes the whole.
func (c *Campaign) RunOnSlurm(ctx context.Context, cluster Cluster) error {
	for _, scenario := range c.scenarios {
		if i := slices.IndexFunc(scenario.Files(), input.IsDescriptor); i >= 0 {
			return fmt.Errorf("--slurm: the nodes cannot read %s again; save it to a file that they can see", scenario.Files()[i])
		}
	}
	array, err := c.jobArray(cluster)
	if err != nil {
		return err
	}
	defer c.publisher.discard()
	if err := c.publisher.open(); err != nil {
		return err
	}
	ctx, stop := cli.Interruptible(ctx)
	defer stop()
	switch err := runMissingShards(ctx, array, c.options.Fresh); {
	case err != nil && errors.Is(context.Cause(ctx), cli.ErrHangup): // A lost connection must not cost the cluster's work.
		output.Notice("the job goes on, and the same command waits for it again")
		return exit.ErrInterrupted
	case err != nil && ctx.Err() != nil:
		output.Notice("the finished shards are kept, and the same command runs the rest")
		return errors.Join(exit.ErrInterrupted, array.Cancel())
	case err != nil:
		return err
	}
	var files []string
	for shard := range array.Shards {
		files = append(files, array.Result(shard+1))
	}
	merged, err := mergeFiles(files)
	if err != nil {
		return fmt.Errorf("%w\n--fresh runs all shards again", err)
	}
	err = c.publisher.publish(merged)
	if err == nil {
		array.Remove()
	}
	return outcome(merged, err)
}

func (c *Campaign) jobArray(cluster Cluster) (*slurm.Array, error) {
	shards, jobs := min(cluster.Shards, len(c.jobs)), cmp.Or(c.options.Jobs, 1)
	identity, identityErr := c.identity(strconv.Itoa(shards))
	program, programErr := os.Executable()
	dir, dirErr := filepath.Abs(filepath.Join(cluster.Dir, "ibfab-slurm-"+identity))
	flags := c.options.Outputs.Flags
	array := &slurm.Array{
		Dir: dir, Shards: shards, Options: cluster.Sbatch,
		Command: slices.Concat([]string{program, "run", "--json"}, taskFlags(flags), []string{"--jobs=" + strconv.Itoa(jobs), "--"}, flags.Args()),
	}
	if cpus := jobs * c.options.Run.Threads; cpus > 1 {
		array.Options = append([]string{"--cpus-per-task=" + strconv.Itoa(cpus)}, cluster.Sbatch...)
	}
	return array, cmp.Or(identityErr, programErr, dirErr)
}

// taskFlags returns the flags that the user gave, without those that concern only the submitting command.
func taskFlags(flags *pflag.FlagSet) (words []string) {
	own := []string{"slurm", "slurm-dir", "sbatch", "json", "jobs"}
	for _, format := range formats(nil) {
		own = append(own, format.flag)
	}
	flags.Visit(func(flag *pflag.Flag) {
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

// runMissingShards returns nil once every shard has its result.
func runMissingShards(ctx context.Context, array *slurm.Array, fresh bool) error {
	queued, err := array.Queued()
	if err != nil {
		return err
	}
	if fresh && len(queued) == 0 {
		array.Remove()
	}
	switch missing := array.Missing(); {
	case len(queued) > 0:
		output.Notice("waiting for Slurm job %s, which an earlier command submitted", strings.Join(queued, ", "))
	case len(missing) == 0:
		return nil
	default:
		job, err := array.Submit(missing)
		if err != nil {
			return err
		}
		output.Notice("submitted shards %s of %d as Slurm job %s", slurm.Ranges(missing), array.Shards, job)
	}
	bar := progress.New()
	err = array.Wait(ctx, func() { bar.Show(array.Shards-len(array.Missing()), array.Shards, "shards") })
	bar.Clear()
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
