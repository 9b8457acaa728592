package main

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
)

// sweepFlags are those of "ibfab run" that deal with many runs.
type sweepFlags struct {
	shard string
	fresh bool
	slurm slurmFlags
}

func (f *sweepFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.shard, "shard", "", "do only share `I/N` of the runs, for \"ibfab merge\" to join")
	cmd.Flags().BoolVar(&f.fresh, "fresh", false, "start over, where an interrupted sweep would be resumed")
	f.slurm.add(cmd)
}

func (f *sweepFlags) prepare(c *campaign) error {
	if err := f.slurm.check(c.cmd); err != nil {
		return usageError(c.cmd, err)
	}
	if c.cmd.Flags().Changed("shard") {
		if err := c.keepShard(f.shard); err != nil {
			return usageError(c.cmd, err)
		}
	}
	illustrations.describe(c.scenarios)
	return nil
}

func (c *campaign) keepShard(text string) error {
	shard, err := experiment.ParseShard(text)
	if err != nil {
		return fmt.Errorf("--shard: %w", err)
	}
	shard.Runs, shard.Fingerprint, shard.Release = len(c.jobs), c.fingerprint(), thisBuild.release()
	for _, scenario := range c.scenarios {
		shard.Scenarios = append(shard.Scenarios, scenario.Name())
	}
	c.jobs = slices.DeleteFunc(c.jobs, func(j job) bool { return !shard.Holds(j.index) })
	c.shard = &shard
	return nil
}

// fingerprint stands for the campaign's scenarios, and for any further words.
func (c *campaign) fingerprint(words ...string) string {
	for _, scenario := range c.scenarios {
		words = append(words, scenario.Name(), experiment.Fingerprint(scenario))
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return fmt.Sprintf("%x", sum[:12])
}
