package clock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
	"github.com/ibfab/ibfab/sim"
)

// Variable names the environment variable that gives programs the path of the clock's socket.
const Variable = "IBFAB_CLOCK"

// Loop is the simulator's wait for descriptors. While a program has the turn the clock polls it,
// so that the program's devices are served.
type Loop interface {
	// Watch has handle called from Poll whenever fd can be read.
	Watch(fd int, handle func()) error
	Unwatch(fd int)
	// Poll handles all that is ready, after waiting at most timeout for anything to be.
	Poll(timeout time.Duration) error
}

// Config is what a [Clock] is made of.
type Config struct {
	Engine *sim.Engine
	Loop   Loop
	// Folder holds the socket. Only its owner may be able to enter it.
	Folder string
	Seed   sim.Seed
	// Patience is how much wall time a job may take without waiting for simulated time.
	Patience time.Duration
	// Locate finds the node that a process's environment selects, and its host name. Without one the node is negative.
	Locate func(selector string) (node int, hostname string)
	// AfterTurn, unless nil, is called when a turn may have ended, before the engine or another process runs.
	AfterTurn func()
	// Halted is called when the clock halts the engine: because its context has ended, or for a failure of its own.
	Halted func(cause error)
}

// Clock gives processes their turns. Like its engine it is not safe for concurrent use.
type Clock struct {
	Config
	ctx  context.Context
	err  error
	rand *sim.Rand

	listener int
	// unclaimed are connections that belong to no process yet, in order of arrival.
	unclaimed []*connection
	// processes are those alive, in order of birth.
	processes []*process
	simulated map[int]pid
	real      []int // By simulated id, from firstPID.
	turn      *process
	// starting are new processes. Each must say hello, or end, before any other has a turn.
	starting []*process

	// stops are the times at which the engine will call the clock, latest first.
	stops   []sim.Time
	waking  bool
	running bool

	in, control, out []byte
	polled           []unix.PollFd
	ready            []*process
}

// New starts a clock, which must be closed.
func New(config Config) (*Clock, error) {
	c := &Clock{
		Config: config, ctx: context.Background(), rand: sim.NewRand(config.Seed, "programs"), simulated: map[int]pid{},
		in: make([]byte, requestSize+longestTail), control: make([]byte, unix.CmsgSpace(4*helloFDs)),
	}
	if err := c.writeCPUInfo(); err != nil {
		return nil, err
	}
	if err := c.listen(); err != nil {
		return nil, err
	}
	return c, nil
}

// SetContext has the clock halt the engine once ctx ends, even in the middle of a turn.
func (c *Clock) SetContext(ctx context.Context) { c.ctx = ctx }

// Close kills every process.
func (c *Clock) Close() {
	for _, p := range c.processes {
		p.job.onEnd = nil
	}
	c.killIf(func(*process) bool { return true })
	for _, conn := range slices.Clone(c.unclaimed) {
		conn.close()
	}
	c.Loop.Unwatch(c.listener)
	socket.Close(c.listener)
}

// wakeSpread is how many different delays, a microsecond apart, it can take to wake a program.
// If the delay were always the shortest, OpenSM would finish with each MAD before the next came, and its
// threads would never race.
const wakeSpread = 10

// Wake says that a node has made a device readable. Programs see it after a delay that is drawn from the seed.
func (c *Clock) Wake(node *sim.Node) {
	if !c.waking {
		c.waking = true
		node.RequestStop(sim.StopNotice+sim.Duration(c.rand.Below(wakeSpread))*sim.Microsecond, func() {
			c.waking = false
			c.run()
		})
	}
}

// runAt makes sure that the engine calls the clock no later than a time. An earlier stop is enough, since each run
// ends by asking for the next.
func (c *Clock) runAt(at sim.Time) {
	if at == sim.Never || len(c.stops) > 0 && c.stops[len(c.stops)-1] <= at {
		return
	}
	c.stops = append(c.stops, at)
	c.Engine.At(at, func() {
		c.stops = c.stops[:len(c.stops)-1]
		c.run()
	})
}

func (c *Clock) runSoon() {
	if !c.running {
		c.runAt(c.Engine.Now())
	}
}

// run gives out turns until every process waits for something that only time can bring.
func (c *Clock) run() {
	if c.running {
		return
	}
	c.running = true
	defer func() { c.running = false }()
	c.fireTimers()
	for last := (*process)(nil); c.awaitTurn(); {
		if last != nil {
			c.watchSharedMemory(last)
		}
		if c.AfterTurn != nil {
			c.AfterTurn()
		}
		c.adoptUnclaimed()
		next := c.choose()
		if next == nil {
			c.runAt(c.nextDeadline())
			return
		}
		c.grant(next)
		last = next
	}
	c.runAt(c.Engine.Now())
	c.Engine.Halt()
	c.Halted(cmp.Or(c.err, c.ctx.Err()))
}

func (c *Clock) poll(timeout time.Duration) bool {
	if c.err == nil {
		c.err = c.Loop.Poll(timeout)
	}
	return c.err == nil && c.ctx.Err() == nil
}

// choose draws one of the processes that can go on.
func (c *Clock) choose() *process {
	c.polled, c.ready = c.polled[:0], c.ready[:0]
	for _, p := range c.processes {
		watchlist := -1 // Poll ignores a negative descriptor.
		if p.mayRun() {
			watchlist = p.conn.watchlist
		}
		c.polled = append(c.polled, unix.PollFd{Fd: int32(watchlist), Events: unix.POLLIN})
	}
	for len(c.polled) > 0 {
		if _, err := unix.Poll(c.polled, 0); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	for i, p := range c.processes {
		if p.mayRun() && (c.polled[i].Revents != 0 || p.signalled || p.deadline <= c.Engine.Now()) {
			c.ready = append(c.ready, p)
		}
	}
	if len(c.ready) == 0 {
		return nil
	}
	return c.ready[c.rand.Below(uint64(len(c.ready)))]
}

func (c *Clock) grant(p *process) {
	c.turn = p
	p.deadline = sim.Never
	p.watch.clear()
	answer := p.answer
	answer.signalled, p.signalled, p.answer = p.signalled, false, reply{}
	p.conn.send(answer)
}

func (c *Clock) nextDeadline() sim.Time {
	next := sim.Never
	for _, p := range c.processes {
		if p.mayRun() {
			next = min(next, p.deadline)
		}
		for _, t := range p.timers {
			if t.armed {
				next = min(next, t.due)
			}
		}
	}
	return next
}
