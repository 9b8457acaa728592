package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/bridge"
)

func init() {
	var socket string
	cmd := &cobra.Command{
		Use:   "ctl COMMAND...",
		Short: "Change or inspect a served fabric",
		Long:  "Give a served fabric one of its console's commands, which include those of ibsim:\n\n" + bridge.ConsoleHelp(),
		Example: `  ibfab ctl Unlink 'edge-0-0[3]'
  ibfab ctl link_rate 'edge-0-0[4]' 1xQDR
  ibfab ctl Fault '{id: lossy, do: drop, match: {mad.class: subn_directed}, rate: 5%}'
  ibfab ctl Quit`,
		Args: needs("a command, such as Help", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := dialFabric(cmd.Context(), socket)
			if err != nil {
				return err
			}
			return errors.Join(client.Command(consoleLine(args), cmd.OutOrStdout()), client.Close())
		},
	}
	cmd.Flags().SetInterspersed(false)
	addSocketFlag(cmd, &socket)
	root.AddCommand(cmd)
}

// consoleLine joins arguments, and puts back the quotes that the shell has taken from a name with spaces.
func consoleLine(args []string) string {
	words := slices.Clone(args)
	for i, arg := range words {
		if i > 0 && strings.Contains(arg, " ") && !strings.ContainsAny(arg, `"{}=`) {
			name, port := arg, ""
			if at := strings.LastIndex(arg, "["); at >= 0 {
				name, port = arg[:at], arg[at:]
			}
			words[i] = `"` + name + `"` + port
		}
	}
	return strings.Join(words, " ")
}
