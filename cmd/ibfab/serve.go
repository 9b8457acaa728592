package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/report"
)

// serveFlags are those that exec does not share.
type serveFlags struct {
	servedFlags
	socket      string
	noConsole   bool
	consoleFile string
}

func init() {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve [flags] [TOPOLOGY]",
		Short: "Keep a fabric up for real programs",
		Long: `Keep a fabric up for the programs that "ibfab exec" starts, until Quit or Ctrl-C.

It takes commands from standard input, which may be a pipe or a FIFO, and from "ibfab ctl", whose help lists them.
ibsim's flags -s -v -d -p -I -N -S -P -L and -M are accepted, and change nothing.`,
		Example: `  ibfab serve --topology fabric.topo --bring-up opensm
  ibfab serve -s -n --bring-up none ibsim.net`,
		Args: needs("at most one topology", cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && flags.topology != "":
				return usageError(cmd, errors.New("serve needs at most one topology"))
			case len(args) > 0:
				flags.topology = args[0]
			case flags.topology == "" && flags.scenario == "":
				return usageError(cmd, errors.New("serve needs --topology or --scenario"))
			}
			return flags.serve(cmd)
		},
	}
	flags.addTo(cmd)
	addSocketFlag(cmd, &flags.socket)
	cmd.Flags().BoolVarP(&flags.noConsole, "no-console", "n", false, "read no commands from standard input")
	cmd.Flags().StringVarP(&flags.consoleFile, "file", "f", "", "write the console's output to this `FILE`")
	addIbsimFlags(cmd)
	root.AddCommand(cmd)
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

func (f *serveFlags) serve(cmd *cobra.Command) (err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	console := servedConsole{output: cmd.OutOrStdout(), errors: cmd.ErrOrStderr()}
	if f.consoleFile != "" {
		var file *logFile
		if file, err = createLogFile(f.consoleFile); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		console.output = file
	}
	defer console.busy.Lock() // The answer to Quit is printed before the end.

	name := socketName(f.socket)
	return f.withFabric(ctx, cmd, name, func(server *bridge.Server) error {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), "Network simulator ready."); err != nil {
			return err
		}
		if !f.noConsole {
			client, err := bridge.Dial(ctx, name)
			if err != nil {
				return err
			}
			go console.run(client)
		}
		if err := server.Serve(ctx); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
}

// servedConsole is a client like ctl, so a blocked input or output never holds the fabric up.
type servedConsole struct {
	output, errors io.Writer
	busy           sync.Mutex
}

func (c *servedConsole) run(client *bridge.Client) {
	defer func() { _ = client.Close() }()
	var source io.Reader = os.Stdin
	if !term.IsTerminal(int(os.Stdin.Fd())) { // A saved file may start with a byte order mark, and be UTF-16.
		source = transform.NewReader(source, unicode.BOMOverride(transform.Nop))
	}
	c.read(source, client)
	// A FIFO is at its end whenever it has no writer. Holding it open for writing as well keeps it for the next.
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		if fifo, err := os.OpenFile("/proc/self/fd/0", os.O_RDWR, 0); err == nil {
			c.read(fifo, client)
		}
	}
}

func (c *servedConsole) read(source io.Reader, client *bridge.Client) {
	lines := bufio.NewScanner(source)
	for c.prompt(); lines.Scan(); c.prompt() {
		c.busy.Lock()
		c.report(client.Command(lines.Text(), c.output))
		c.busy.Unlock()
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		c.report(errors.New(`a line of the console is too long to be a command; give further ones by "ibfab ctl"`))
	}
}

func (c *servedConsole) prompt() { _, _ = io.WriteString(c.output, "sim> ") }

func (c *servedConsole) report(err error) {
	if err != nil {
		_, _ = fmt.Fprintln(c.errors, "ibfab:", report.PlainLines(err.Error()))
	}
}
