package clock

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/sim"
)

// timer is an alarm or a POSIX timer.
type timer struct {
	armed    bool
	signal   unix.Signal
	due      sim.Time
	interval sim.Duration
}

// setTimer returns the timer's former state.
func (p *process) setTimer(r request) reply {
	for len(p.timers) <= r.id {
		p.timers = append(p.timers, timer{})
	}
	var was reply
	t, now := &p.timers[r.id], p.clock.Engine.Now()
	if t.armed {
		was = reply{value: int64(toNanos(t.due.Sub(now))), interval: toNanos(t.interval)}
	}
	if r.time != keepTimer {
		*t = timer{r.time > 0, unix.Signal(r.signal), now.Add(r.time.duration()), r.interval.duration()}
	}
	return was
}

func (c *Clock) fireTimers() {
	for _, p := range slices.Clone(c.processes) {
		for i := range p.timers {
			if t := &p.timers[i]; t.armed && t.due <= c.Engine.Now() {
				t.armed, t.due = t.interval > 0, t.due.Add(t.interval)
				p.signal(t.signal)
			}
		}
	}
}
