package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/ibfab/ibfab/cmd/internal/report"
	"github.com/ibfab/ibfab/internal/unit"
	"github.com/ibfab/ibfab/sim"
)

// A campaign that is over within progressDelay shows no progress.
const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// progress shows on a terminal how far a campaign is. Elsewhere it is nil, and does nothing.
type progress struct {
	mutex sync.Mutex
	bar   *progressbar.ProgressBar
	runs  int
	done  int
	next  time.Time
}

func newProgress(c *campaign) *progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) || c.writesToStdout() && term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	options := []progressbar.Option{progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetSpinnerChangeInterval(0)}
	length := -1 // How long one run will take is not known.
	if len(c.jobs) > 1 {
		length = len(c.jobs)
		options = append(options, progressbar.OptionShowCount(), progressbar.OptionSetWidth(10))
	}
	return &progress{bar: progressbar.NewOptions(length, options...), runs: len(c.jobs), next: time.Now().Add(progressDelay)}
}

// of returns the function by which a job's run tells how far it is.
func (p *progress) of(j job) func(sim.Duration) {
	if p == nil {
		return nil
	}
	name := report.Plain(j.point.Scenario().Name())
	return func(at sim.Duration) {
		p.update(func() {}, fmt.Sprintf("%.30s: %8s simulated", name, unit.Time.Round(int64(at))))
	}
}

func (p *progress) finished() {
	if p != nil {
		p.update(func() { p.done++ }, "")
	}
}

func (p *progress) update(change func(), description string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	change()
	if now := time.Now(); now.After(p.next) && p.done < p.runs {
		p.next = now.Add(progressInterval)
		if description != "" {
			p.bar.Describe(description)
		}
		_ = p.bar.Set(p.done) // A terminal that takes no progress does not spoil the result.
	}
}

func (p *progress) close() {
	if p != nil {
		_ = p.bar.Clear() // As in update.
	}
}
