package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/served"
)

func execCommand() *cobra.Command {
	var (
		flags  served.Flags
		socket served.Socket
	)
	cmd := &cobra.Command{
		Use:   "exec [flags] [--] COMMAND...",
		Short: "Run a real program, such as OpenSM or ibnetdiscover, on a simulated node",
		Long: `Run a real program, such as OpenSM or ibnetdiscover, on a simulated node.

With --topology or --scenario the program gets a fabric of its own, which ends with it.
Otherwise it joins the one that "ibfab serve" keeps up.

Its node is IBFAB_NODE or SIM_HOST as each of its processes sees it, else --node,
else the one that the topology file was "Initiated from", else the first CA.
Its output and its exit status are passed on.`,
		Example: `  ibfab exec --topology fabric.topo -- ibnetdiscover
  ibfab exec --topology fabric.topo --bring-up opensm --node ca.last -- saquery NR
  ibfab exec iblinkinfo`,
		Args: cli.Needs("a command to run", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			program := bridge.Program{Node: flags.Node, Command: args, Env: os.Environ()}
			if flags.Topology == "" && flags.Scenario == "" {
				return execOnServed(cmd, socket, program)
			}
			if socket != "" {
				return cli.UsageError(cmd, fmt.Errorf("--socket %s names a served fabric, so it goes with neither --topology nor --scenario", socket))
			}
			fabric, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			return fabric.Exec(cmd.Context(), program)
		},
	}
	cmd.Flags().SetInterspersed(false)
	flags.Add(cmd)
	socket.Add(cmd)
	return cmd
}

func execOnServed(cmd *cobra.Command, socket served.Socket, program bridge.Program) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "node" && flag.Name != "socket" {
			err = fmt.Errorf(`--%s needs --topology or --scenario; for a served fabric give it to "ibfab serve"`, flag.Name)
		}
	})
	if err != nil {
		return cli.UsageError(cmd, err)
	}
	client, err := socket.Dial(cmd.Context())
	if err != nil {
		return err
	}
	return client.Exec(program)
}
