package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Work that is over within progressDelay shows no progress.
const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// progress shows on a terminal how many of some things are done, and the time left. Elsewhere it is nil, and does nothing.
// It may be used by several goroutines.
type progress struct {
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
	next  time.Time
}

func newProgress() *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return &progress{next: time.Now().Add(progressDelay)}
}

// show draws the bar if that is due. The total must be the same each time. An empty description leaves the last one.
func (p *progress) show(done, total int, description string) {
	if p == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	now := time.Now()
	if now.Before(p.next) || done >= total {
		return
	}
	if p.next = now.Add(progressInterval); p.bar == nil {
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

// clear is for when no goroutine shows any more.
func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear() // As in show.
	}
}
