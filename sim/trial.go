package sim

import "time"

// trial finds out whether reading ahead pays. It halves the time of a run that overflows the processor's cache, and adds a fifth
// to one that fits. Which is the case depends on the traffic, the machine and what else runs there, so the worker
// now and then tries the other way for one lap, and keeps the faster. The wall clock decides nothing else.
type trial struct {
	plain   bool // The way that was last found faster is not to read ahead.
	testing bool // This lap goes the other way.
	// The next test comes after lapsLeft more laps. The pause doubles with each test that changes nothing.
	lapsLeft, pause int

	events   int // Of this lap.
	spent    time.Duration
	lastCost time.Duration // The time of the lap before, scaled to lapEvents.
}

const (
	lapEvents    = 8192 // They take about a millisecond.
	longestPause = 64
)

func (t *trial) readsAhead() bool { return t.plain == t.testing }

// note adds a window to the lap.
func (t *trial) note(events int, spent time.Duration) {
	t.events, t.spent = t.events+events, t.spent+spent
	if t.events < lapEvents {
		return
	}
	cost := t.spent * lapEvents / time.Duration(t.events)
	switch {
	case !t.testing:
		t.lapsLeft--
		t.testing = t.lapsLeft <= 0
	case cost < t.lastCost:
		t.plain, t.testing, t.pause, t.lapsLeft = !t.plain, false, 1, 1
	default:
		t.pause = min(max(1, 2*t.pause), longestPause)
		t.testing, t.lapsLeft = false, t.pause
	}
	t.events, t.spent, t.lastCost = 0, 0, cost
}
