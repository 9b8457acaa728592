package mad

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
)

// AgentID numbers a layer's agents from 1, in the order they registered. A response goes to the agent whose ID is the
// high half of its TID.
type AgentID uint32

// Registration describes an agent.
type Registration struct {
	QP wire.QPN
	// Service is the requests that the agent serves. With none, it gets only responses.
	Service *Service
	// RMPPVersion, if 1, has the layer segment and join the agent's messages. It then sends only in classes with RMPP.
	RMPPVersion uint8
	// UserRMPP leaves RMPP to the agent, which sends and receives each segment and ACK itself. It needs a Service.
	UserRMPP bool
	// Receive is given each message for the agent. It may be nil.
	Receive func(Received)
	// Crashed, if not nil, is called when [Layer.Crash] has removed the agent. It may register a new one.
	Crashed func()
}

// Received is a message for an agent: one MAD, or the segments of many.
type Received struct {
	From Address
	// MAD is the MAD, or the first segment. It is borrowed.
	MAD *wire.MAD
	// Message is the whole of what came by RMPP, or else nil. It may be kept.
	Message *rmpp.Message
	// Request is the send that this responds to, if any. It ends after the callback.
	Request *Send
}

// Agent is a client of a [Layer].
type Agent struct {
	layer    *Layer
	id       AgentID
	qp       wire.QPN
	receive  func(Received)
	crashed  func()
	claims   *claims // Where its methods are claimed, if it has a service.
	wantRMPP bool    // It named an RMPP version, whether the layer or the agent is to do RMPP.
	userRMPP bool
	gone     bool

	sendCount uint64
	sends     map[uint64]*Send        // Those not yet ended, by their count.
	awaiting  map[transaction][]*Send // Those that an arriving MAD can match, oldest first.
	transfers map[transferID]*transfer
	latest    *transfer                // The last one used. Segments mostly come in runs, so this saves a look-up in the map.
	requests  map[exchange][]*transfer // The transfers that a response can answer, oldest first.
}

// Register adds an agent. Its errors wrap [ErrInvalid] or [ErrNoRoom].
func (l *Layer) Register(r Registration) (*Agent, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	a := &Agent{
		layer: l, id: l.lastAgent + 1, qp: r.QP, receive: r.Receive, crashed: r.Crashed,
		wantRMPP: r.RMPPVersion != 0, userRMPP: r.UserRMPP,
	}
	if r.Service != nil {
		if err := l.claim(a, r.Service); err != nil {
			return nil, err
		}
	}
	l.lastAgent = a.id
	put(&l.agents, a.id, a)
	return a, nil
}

func (r *Registration) check() error {
	switch {
	case r.QP > wire.QP1:
		return invalid("QP %d is not a management QP", r.QP)
	case r.RMPPVersion > wire.RMPPVersion:
		return invalid("there is no RMPP version %d", r.RMPPVersion)
	case r.Service == nil && r.UserRMPP:
		return invalid("an agent that does its own RMPP needs a class")
	case r.Service == nil:
		return nil
	case r.RMPPVersion != 0 && !r.Service.Class.HasRMPP():
		return invalid("class %#02x has no RMPP", r.Service.Class)
	case r.QP != r.Service.Class.QP():
		return invalid("class %#02x is served on QP %d", r.Service.Class, r.Service.Class.QP())
	}
	return r.Service.check()
}

// ID returns the agent's number.
func (a *Agent) ID() AgentID { return a.id }

// TID returns the transaction ID that brings a response back to this agent.
func (a *Agent) TID(low uint32) wire.TID { return wire.NewTID(uint32(a.id), low) }

// StackRMPP reports whether the layer segments and joins the agent's messages.
func (a *Agent) StackRMPP() bool { return a.wantRMPP && !a.userRMPP }

// Unregister removes the agent and forgets what it was receiving. Its sends end now, oldest first: [Flushed], unless
// their end was already decided. No callback of the agent follows. A second call does nothing.
func (a *Agent) Unregister() {
	a.gone = true
	delete(a.layer.agents, a.id)
	if a.claims != nil {
		a.claims.release(a)
	}
	for _, t := range a.transfers { // The map's order changes no result, since this only stops timers.
		t.forget()
	}
	for _, count := range slices.Sorted(maps.Keys(a.sends)) {
		if s := a.sends[count]; s != nil { // An earlier one's callback may have ended it.
			s.flush()
		}
	}
}

func (a *Agent) deliver(r Received) {
	if a.receive != nil && !a.gone {
		a.receive(r)
	}
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// put stores into a map that is made at first use.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// remove takes a value out of its key's list, and leaves no empty list behind.
func remove[K, V comparable](m map[K][]V, key K, value V) {
	if rest := slices.DeleteFunc(m[key], func(v V) bool { return v == value }); len(rest) > 0 {
		m[key] = rest
	} else {
		delete(m, key)
	}
}
