package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/library"
)

func initCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "init [NAME] [FILE]",
		Short: "Write a scenario of the library to a file, to edit",
		Long: `Write a scenario of the library to a file, to edit.

NAME is large-transfer unless given. FILE is NAME.yaml unless given; "-" is standard output.`,
		Example: `  ibfab init
  ibfab init lost-ack mine.yaml`,
		Args:              cli.Needs("at most a name and a file", cobra.MaximumNArgs(2)),
		ValidArgsFunction: cli.CompleteScenario,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, path := initTarget(args)
			text, ok := library.Text(name)
			if !ok {
				return fmt.Errorf("the library has no scenario %q; %s", name, input.Suggest(name, library.Names()))
			}
			if output.StandardStream(path) == nil && cli.IsFile(path) && !force {
				return input.Position{File: path}.Errorf("the file exists").Remedy("name another, or pass --force to replace it")
			}
			if err := output.Overwrite(path, output.Text(string(text))); err != nil || output.StandardStream(path) != nil {
				return err
			}
			cmd.PrintErrf("Wrote %s. Edit it, and pass it to \"ibfab run\".\n", path)
			return nil
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

func initTarget(args []string) (name, path string) {
	const usual = "large-transfer"
	switch {
	case len(args) == 0:
		return usual, usual + ".yaml"
	case len(args) == 2:
		return args[0], args[1]
	case args[0] == "-" || filepath.Ext(args[0]) != "":
		return usual, args[0]
	}
	return args[0], args[0] + ".yaml"
}
