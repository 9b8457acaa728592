package served

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/heap"
	"github.com/ibfab/ibfab/cmd/internal/output"
	"github.com/ibfab/ibfab/cmd/internal/report"
)

// ServeOptions say how a fabric is served.
type ServeOptions struct {
	Socket Socket
	// NoConsole leaves standard input unread.
	NoConsole bool
	// ConsoleFile is where the console prints, if not on standard output.
	ConsoleFile string
}

// Serve keeps the fabric up until the command Quit or a signal.
func (f *Fabric) Serve(ctx context.Context, options ServeOptions) (err error) {
	ctx, stop := cli.Interruptible(ctx)
	defer stop()
	console := console{output: os.Stdout}
	if options.ConsoleFile != "" {
		var file *output.Log
		if file, err = f.guard.CreateLog(output.Destination{Flag: "file", Path: options.ConsoleFile, Heading: prompt}); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		console.output = file
	}
	defer console.busy.Lock() // This waits until the answer to Quit has been printed.

	name := options.Socket.Name()
	return f.run(ctx, name, func(server *bridge.Server) error {
		if err := output.PrintText("Network simulator ready.\n"); err != nil {
			return err
		}
		if !options.NoConsole {
			client, err := bridge.Dial(ctx, name)
			if err != nil {
				return err
			}
			go console.run(client)
		}
		if err := server.Serve(ctx); !errors.Is(err, context.Canceled) || heap.Shortage(ctx) != nil {
			return err
		}
		return nil
	})
}

const prompt = "sim> "

// console takes commands from standard input. It is a client of the server, as "ibfab ctl" is, so a blocked input
// or output never holds the fabric up.
type console struct {
	output io.Writer
	busy   sync.Mutex
}

func (c *console) run(client *bridge.Client) {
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

func (c *console) read(source io.Reader, client *bridge.Client) {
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

func (c *console) prompt() { _, _ = io.WriteString(c.output, prompt) }

func (c *console) report(err error) {
	if err != nil {
		_, _ = fmt.Fprintln(os.Stderr, "ibfab:", report.PlainLines(err.Error()))
	}
}

// ConsoleLine joins arguments, and puts back the quotes that the shell has taken from a name with spaces.
func ConsoleLine(args []string) string {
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
