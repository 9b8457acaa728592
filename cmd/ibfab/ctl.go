package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/served"
)

func ctlCommand() *cobra.Command {
	var socket served.Socket
	cmd := &cobra.Command{
		Use:   "ctl COMMAND...",
		Short: "Change or inspect a served fabric",
		Long:  "Give a served fabric one of its console's commands, which include those of ibsim:\n\n" + bridge.ConsoleHelp(),
		Example: `  ibfab ctl Unlink 'edge-0-0[3]'
  ibfab ctl link_rate 'edge-0-0[4]' 1xQDR
  ibfab ctl Fault '{id: lossy, do: drop, match: {mad.class: subn_directed}, rate: 5%}'
  ibfab ctl Quit`,
		Args: cli.Needs("a command, such as Help", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := socket.Dial(cmd.Context())
			if err != nil {
				return err
			}
			return errors.Join(client.Command(served.ConsoleLine(args), cmd.OutOrStdout()), client.Close())
		},
	}
	cmd.Flags().SetInterspersed(false)
	socket.Add(cmd)
	return cmd
}
