package clock

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// kill is kill(2) for the process. A group holds only simulated processes, so none can signal ibfab by "kill 0".
func (p *process) kill(id int, signal unix.Signal) unix.Errno {
	chosen := slices.DeleteFunc(slices.Clone(p.clock.processes), func(other *process) bool { return !p.means(id, other) })
	for _, other := range chosen {
		other.signal(signal)
	}
	var errno unix.Errno
	switch {
	case len(chosen) > 0:
	case id > 0 && id < int(firstPID): // A process outside the simulation.
		errors.As(unix.Kill(id, signal), &errno)
	default:
		errno = unix.ESRCH
	}
	return errno
}

// means reports whether an id that the process gives to kill(2) stands for another process.
func (p *process) means(id int, other *process) bool {
	switch {
	case id > 0: // The real id of a process that has ended may now be another's, so a simulated id is not translated.
		return id == int(other.pid) || id == other.real
	case id == 0:
		return other.group() == p.group()
	case id == -1:
		return other != p
	}
	return other.group() == p.clock.realID(-id)
}

func (p *process) group() int {
	group, _ := unix.Getpgid(p.real) // -1 once it has been reaped.
	return group
}

// signal leaves a signal pending for the process's next turn. SIGKILL acts at once.
func (p *process) signal(signal unix.Signal) {
	switch {
	case p.ended || signal == 0:
		return
	case signal == unix.SIGSTOP:
		p.stopped = true
		return
	case signal == unix.SIGCONT:
		p.stopped = false
	}
	_ = unix.PidfdSendSignal(p.pidfd, signal, nil, 0) // If it has just died, its end will be seen.
	p.signalled, p.sent = true, p.sent|bitOf(signal)
	if signal == unix.SIGKILL {
		p.awaitDeath()
	}
	p.clock.runSoon()
}

func bitOf(signal unix.Signal) uint64 { return 1 << (uint(signal-1) % 64) }

// awaitDeath gives up after a while: a process that sleeps on a dead file server cannot be killed.
func (p *process) awaitDeath() {
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(p.pidfd), Events: unix.POLLIN}}, int(defaultPatience.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			p.end()
			return
		}
	}
}

// killIf kills the youngest first, so that none has a parent die under it.
func (c *Clock) killIf(chosen func(*process) bool) {
	for _, p := range slices.Backward(slices.Clone(c.processes)) {
		if !p.ended && chosen(p) {
			p.signal(unix.SIGKILL)
		}
	}
}

// KillNode kills the processes of a node, and gives the reason to the jobs that began there.
func (c *Clock) KillNode(node int, reason error) {
	for _, p := range c.processes {
		if p.node == node && p == p.job.root {
			p.job.err = reason
		}
	}
	c.killIf(func(p *process) bool { return p.node == node })
}

// NoticeSignals lets processes take the signals that the user has sent them, which come at no repeatable time.
func (c *Clock) NoticeSignals() {
	usual := bitOf(unix.SIGHUP) | bitOf(unix.SIGINT) | bitOf(unix.SIGQUIT) | bitOf(unix.SIGTERM) | bitOf(unix.SIGUSR1) | bitOf(unix.SIGUSR2)
	for _, p := range c.processes {
		status, _ := os.ReadFile(p.proc("status")) // A process that is gone has none pending.
		_, rest, _ := strings.Cut(string(status), "\nShdPnd:\t")
		digits, _, _ := strings.Cut(rest, "\n")
		if pending, err := strconv.ParseUint(digits, 16, 64); err == nil && pending&usual&^p.sent != 0 {
			p.signalled = true
			c.runSoon()
		}
	}
}
