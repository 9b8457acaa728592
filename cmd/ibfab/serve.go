package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/served"
)

func serveCommand() *cobra.Command {
	var (
		flags   served.Flags
		options served.ServeOptions
	)
	cmd := &cobra.Command{
		Use:   "serve [flags] [TOPOLOGY]",
		Short: "Keep a fabric up for real programs",
		Long: `Keep a fabric up for the programs that "ibfab exec" starts, until Quit or Ctrl-C.

It takes commands from standard input, which may be a pipe or a FIFO, and from "ibfab ctl", whose help lists them.
ibsim's flags -s -v -d -p -I -N -S -P -L and -M are accepted, and change nothing.`,
		Example: `  ibfab serve --topology fabric.topo --bring-up opensm
  ibfab serve -s -n --bring-up none ibsim.net`,
		Args: cli.Needs("at most one topology", cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && flags.Topology != "":
				return cli.UsageError(cmd, errors.New("serve needs at most one topology"))
			case len(args) > 0:
				flags.Topology = args[0]
			case flags.Topology == "" && flags.Scenario == "":
				return cli.UsageError(cmd, errors.New("serve needs --topology or --scenario"))
			}
			fabric, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			return fabric.Serve(cmd.Context(), options)
		},
	}
	flags.Add(cmd)
	options.Socket.Add(cmd)
	cmd.Flags().BoolVarP(&options.NoConsole, "no-console", "n", false, "read no commands from standard input")
	cmd.Flags().StringVarP(&options.ConsoleFile, "file", "f", "", "write the console's output to this `FILE`")
	addIbsimFlags(cmd)
	return cmd
}

// addIbsimFlags accepts what ibsim needs to start at once, to talk, and to raise its limits.
func addIbsimFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	for name, letter := range map[string]string{"start": "s", "verbose": "v", "debug": "d", "parsedebug": "p", "ignoredups": "I"} {
		flags.CountP(name, letter, "")
		flags.Lookup(name).Hidden = true
	}
	for name, letter := range map[string]string{"Nodes": "N", "Switches": "S", "Ports": "P", "Linearcap": "L", "Mcastcap": "M"} {
		flags.UintP(name, letter, 0, "")
		flags.Lookup(name).Hidden = true
	}
}
