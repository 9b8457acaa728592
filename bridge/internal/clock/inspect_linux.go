package clock

import (
	"fmt"

	"github.com/ibfab/ibfab/bridge/internal/executable"
)

// inspect answers a process that is about to run a program.
func (p *process) inspect(path string) {
	switch own, err := inspect(path); {
	case err != nil:
		p.job.stop(err)
	case own:
		p.line.send(reply{value: 1})
	default:
		p.line.send(reply{})
	}
}

// inspect refuses a program that would escape simulated time. Own says that it is the simulator itself, which may:
// its commands take no simulated time.
func inspect(path string) (own bool, err error) {
	program := executable.Inspect(path)
	if program.Obstacle == "" && program.InGo {
		program.Obstacle = "a Go program, which reads the clock and waits without the C library; run it on the real clock"
	}
	if program.Obstacle != "" {
		return false, fmt.Errorf("%s cannot run on simulated time: it is %s", program.Path, program.Obstacle)
	}
	return program.Simulator, nil
}
