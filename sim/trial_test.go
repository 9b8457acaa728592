package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// runLaps gives a trial laps that take one time with reading ahead and another without, and returns how many read ahead.
func runLaps(t *trial, laps int, reading, plain time.Duration) (read int) {
	for range laps {
		spent := plain
		if t.readsAhead() {
			spent, read = reading, read+1
		}
		t.note(lapEvents/2, spent/2)
		t.note(lapEvents/2, spent/2)
	}
	return read
}

func TestATrialKeepsToTheFasterWayAndFollowsAChange(t *testing.T) {
	const laps, short, long = 1000, time.Millisecond, 2 * time.Millisecond
	// The pauses double from 1 to 64, and every test after them takes one lap in 65.
	const mostTests = 8 + laps/(longestPause+1)
	var trial trial
	assert.GreaterOrEqual(t, runLaps(&trial, laps, short, long), laps-mostTests)
	assert.LessOrEqual(t, runLaps(&trial, laps, long, short), longestPause+mostTests)
	assert.GreaterOrEqual(t, runLaps(&trial, laps, short, long), laps-longestPause-mostTests)
}
