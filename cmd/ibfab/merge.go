package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/experiment"
)

func init() {
	var asTable bool
	cmd := &cobra.Command{
		Use:   "merge FILE...",
		Short: "Join the results of shards into the JSON that one run of the whole would print",
		Long: `Join the results of shards into the JSON that one run of the whole would print.

Expectations that compare the points of different shards are judged now, and the exit status is that of the whole.`,
		Example: `  ibfab run sweep.yaml --shard 1/2 --json > 1.json
  ibfab run sweep.yaml --shard 2/2 --json > 2.json
  ibfab merge 1.json 2.json --html sweep.html > sweep.json`,
		Args: needs(`the files that "ibfab run --shard I/N --json" printed`, cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, files []string) error {
			for _, output := range resultFiles {
				if replacesAny(output.path, files) {
					return fmt.Errorf("--%s %s would replace a shard; name another file", output.flag, output.path)
				}
			}
			merged, err := mergeFiles(cmd, files)
			if err != nil {
				return err
			}
			c := &campaign{cmd: cmd, json: !asTable}
			defer c.discard()
			return outcome(merged, c.publish(merged))
		},
	}
	cmd.Flags().BoolVar(&asTable, "table", false, "print tables in place of JSON")
	addResultFlags(cmd)
	root.AddCommand(cmd)
}

func mergeFiles(cmd *cobra.Command, files []string) (*experiment.Report, error) {
	parts, errs := make([]experiment.Part, len(files)), make([]error, len(files))
	for i, file := range files {
		parts[i].File = file
		parts[i].Report, errs[i] = readResultFile(cmd, file)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return experiment.Merge(parts)
}

func readResultFile(cmd *cobra.Command, path string) (*experiment.Report, error) {
	file, err := openInput(cmd, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return experiment.ReadReport(path, file)
}
