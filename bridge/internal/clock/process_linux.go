package clock

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/executable"
	"github.com/ibfab/ibfab/bridge/internal/socket"
	"github.com/ibfab/ibfab/sim"
)

// pid is the id that programs see a process by.
type pid int

// firstPID lies above the most that Linux allows, 4,194,304.
const firstPID pid = 5_000_001

// process is one that lives on simulated time. It has the turn, or else waits in a request for its reply.
type process struct {
	clock  *Clock
	job    *Job
	parent *process
	pid    pid
	real   int
	pidfd  int
	node   int
	conn   *connection
	images int
	ended  bool

	// It can go on at deadline, or once it is signalled or its connection's watchlist is ready.
	deadline  sim.Time
	signalled bool
	answer    reply
	watch     memoryWatch

	// stopped is the effect of SIGSTOP, which the kernel is never told of.
	stopped bool
	// sent has a bit for each signal that came from within the simulation.
	sent   uint64
	timers []timer
}

// add takes on a process that exists. It is yet to have its first turn.
func (c *Clock) add(realPID int, job *Job, parent *process) *process {
	p := &process{clock: c, job: job, parent: parent, real: realPID, node: -1, deadline: sim.Never}
	p.pid = firstPID + pid(len(c.real))
	c.real, c.simulated[realPID] = append(c.real, realPID), p.pid
	c.processes = append(c.processes, p)
	if job.root == nil {
		job.root = p
	}
	if parent != nil {
		p.node = parent.node
	}

	var err error
	if p.pidfd, err = unix.PidfdOpen(realPID, 0); err == nil {
		err = c.Loop.Watch(p.pidfd, p.end)
	}
	if err != nil {
		if !errors.Is(err, unix.ESRCH) {
			c.fail(err)
			_ = unix.Kill(realPID, unix.SIGKILL) // It has not been reaped, so the id is still its own.
		}
		p.end()
	} else if conn := c.findUnclaimed(func(conn *connection) bool { return conn.peer == realPID }); conn != nil {
		p.attach(conn)
	} else {
		c.starting = append(c.starting, p)
	}
	return p
}

// attach answers a hello. That ends the process's turn, if it had it.
func (p *process) attach(conn *connection) {
	c := p.clock
	c.removeUnclaimed(conn)
	if p.conn != nil {
		p.conn.close()
	}
	p.conn, conn.process = conn, p
	p.images++
	if conn.hello.newImage { // Only the alarm outlasts exec.
		p.timers = p.timers[:min(len(p.timers), 1)]
	}
	id := &identity{pid: p.pid, outside: p.job.outside}
	p.node, id.host = c.Locate(conn.hello.selector)
	id.seed = sim.NewRand(c.Seed, "process", strconv.Itoa(int(p.pid)), strconv.Itoa(p.images)).Uint64()
	answer := reply{identity: id}
	if conn.hello.newImage && executable.IsSimulator(p.proc("exe")) {
		answer.value = 1 // The library then starts it again, outside simulated time.
	}
	p.yield(answer)
}

// yield ends the turn of a process that can go on at once, with the given reply.
func (p *process) yield(answer reply) {
	p.answer = answer
	p.wait(p.clock.Engine.Now())
}

func (p *process) wait(deadline sim.Time) {
	p.deadline = deadline
	if p.clock.turn == p {
		p.clock.turn = nil
	}
}

// proc returns the path of one of the process's files in /proc.
func (p *process) proc(file string) string { return fmt.Sprintf("/proc/%d/%s", p.real, file) }

func (p *process) mayRun() bool { return !p.stopped && p.preloaded() }

// preloaded reports whether the process's present image has the library.
func (p *process) preloaded() bool { return p.conn != nil && p.conn.fd >= 0 }

// end is called once the process has died, and so has closed all that it had open.
func (p *process) end() {
	c := p.clock
	if p.ended {
		return
	}
	p.ended = true
	if p.conn != nil {
		p.conn.close()
	}
	if p.pidfd >= 0 {
		c.Loop.Unwatch(p.pidfd)
		socket.Close(p.pidfd)
	}
	c.processes = slices.DeleteFunc(c.processes, func(other *process) bool { return other == p })
	if c.turn == p {
		c.turn = nil
	}
	if parent := p.parent; parent != nil && !parent.ended {
		parent.signalled = true
	}
	p.parent = nil
	if p == p.job.root {
		p.job.end()
	}
	c.runSoon()
}

// realID and simulatedID leave the ids of other processes as they are.
func (c *Clock) realID(id int) int {
	if i := id - int(firstPID); i >= 0 && i < len(c.real) {
		return c.real[i]
	}
	return id
}

func (c *Clock) simulatedID(realPID int) int {
	if id, ok := c.simulated[realPID]; ok {
		return int(id)
	}
	return realPID
}

func (c *Clock) findReal(realPID int) *process {
	if i := slices.IndexFunc(c.processes, func(p *process) bool { return p.real == realPID }); i >= 0 {
		return c.processes[i]
	}
	return nil
}
