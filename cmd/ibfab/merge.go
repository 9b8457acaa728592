package main

import (
	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/campaign"
	"github.com/ibfab/ibfab/cmd/internal/cli"
)

func mergeCommand() *cobra.Command {
	var asTable bool
	cmd := &cobra.Command{
		Use:   "merge FILE...",
		Short: "Join the results of shards into the JSON that one run of the whole would print",
		Long: `Join the results of shards into the JSON that one run of the whole would print.

Expectations that compare the points of different shards are judged now, and the exit status is that of the whole.`,
		Example: `  ibfab run sweep.yaml --shard 1/2 --json > 1.json
  ibfab run sweep.yaml --shard 2/2 --json > 2.json
  ibfab merge 1.json 2.json --html sweep.html > sweep.json`,
		Args: cli.Needs(`the files that "ibfab run --shard I/N --json" printed`, cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, files []string) error {
			return campaign.Merge(files, campaign.Outputs{JSON: !asTable, Flags: cmd.Flags()})
		},
	}
	cmd.Flags().BoolVar(&asTable, "table", false, "print tables in place of JSON")
	campaign.AddResultFlags(cmd.Flags())
	return cmd
}
