package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
	"github.com/ibfab/ibfab/cmd/internal/report"
)

// resultFile is a flag of "ibfab run" that writes the report to a file.
type resultFile struct {
	flag, help string
	write      func(io.Writer, *experiment.Report) error
	path       string
}

var resultFiles = []*resultFile{
	{flag: "junit", help: "write the results to `FILE` as JUnit XML", write: report.JUnit},
	{flag: "csv", help: "write a row for each run to `FILE` as CSV", write: report.CSV},
	{flag: "summary-csv", help: "write each metric's statistics over seeds to `FILE` as CSV", write: report.SummaryCSV},
	{flag: "html", help: "write a report with pictures to `FILE`", write: illustrations.write},
}

func addResultFlags(cmd *cobra.Command) {
	for _, file := range resultFiles {
		cmd.Flags().StringVar(&file.path, file.flag, "", file.help)
	}
}

// campaignOutput is an open file of a campaign.
type campaignOutput struct {
	*output
	flag string
	// write is nil for a file that is written during the runs.
	write func(io.Writer, *experiment.Report) error
}

// openResultFiles comes before the runs, so that a wrong path does not cost them.
func (c *campaign) openResultFiles() error {
	for _, file := range resultFiles {
		if !c.cmd.Flags().Changed(file.flag) || slices.ContainsFunc(c.outputs, func(o *campaignOutput) bool { return o.flag == file.flag }) {
			continue
		}
		out, err := c.openOutput(file.flag, file.path)
		if err != nil {
			return err
		}
		out.write = file.write
	}
	return nil
}

func (c *campaign) openOutput(flag, path string) (*campaignOutput, error) {
	for _, scenario := range c.scenarios {
		if replacesAny(path, scenario.Files()) {
			return nil, fmt.Errorf("--%s %s would replace an input of the run; name another file", flag, path)
		}
	}
	file, err := createOutput(path)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	out, others := &campaignOutput{output: file, flag: flag}, c.outputs
	c.outputs = append(c.outputs, out)
	if c.json && file.file == os.Stdout {
		return nil, fmt.Errorf("--json and --%s would both write to standard output; give --%[1]s a file", flag)
	}
	for _, other := range others {
		if other.file == file.file || file.target != "" && samePlace(other.target, file.target) {
			return nil, fmt.Errorf("--%s and --%s would both write to %s; give each its own file", other.flag, flag, path)
		}
	}
	return out, nil
}

func (c *campaign) writesToStdout() bool {
	return slices.ContainsFunc(c.outputs, func(o *campaignOutput) bool { return o.file == os.Stdout })
}

// publish writes the report wherever it is wanted. A file that cannot be written does not keep the others from it.
func (c *campaign) publish(r *experiment.Report) error {
	errs := []error{c.openResultFiles()}
	for _, out := range c.outputs {
		var err error
		if out.write != nil {
			err = out.write(out, r)
		}
		if err == nil {
			err = out.commit()
		}
		errs = append(errs, cmp.Or(out.unwritten(), err))
	}
	write, path := report.Table, "-"
	switch {
	case c.json:
		write = report.JSON
	case c.writesToStdout():
		path = os.Stderr.Name()
	}
	return errors.Join(append(errs, writeWhole(path, func(w io.Writer) error { return write(w, r) }))...)
}

func (c *campaign) discard() {
	for _, out := range c.outputs {
		out.discard()
	}
}
