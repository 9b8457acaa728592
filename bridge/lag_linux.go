package bridge

import (
	"fmt"
	"time"

	"github.com/ibfab/ibfab/sim"
)

const (
	// noticeableLag is how much time the fabric must lose in one stretch before the user is told. A burst of traffic loses less.
	noticeableLag = 500 * time.Millisecond
	// lagPause is how long the fabric must keep up for the time that it lost before to be forgotten.
	lagPause = time.Second
)

// lag measures a stretch during which simulated time has not kept up with the wall clock.
type lag struct {
	// These are the two times at the start of the stretch.
	wall      time.Time
	simulated sim.Time
	// latest is when the fabric last lost time.
	latest time.Time
}

// add notes that the fabric has just lost time. Once the loss is noticeable it returns a warning.
func (l *lag) add(wall time.Time, simulated sim.Time) error {
	if wall.Sub(l.latest) > lagPause {
		l.wall, l.simulated = wall, simulated
	}
	l.latest = wall
	took, passed := wall.Sub(l.wall), max(time.Duration(simulated.Sub(l.simulated)/sim.Nanosecond), 1)
	if took-passed < noticeableLag {
		return nil
	}
	return fmt.Errorf("the fabric has fallen behind the wall clock, and runs %.1f times slower than real time; "+
		"programs may time out, so lighten the traffic or use --clock virtual", float64(took)/float64(passed))
}
