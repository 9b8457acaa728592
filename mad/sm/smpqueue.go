package sm

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// longestTimeout is OpenSM's time-out for an SMP.
const longestTimeout = 200 * sim.Millisecond

// A directedRoute holds the exit ports on the way to a node.
type directedRoute []wire.PortNum

func (r directedRoute) then(exit wire.PortNum) directedRoute { return append(slices.Clip(r), exit) }

// An outcome is how an SMP ended.
type outcome uint8

const (
	unanswered outcome = iota
	refused
	succeeded
)

// An smp is a request, from when it is queued until it is answered or given up.
type smp struct {
	route     directedRoute
	method    wire.Method
	attribute wire.Attribute
	modifier  uint32
	data      [wire.SMPDataSize]byte // The request's, and once it has succeeded the response's.
	done      func(*smp)
	general   *generalRequest // If not nil, it is sent instead.

	outcome  outcome
	tid      wire.TID
	attempts int
	timeout  sim.Duration
	send     *mad.Send
}

// smpQueue keeps a bounded number of SMPs outstanding, and sends them again until they are answered.
type smpQueue struct {
	agent     *mad.Agent
	config    *Config
	stats     *Stats
	onTimeout func()

	// tasks queue SMPs. Each runs only when there is nothing else to send, so that it can heed the latest answers,
	// and so that the millions of SMPs of a large fabric never wait in memory together.
	tasks       fifo.Queue[func()]
	queued      fifo.Queue[*smp]
	outstanding []*smp
	drained     func()
	lastTID     uint32
	running     bool
}

// then sends what is queued, and calls next when every task has run and every SMP has ended.
func (p *smpQueue) then(next func()) {
	p.drained = next
	p.run()
}

// clear drops all work, and calls nobody back.
func (p *smpQueue) clear() {
	dropped := p.outstanding
	p.tasks, p.queued, p.outstanding, p.drained = fifo.Queue[func()]{}, fifo.Queue[*smp]{}, nil, nil
	for _, s := range dropped {
		if s.send != nil {
			_ = s.send.Cancel() // It fails only if the send is ending anyway.
		}
	}
}

func (p *smpQueue) run() {
	if p.running {
		return
	}
	p.running = true
	for p.step() {
	}
	p.running = false
}

// step does the next thing that there is room for, if there is any.
func (p *smpQueue) step() bool {
	switch {
	case len(p.outstanding) >= p.config.Outstanding:
		return false
	case p.queued.Len() > 0:
		s := p.queued.Take()
		p.lastTID++
		s.tid, s.timeout = p.agentFor(s).TID(p.lastTID), p.config.Timeout
		p.outstanding = append(p.outstanding, s)
		p.transmit(s)
	case p.tasks.Len() > 0:
		p.tasks.Take()()
	case len(p.outstanding) == 0 && p.drained != nil:
		next := p.drained
		p.drained = nil
		next()
	default:
		return false
	}
	return true
}

// transmit makes one attempt. All have one TID, so that a late response to any of them counts.
func (p *smpQueue) transmit(s *smp) {
	m, to := s.request()
	m.SetTID(s.tid)
	s.attempts++
	if s.general == nil {
		p.stats.SMPs++
	}
	var err error
	s.send, err = p.agentFor(s).Send(&m, mad.SendOptions{
		To:      to,
		Timeout: s.timeout,
		Done:    func(result mad.Result) { p.handleEnd(s, result) },
	})
	if err != nil {
		p.finish(s)
	}
}

func (s *smp) request() (wire.MAD, mad.Address) {
	if s.general != nil {
		return s.general.mad, s.general.to
	}
	m := wire.NewMAD(wire.MADHeader{Class: wire.ClassSubnDirected, Method: s.method, Attribute: s.attribute, Modifier: s.modifier})
	m.SetRoute(wire.PermissiveLID, s.route, wire.PermissiveLID)
	*m.SMPData() = s.data
	return m, mad.Address{LID: wire.PermissiveLID, QP: wire.QP0}
}

func (p *smpQueue) agentFor(s *smp) *mad.Agent {
	if s.general != nil {
		return s.general.agent
	}
	return p.agent
}

func (p *smpQueue) handleResponse(r mad.Received) {
	i := slices.IndexFunc(p.outstanding, func(s *smp) bool { return s.send == r.Request })
	if i < 0 {
		return
	}
	s := p.outstanding[i]
	if s.outcome = refused; r.MAD.Status()&^wire.StatusReturning == 0 && r.MAD.Attribute() == s.attribute {
		s.outcome, s.data = succeeded, *r.MAD.SMPData()
	}
}

func (p *smpQueue) handleEnd(s *smp, result mad.Result) {
	if !slices.Contains(p.outstanding, s) {
		return
	}
	s.send = nil
	if result.Status == mad.TimedOut {
		p.stats.SMPTimeouts++
		if p.onTimeout(); !slices.Contains(p.outstanding, s) {
			return
		}
	}
	if s.outcome == unanswered && s.attempts < p.config.Attempts {
		s.timeout = max(s.timeout, min(2*s.timeout, longestTimeout))
		p.transmit(s)
	} else {
		p.finish(s)
	}
	p.run()
}

func (p *smpQueue) finish(s *smp) {
	p.outstanding = slices.DeleteFunc(p.outstanding, func(other *smp) bool { return other == s })
	s.done(s)
}
