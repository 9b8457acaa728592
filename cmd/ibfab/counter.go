package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// counter shows on a terminal how many of some things are done, and the time left. Elsewhere it does nothing.
type counter struct {
	things  string
	started time.Time
	bar     *progressbar.ProgressBar
}

func newCounter(things string) *counter { return &counter{things: things, started: time.Now()} }

func (c *counter) show(done, of int) {
	if time.Since(c.started) < progressDelay || !term.IsTerminal(int(os.Stderr.Fd())) {
		return
	}
	if c.bar == nil {
		c.bar = progressbar.NewOptions(of, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(c.things),
			progressbar.OptionShowCount(), progressbar.OptionSetWidth(10), progressbar.OptionThrottle(progressInterval))
	}
	if done < of {
		_ = c.bar.Set(done) // A terminal that takes no progress does not spoil the result.
	}
}

func (c *counter) clear() {
	if c.bar != nil {
		_ = c.bar.Clear() // As in show.
	}
}
