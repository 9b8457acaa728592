package steps

import (
	"fmt"
	"math"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim"
)

// Pacing holds the keys that say how often and how hard a step asks by MAD.
// Its kind of step must have the metrics [Timeouts] and [Latency].
type Pacing struct {
	count, outstanding int
	every, timeout     sim.Duration
	retries            int
}

var madRetries = spec.Number(0, math.MaxInt32)

// Keys returns count, every, outstanding, timeout and retries.
func (p *Pacing) Keys() spec.Keys {
	positive := spec.Number(1, math.MaxInt32)
	return spec.Keys{
		spec.NewKey("count", &p.count, positive, "How many times each source asks each question.").Default("1"),
		spec.NewKey("every", &p.every, spec.Duration, "The least time from one of a source's requests to its next.").Default("0s"),
		spec.NewKey("outstanding", &p.outstanding, positive, "The most requests that a source has unanswered at once.").Default("1"),
		spec.NewKey("timeout", &p.timeout, spec.Duration, "How long each try waits for the response; `0s` expects none.").Default("1s"),
		spec.NewKey("retries", &p.retries, madRetries, "How often a request is sent again.").Default("3"),
	}
}

// NeedMemory notes what a step will hold whose sources each have so many questions.
func (p *Pacing) NeedMemory(s *Setup, step *spec.Value, questions int) {
	const perRequest = 700
	if p.every == 0 {
		s.NeedMemory(step, min(int64(p.outstanding), int64(p.count)*int64(questions))*perRequest)
	}
}

// staggered returns the time-out of the step's next source, which is a little longer for each further group of sources.
//
// The timers of real hosts do not expire in the same microsecond. If ours did, every round of retries would overrun the
// server's receive queue as the first requests have, and thousands of sources would spend their retries on an idle server.
// A group fits into half of Linux's queue, and a host has taken it from there before the next arrives.
func (t *Task) staggered(timeout sim.Duration) sim.Duration {
	const sourcesInGroup, betweenGroups = 256, 500 * sim.Microsecond
	group := t.askers / sourcesInGroup
	if t.askers++; timeout == 0 { // No answer is expected.
		return 0
	}
	return timeout + sim.Duration(group)*betweenGroups
}

// Questions is what one source asks. Its functions run on that node.
type Questions struct {
	Class wire.Class
	// Count is how many different questions there are. The source goes through them in turn.
	Count int
	// Route has the exit ports of the directed route that they take, if their class is that.
	Route []wire.PortNum
	// Ask sends a question with the given TID and options, to which it adds the address.
	Ask func(a *mad.Agent, question int, tid wire.TID, o mad.SendOptions) (*mad.Send, error)
	// Answered is given each whole response.
	Answered func(*Part, mad.Received)
}

// Ask has a source put its questions, as a part that the step waits for. A request that fails does not stop the rest,
// and the first to fail gives the part its status.
func (p *Pacing) Ask(t *Task, from topo.Endpoint, q Questions) {
	a := &asker{Pacing: *p, Questions: q, part: t.Await(from.Node), open: map[wire.TID]*openRequest{}}
	a.source, a.timeout = t.Setup.Topology.Node(from.Node), t.staggered(p.timeout)
	if a.exchanges = newExchanges(a.part, from); q.Class == wire.ClassSubnDirected {
		a.exchanges.direct(q.Route)
	}
	a.total, a.due = int64(p.count)*int64(q.Count), t.Now()
	a.timer = a.part.Node().NewTimer(a.pump)

	r := mad.Registration{QP: q.Class.QP(), Receive: a.receive}
	if q.Class.HasRMPP() && speaksRMPP(t.Setup, from) {
		r.RMPPVersion = wire.RMPPVersion
	}
	var err error
	if a.agent, err = t.Bed.MAD(from).Register(r); err != nil {
		a.part.Fail("%v cannot register an agent: %v", a.source, err)
		return
	}
	t.ClaimAgent(from, a.agent.ID())
	a.pump()
}

// asker is one source's progress through its questions.
type asker struct {
	Pacing
	Questions
	source    *topo.Node
	part      *Part
	agent     *mad.Agent
	exchanges *exchanges

	asked, total int64
	due          sim.Time // Of the next request.
	timer        *sim.Timer
	open         map[wire.TID]*openRequest
	worst        mad.Result // The first that was not OK.
}

type openRequest struct {
	since sim.Time
	exchange
	// partial is set if only the start of a segmented response came, since the source has no RMPP.
	partial bool
}

// pump sends what is due and has room, and ends the part after the last.
func (a *asker) pump() {
	now := a.part.Node().Now()
	for a.asked < a.total && len(a.open) < a.outstanding && !a.part.Ended() {
		if now < a.due {
			a.timer.StartAt(a.due)
			return
		}
		a.due = now.Add(a.every)
		a.askNext(now)
	}
	if len(a.open) == 0 {
		endWithResult(a.part, a.source, a.worst)
	}
}

func (a *asker) askNext(now sim.Time) {
	question := int(a.asked % int64(a.Count))
	a.asked++
	tid := a.agent.TID(uint32(a.asked))
	request := &openRequest{since: now}
	a.open[tid] = request
	send, err := a.Questions.Ask(a.agent, question, tid, mad.SendOptions{
		Timeout: a.timeout, Retries: a.retries,
		Expired: a.expired, Done: func(result mad.Result) { a.done(tid, result) },
	})
	if err != nil {
		a.part.Fail("%v cannot send: %v", a.source, err)
		return
	}
	request.exchange = a.exchanges.with(send.Destination())
	request.requests.Begin(now)
}

func (a *asker) expired() { a.part.Add(Timeouts, 1) }

func (a *asker) receive(r mad.Received) {
	request := a.open[r.MAD.TID()]
	if request == nil || r.Request == nil {
		return
	}
	if request.partial = isFragment(r); !request.partial {
		a.part.Sample(a.part.Node().Now().Sub(request.since))
		a.Answered(a.part, r)
		size := int64(wire.MADSize)
		if r.Message != nil {
			size = r.Message.Size()
		}
		request.responses.Begin(request.since)
		request.responses.Deliver(size, a.part.Node().Now())
	}
}

func (a *asker) done(tid wire.TID, result mad.Result) {
	if request := a.open[tid]; request.partial { // The layer is content, but the client waits in vain for the rest.
		request.partial = false
		a.part.Node().NewTimer(func() {
			a.expired()
			a.done(tid, mad.Result{Status: mad.TimedOut})
		}).Start(a.timeout)
		return
	}
	if result.Status == mad.OK {
		a.open[tid].requests.Deliver(wire.MADSize, a.part.Node().Now())
	}
	delete(a.open, tid)
	if a.worst.Status == mad.OK {
		a.worst = result
	}
	a.pump()
}

// isFragment reports whether an agent without RMPP has been given a piece of a longer message.
func isFragment(r mad.Received) bool {
	const alone = wire.RMPPFirst | wire.RMPPLast
	return r.Message == nil && r.MAD.IsRMPP() && r.MAD.RMPP().Flags&alone != alone
}

// endWithResult ends a part as one of its node's sends has.
func endWithResult(p *Part, source *topo.Node, result mad.Result) {
	switch result.Status {
	case mad.OK:
		p.End(OK)
	case mad.TimedOut:
		p.End(TimedOut)
	case mad.Aborted:
		p.end(Aborted, fmt.Sprintf("RMPP status %d: %s", result.Reason, result.Reason.Meaning()))
	default:
		p.Fail("a send of %v ended as %v", source, result.Status)
	}
}

// LIDOf returns the LID that a port has now. If it has none, it fails the step.
func LIDOf(t *Task, end topo.Endpoint) (wire.LID, bool) {
	lid := t.Bed.LID(end)
	if lid == 0 {
		t.Fail("%v has no LID, since no subnet manager has reached it", t.Setup.Topology.Node(end.Node))
	}
	return lid, lid != 0
}
