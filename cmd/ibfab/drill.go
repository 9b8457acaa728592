package main

import (
	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/drills"
)

func drillCommand() *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "drill [--print] FILE|DIR...",
		Short: "Check one node's MAD layer against recorded transcripts",
		Long: `Check one node's MAD layer against recorded transcripts.

A drill scripts the application above the layer and the wire below it, and holds the outputs that it expects
on lines that start with ">". A folder stands for every .drill file below it, and "-" for standard input.`,
		Example: `  ibfab drill scenarios/drill/testdata
  ibfab drill --print inputs.txt > new.drill`,
		Args: cli.Needs("a drill or a folder of them", cobra.MinimumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			paths, err := drills.Find(args)
			if err != nil {
				return err
			}
			if printOnly {
				return drills.Print(paths)
			}
			return drills.Check(paths)
		},
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the transcripts instead of checking them")
	return cmd
}
