package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// ErrHangup is the cause of a context that SIGHUP has ended: the terminal is gone.
var ErrHangup = errors.New("the terminal hung up")

// Interruptible returns a context that the first of the [EndingSignals] cancels. A second Ctrl-C or SIGTERM ends the
// program at once. A second SIGHUP does not, because a closing terminal and its shell each send one.
func Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if !signal.Ignored(syscall.SIGHUP) {
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		go func() {
			select {
			case <-hangups:
				cancel(ErrHangup)
			case <-ctx.Done():
			}
		}()
	}
	interrupted, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(interrupted, stop)
	return interrupted, func() { cancel(nil) }
}

// EndingSignals lists those that ask a process to end. Under nohup, SIGHUP is not among them.
func EndingSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}
