package clock

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/sim"
)

// Job is a program and all that it starts.
type Job struct {
	clock *Clock
	root  *process
	err   error
	onEnd []func()
	// external says that something other than the simulator has started it, such as "ibfab exec" on a served fabric.
	external bool
	// outside has the inodes of the standard streams that it was given.
	outside [3]uint64
	// spent is the wall time that it has taken since it last let simulated time pass, and lastRun the simulated time of its last turn.
	spent   time.Duration
	lastRun sim.Time
	// busy says that its last wait was one that only burns time, such as a poll that does not wait.
	busy bool
}

// Adopt takes on a program that has just been started with the library preloaded. It first runs at the next stop.
func (c *Clock) Adopt(realPID int) *Job {
	j := c.newJob(realPID)
	p := c.add(realPID, j, nil)
	if err := checkProgram(p.proc("exe")); err != nil {
		j.stop(err)
	}
	c.runSoon()
	return j
}

func (c *Clock) newJob(realPID int) *Job {
	j := &Job{clock: c}
	for fd := range j.outside {
		var status unix.Stat_t
		if unix.Stat(fmt.Sprintf("/proc/%d/fd/%d", realPID, fd), &status) == nil && mayLeadInside(&status) {
			j.outside[fd] = status.Ino
		}
	}
	return j
}

// mayLeadInside reports whether a file is of a kind that simulated programs also make for each other. The others are
// left out because inodes are unique only within a file system: /dev/null has that of one of the first pseudo-terminals.
func mayLeadInside(status *unix.Stat_t) bool {
	const terminalMajor = 136 // Linux's UNIX98_PTY_SLAVE_MAJOR.
	kind := status.Mode & unix.S_IFMT
	return kind != unix.S_IFREG && (kind != unix.S_IFCHR || unix.Major(uint64(status.Rdev)) == terminalMajor) //nolint:unconvert // It has 32 bits on some processors.
}

// adoptUnclaimed takes on the programs that others have started for a served fabric.
func (c *Clock) adoptUnclaimed() {
	for {
		conn := c.findUnclaimed(func(*connection) bool { return true })
		if conn == nil {
			return
		}
		j := c.newJob(conn.peer)
		j.external = true
		if c.add(conn.peer, j, nil).ended {
			conn.close()
		}
	}
}

// HasExternalJobs reports whether a program that somebody else has started is alive, or is about to join.
func (c *Clock) HasExternalJobs() bool {
	return c.findUnclaimed(func(*connection) bool { return true }) != nil ||
		slices.ContainsFunc(c.processes, func(p *process) bool { return p.job.external && p == p.job.root })
}

// OnEnd has call called once the program has died, and what it left in its process group has been killed.
// That may be at once, but never from [Clock.Close].
func (j *Job) OnEnd(call func()) {
	if j.onEnd = append(j.onEnd, call); j.root.ended {
		call()
	}
}

// Err says why the clock has killed the job, if it has.
func (j *Job) Err() error { return j.err }

// Signal sends a signal to the program, unless it has ended.
func (j *Job) Signal(signal unix.Signal) { j.root.signal(signal) }

// stop kills the whole job.
func (j *Job) stop(reason error) {
	if j.err == nil {
		j.err = reason
	}
	if j.external || j.root.ended { // Nobody will ask for the reason.
		j.tell(reason)
	}
	j.clock.killIf(func(p *process) bool { return p.job == j })
}

// tell writes to the standard error of the job's oldest process.
func (j *Job) tell(reason error) {
	for _, p := range j.clock.processes {
		if p.job != j {
			continue
		}
		if stderr, err := os.OpenFile(p.proc("fd/2"), os.O_WRONLY|os.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY, 0); err == nil {
			_ = stderr.SetWriteDeadline(time.Now().Add(tick))
			_, _ = fmt.Fprintf(stderr, "ibfab: %v\n", reason) // There is nowhere to report a failure to print.
			_ = stderr.Close()
		}
		return
	}
}

// end follows the death of the job's first process. It kills the rest of that process group, and those whose group is gone.
func (j *Job) end() {
	j.clock.killIf(func(p *process) bool { return p.job == j && (p.group() == j.root.real || p.group() < 0) })
	for _, call := range j.onEnd {
		call()
	}
}

// WithFixedAddresses calls a function that starts programs, with address randomization turned off if the system allows
// that; some containers do not. Addresses order some programs' tables, and OpenSM's log shows them.
func WithFixedAddresses(start func() error) error {
	const ask, noRandomize = 0xffffffff, 0x0040000
	runtime.LockOSThread() // The setting is the thread's.
	defer runtime.UnlockOSThread()
	if before, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, ask, 0, 0); errno == 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, before|noRandomize, 0, 0)
		defer func() { _, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, before, 0, 0) }()
	}
	return start()
}
