package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/scenarios"
)

// journalLife is how long a sweep that nobody resumes is kept.
const journalLife = 30 * 24 * time.Hour

// keepJournal has a campaign of several runs take up where the same one was interrupted.
// It returns a function to call with the command's error, once all is published.
func (c *campaign) keepJournal(fresh bool) (settle func(error)) {
	// A trace needs every run done, and real programs depend on more than the scenario.
	if len(c.jobs) < 2 || slices.ContainsFunc([]string{"trace", "pcap", "allow-exec"}, c.cmd.Flags().Changed) {
		return func(error) {}
	}
	journal, unusable := c.openJournal(fresh)
	if unusable != nil {
		return func(err error) {
			if errors.Is(err, errInterrupted) {
				c.cmd.PrintErrln("ibfab: this sweep cannot be resumed:", report.Plain(unusable.Error()))
			}
		}
	}
	if journal.Len() > 0 {
		c.cmd.PrintErrf("ibfab: resuming after %d of %d runs; --fresh would start over\n", journal.Len(), len(c.jobs))
	}
	run := c.run
	c.run = func(ctx context.Context, j job) *scenarios.Result {
		kept := journal.Finished(j.index)
		if kept != nil && !illustrations.watches(j) {
			return kept
		}
		result := run(ctx, j)
		if kept == nil {
			journal.Add(result)
		}
		return result
	}
	return func(err error) {
		if err == nil || errors.Is(err, errFailed) || journal.Len() == 0 {
			journal.Remove()
		} else if err := journal.Close(); err != nil {
			c.cmd.PrintErrln("ibfab: not every finished run could be kept:", report.Plain(err.Error()))
		} else {
			c.cmd.PrintErrf("ibfab: %d of %d runs are kept, and the same command resumes after them\n", journal.Len(), len(c.jobs))
		}
	}
}

func (c *campaign) openJournal(fresh bool) (*experiment.Journal, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Dir(cache)); err != nil { // A user without a home is not given one.
		return nil, err
	}
	identity, err := c.identity(c.cmd.Flag("shard").Value.String())
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "ibfab", "sweeps")
	entries, _ := os.ReadDir(dir) // There may be none yet.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (time.Since(info.ModTime()) > journalLife || fresh && entry.Name() == identity) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // Another sweep may have been quicker.
		}
	}
	return experiment.OpenJournal(filepath.Join(dir, identity))
}

// identity stands for all that a kept result depends on: this very program too, and the paths that its replay command holds.
func (c *campaign) identity(share string) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(program)
	if err != nil {
		return "", err
	}
	build := fmt.Sprint(root.Version, info.Size(), info.ModTime().UnixNano())
	return c.fingerprint(append([]string{build, share, fmt.Sprint(c.options.Twice), c.cmd.Flag("topology").Value.String()}, c.args...)...), nil
}
