// Package progress shows on a terminal how far some work has come.
package progress

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Work that is over within the delay shows no bar. After it, the bar is drawn at intervals.
const (
	delay    = 500 * time.Millisecond
	interval = 100 * time.Millisecond
)

// Bar shows how many of some things are done, and the time left. A nil bar does nothing.
// It may be used by several goroutines.
type Bar struct {
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
	next  time.Time
}

// New returns a bar on standard error, or nil if that is no terminal.
func New() *Bar {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &Bar{next: time.Now().Add(delay)}
}

// Show draws the bar if that is due. The total must be the same each time. An empty description leaves the last one.
func (p *Bar) Show(done, total int, description string) {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now := time.Now()
	if now.Before(p.next) || done >= total {
		return
	}
	if p.next = now.Add(interval); p.bar == nil {
		p.bar = newBar(total)
	}
	if description != "" {
		p.bar.Describe(description)
	}
	_ = p.bar.Set(done) // A terminal that takes no progress does not spoil the result.
}

func newBar(total int) *progressbar.ProgressBar {
	options := []progressbar.Option{progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetSpinnerChangeInterval(0)}
	if total == 1 {
		return progressbar.NewOptions(-1, options...) // How long one thing will take is not known.
	}
	return progressbar.NewOptions(total, append(options, progressbar.OptionShowCount(), progressbar.OptionSetWidth(10))...)
}

// Clear takes the bar off the screen.
func (p *Bar) Clear() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear() // As in Show.
	}
}
