package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibfab/ibfab/bridge"
)

func init() {
	var (
		flags  servedFlags
		socket string
	)
	cmd := &cobra.Command{
		Use:   "exec [flags] [--] COMMAND...",
		Short: "Run a real program, such as OpenSM or ibnetdiscover, on a simulated node",
		Long: `Run a real program, such as OpenSM or ibnetdiscover, on a simulated node.

With --topology or --scenario the program gets a fabric of its own, which ends with it.
Otherwise it joins the one that "ibfab serve" keeps up.

Its node is IBFAB_NODE or SIM_HOST as each of its processes sees it, else --node, else the first CA.
Its output and its exit status are passed on.`,
		Example: `  ibfab exec --topology fabric.topo -- ibnetdiscover
  ibfab exec --topology fabric.topo --bring-up opensm --node ca.last -- saquery NR
  ibfab exec iblinkinfo`,
		Args: needs("a command to run", cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			program := bridge.Program{Node: flags.node, Command: args, Env: os.Environ()}
			if flags.topology == "" && flags.scenario == "" {
				return execOnServed(cmd, socket, program)
			}
			if socket != "" {
				return usageError(cmd, fmt.Errorf("--socket %s names a served fabric, so it goes with neither --topology nor --scenario", socket))
			}
			status, err := execOnPrivate(cmd, &flags, program)
			if err == nil && status != 0 {
				os.Exit(status)
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	flags.addTo(cmd)
	addSocketFlag(cmd, &socket)
	root.AddCommand(cmd)
}

func execOnServed(cmd *cobra.Command, socket string, program bridge.Program) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "node" && flag.Name != "socket" {
			err = fmt.Errorf(`--%s needs --topology or --scenario; for a served fabric give it to "ibfab serve"`, flag.Name)
		}
	})
	if err != nil {
		return usageError(cmd, err)
	}
	client, err := dialFabric(cmd.Context(), socket)
	if err != nil {
		return err
	}
	return client.Exec(program)
}

func execOnPrivate(cmd *cobra.Command, flags *servedFlags, program bridge.Program) (status int, err error) {
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	if terminal, err := os.Open("/dev/tty"); err == nil {
		program.Foreground = terminal.Close() == nil
	}
	// Until the program runs, a signal ends the bring-up. From then on it is the program's to heed or not.
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		ending = append(ending, syscall.SIGHUP)
	}
	starting, started := signal.NotifyContext(cmd.Context(), ending...)
	defer started()
	err = flags.withFabric(starting, cmd, "", func(server *bridge.Server) (err error) {
		signals := make(chan os.Signal, len(ending)+1)
		signal.Notify(signals, append(ending, syscall.SIGQUIT)...)
		program.Signals = signals
		status, err = server.Run(cmd.Context(), program)
		return err
	})
	return status, err
}
