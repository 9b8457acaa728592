package drill

import (
	"bufio"
	"io"
	"math"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// node is one run of a drill: a MAD layer, the application above it and the adapter below.
type node struct {
	engine *sim.Engine
	sim    *sim.Node
	out    *bufio.Writer

	position input.Position // Of the line that is running or is next.
	events   int
	sent     int64 // Bytes beyond the first MAD of each message.
	mistake  error

	config   mad.Config
	layer    *mad.Layer // Nil until the first input other than config.
	defaults values
	agents   registry[agent]
	files    registry[file]
	sends    registry[send]
	sendIDs  map[*mad.Send]string
	buffer   []byte // For reads.

	inFlight []wire.QPN // Oldest first.
	holding  bool
	settling sim.Action
}

func newNode(w io.Writer) *node {
	n := &node{engine: sim.NewEngine(1, sim.Millisecond), out: bufio.NewWriter(w), sendIDs: map[*mad.Send]string{}}
	n.sim = n.engine.Node(0)
	n.settling = n.engine.NewAction(0, func(sim.Event) { n.settle() })
	return n
}

// play runs each line from a timer, so that it takes its place among the layer's own.
func (n *node) play(lines []line) {
	end := lines[len(lines)-1].at
	var timer *sim.Timer
	yielded := false
	timer = n.sim.NewTimer(func() {
		if yielded = !yielded; yielded { // Timers that were started later, but are due now, go first.
			timer.Start(0)
			return
		}
		n.runLine(&lines[0])
		if lines = lines[1:]; len(lines) > 0 && n.mistake == nil {
			n.position = lines[0].position
			timer.StartAt(lines[0].at)
		}
	})
	n.position = lines[0].position
	timer.StartAt(lines[0].at)

	const slice = 1024
	for done := false; !done && n.mistake == nil; {
		done = n.engine.Advance(end.Add(sim.Picosecond), slice)
	}
}

func (n *node) runLine(l *line) {
	n.printf("%s", l.text)
	if l.verb == nil {
		return
	}
	if n.layer == nil && !l.verb.configures {
		n.layer = mad.New(n.sim, (*adapter)(n), mad.Place{}, n.config)
	}
	vs := l.values
	if l.verb.takesDefaults {
		vs = n.defaults.with(vs)
	}
	if err := l.verb.run(n, vs); err != nil && n.mistake == nil {
		n.mistake = l.position.Locate(err)
	}
	n.settle()
}

// count notes one more MAD, and reports whether the drill may go on.
func (n *node) count() bool {
	if n.events++; n.events > maxEvents && n.mistake == nil {
		n.mistake = n.position.Errorf("the drill has passed %d MADs by this line", maxEvents).
			Remedy("shorten its ranges, messages or retries")
	}
	return n.mistake == nil
}

// settle processes completions, and those that they cause, unless they are held.
func (n *node) settle() {
	if !n.holding {
		n.complete(math.MaxUint64, mad.Completion{})
	}
}

// complete processes so many completions, or as many as there are.
func (n *node) complete(count uint64, c mad.Completion) {
	for ; count > 0 && len(n.inFlight) > 0 && n.mistake == nil; count-- {
		qp := n.inFlight[0]
		n.inFlight = n.inFlight[1:]
		n.layer.Complete(qp, c)
	}
}

// adapter is the node as its MAD layer sees it.
type adapter node

func (a *adapter) Post(qp wire.QPN, to mad.Address, m *wire.MAD) error {
	n := (*node)(a)
	n.count()
	n.report("tx qp=%d%s", qp, n.formatMessage(to, m[:]))
	if len(n.inFlight) == 0 {
		// A timer may be the cause, and events run before the next timer does.
		n.sim.Schedule(n.sim.Now(), n.settling, 0, 0)
	}
	n.inFlight = append(n.inFlight, qp)
	return nil
}

func (*adapter) Process(mad.Address, *wire.MAD, *wire.MAD) mad.Verdict { return mad.Declined }
