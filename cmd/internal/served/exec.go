package served

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/exit"
)

// Exec keeps the fabric up for one program, which gets this process's standard streams and signals.
// If the program exits with a status other than 0, the error is an [exit.SilentError] with that status.
func (f *Fabric) Exec(ctx context.Context, program bridge.Program) error {
	f.guard.AddArguments(program.Command...)
	program.Stdin, program.Stdout, program.Stderr = os.Stdin, os.Stdout, os.Stderr
	if terminal, err := os.Open("/dev/tty"); err == nil {
		program.Foreground = terminal.Close() == nil
	}
	// Until the program runs, a signal ends the bring-up. From then on, the program decides what a signal does.
	ending := cli.EndingSignals()
	starting, stop := signal.NotifyContext(ctx, ending...)
	defer stop()
	var status int
	err := f.run(starting, "", func(server *bridge.Server) (err error) {
		signals := make(chan os.Signal, len(ending)+1)
		signal.Notify(signals, append(ending, syscall.SIGQUIT)...)
		program.Signals = signals
		status, err = server.Run(ctx, program)
		return err
	})
	if err == nil && status != 0 {
		return exit.SilentError(status)
	}
	return err
}
