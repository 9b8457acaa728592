package clock

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/sim"
)

const (
	// defaultPatience leaves room for a loaded machine, and still ends a hung test soon.
	defaultPatience = 10 * time.Second
	// patienceVariable names the environment variable that replaces it.
	patienceVariable = "IBFAB_PATIENCE"

	// tick is how often the clock checks on a process that has the turn.
	tick = 50 * time.Millisecond
	// longestTick keeps the time for which ibfab itself was suspended from counting against a program.
	longestTick = time.Second
)

// Patience returns the wall time that the user allows.
func Patience() (time.Duration, error) {
	text := os.Getenv(patienceVariable)
	if text == "" {
		return defaultPatience, nil
	}
	patience, err := time.ParseDuration(strings.Replace(text, "min", "m", 1))
	if err != nil || patience <= 0 {
		return 0, fmt.Errorf("%s=%q is not a time above zero; write one such as 30s or 5min", patienceVariable, text)
	}
	return patience, nil
}

// awaitTurn serves until no process runs, and all that the last has left behind is dealt with.
// It returns false if the clock must halt.
func (c *Clock) awaitTurn() bool {
	for last := time.Now(); ; {
		p := c.runningProcess()
		if p == nil {
			if !c.poll(0) {
				return false
			}
			if c.runningProcess() == nil {
				return true
			}
			continue
		}
		if !c.poll(tick) {
			return false
		}
		now := time.Now()
		c.charge(p, min(now.Sub(last), longestTick))
		last = now
	}
}

// runningProcess returns a process that is running, if any is.
func (c *Clock) runningProcess() *process {
	if c.turn != nil {
		return c.turn
	}
	c.starting = slices.DeleteFunc(c.starting, func(p *process) bool { return p.ended || p.conn != nil })
	if len(c.starting) > 0 {
		return c.starting[0]
	}
	return nil
}

// charge counts wall time against the whole job, which may spin by starting one short program after another.
func (c *Clock) charge(p *process, wall time.Duration) {
	j := p.job
	if j.lastRun != c.Engine.Now() && !j.busy {
		j.spent = 0
	}
	j.lastRun = c.Engine.Now()
	if j.spent += wall; j.spent < c.Patience || p.ended || c.isSlowedByLoad(j.spent) {
		return
	}
	if p.waitsForUser() {
		j.spent = 0
		return
	}
	spins := "spins"
	if !hasTraps {
		spins = "spins on memory, which ibfab can follow only on x86-64"
	}
	j.stop(fmt.Errorf("%s was stopped after %v of wall time without waiting for simulated time: it %s, "+
		"or blocks on something outside the simulation; if it only needs longer, set %s",
		p.describe(), c.Patience, spins, patienceVariable))
}

// isSlowedByLoad reports whether a job is still within the default patience, given that it gets only a share of a processor
// on a machine that has more work than processors. A patience that the user has set is taken as it is.
func (c *Clock) isSlowedByLoad(spent time.Duration) bool {
	var system unix.Sysinfo_t
	if c.Patience != defaultPatience || unix.Sysinfo(&system) != nil {
		return false
	}
	load := time.Duration(system.Loads[0]>>unix.SI_LOAD_SHIFT) + 1
	return spent < c.Patience*load/time.Duration(runtime.NumCPU())
}

// waitsForUser reports whether the process is held up by a terminal, or by a slow reader of the job's output.
func (p *process) waitsForUser() bool {
	calls, _ := filepath.Glob(p.proc("task/*/syscall")) // The pattern is valid.
	return slices.ContainsFunc(calls, func(path string) bool {
		var call, fd int
		var status unix.Stat_t
		text, _ := os.ReadFile(path) // A thread whose call cannot be read counts as not waiting.
		if _, err := fmt.Sscanf(string(text), "%d %v", &call, &fd); err != nil {
			return false
		}
		link := p.proc("fd/" + strconv.Itoa(fd))
		name, _ := os.Readlink(link)
		terminal := strings.HasPrefix(name, "/dev/pts/") || strings.HasPrefix(name, "/dev/tty")
		given := strings.HasPrefix(name, "/dev/tty") || unix.Stat(link, &status) == nil && slices.Contains(p.job.outside[:], status.Ino)
		return call == unix.SYS_READ && terminal || (call == unix.SYS_WRITE || call == unix.SYS_WRITEV) && given
	})
}

// AwaitOutside is for when the engine has nothing left to do: only something from outside can let a process go on.
// It reports whether anything has come within a short while.
func (c *Clock) AwaitOutside() bool {
	if !c.poll(tick) {
		return false
	}
	if c.NoticeSignals(); len(c.processes) > 0 && c.Engine.Next() == sim.Never {
		c.run()
	}
	return c.Engine.Next() != sim.Never
}

// StopStalled kills every job, for the reason that none has gone on within the clock's patience.
func (c *Clock) StopStalled() {
	for len(c.processes) > 0 {
		p := c.processes[len(c.processes)-1]
		p.job.stop(fmt.Errorf("%s was stopped after %v of wall time: it waits without a time-out, "+
			"and nothing is left to happen in the simulation", p.describe(), c.Patience))
	}
}
