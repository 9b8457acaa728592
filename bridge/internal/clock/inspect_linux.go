package clock

import (
	"fmt"

	"github.com/ibfab/ibfab/bridge/internal/executable"
)

// checkProgram refuses a program that would escape simulated time. ibfab itself may, since its commands take none.
func checkProgram(path string) error {
	program := executable.Inspect(path)
	if program.Obstacle == "" && program.InGo {
		program.Obstacle = "a Go program, which reads the clock and waits without the C library; run it on the real clock"
	}
	if program.Obstacle != "" {
		return fmt.Errorf("%s cannot run on simulated time: it is %s", program.Path, program.Obstacle)
	}
	return nil
}
