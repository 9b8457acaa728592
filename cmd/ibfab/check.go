package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/report"
)

func init() {
	var flags loadFlags
	cmd := &cobra.Command{
		Use:   "check FILE|DIR|NAME...",
		Short: "Validate scenarios without running them",
		Long: `Validate scenarios without running them.

It reads every point of each sweep with the files that it names. It starts no program.`,
		Example:           "  ibfab check large-transfer --set size=8MiB",
		Args:              needs("a scenario: a file, a folder or a name from \"ibfab list\"", cobra.MinimumNArgs(1)),
		ValidArgsFunction: completeScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := flags.scenarios(cmd, args)
			if err != nil {
				return err
			}
			var valid strings.Builder
			for _, scenario := range loaded {
				fmt.Fprintf(&valid, "%s: ok, %s\n", report.Plain(scenario.Files()[0]), report.Counted(len(scenario.Points()), "run"))
			}
			return writeText("-", valid.String())
		},
	}
	flags.add(cmd)
	root.AddCommand(cmd)
}
