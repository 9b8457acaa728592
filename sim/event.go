package sim

import (
	"math"
	"math/bits"
)

// NodeID numbers the nodes of an engine from 0.
type NodeID uint32

// Kind ranks the events of one node at one time: lower kinds run first, and timers after them all.
// If a node both schedules and is sent events of one kind for one port and time, their order depends on the engine,
// so the model must not depend on it.
type Kind uint8

// TimerKind is that of the event by which a timer takes its turn in a window.
const TimerKind Kind = 15

// Action is a handler that events can name. [Engine.NewAction] and [Node.NewAction] make them.
type Action struct {
	handler uint32
	kind    key // Already shifted to its place in a key.
}

// Handlers are numbered from 0 in the engine, and from nodeHandlers in each worker.
const (
	nodeHandlers = 1 << 30
	timerHandler = nodeHandlers - 1
	noHandler    = nodeHandlers - 2
)

var timerAction = Action{timerHandler, key(TimerKind) << kindShift}

func newAction(handler uint32, kind Kind) Action {
	if kind >= TimerKind {
		Broken("event kind %d is out of range", kind)
	}
	return Action{handler, key(kind) << kindShift}
}

// key holds an event's node, the low half of its time, its kind and its port. It alone orders the events of a window.
type key uint64

const (
	kindShift = 8
	timeShift = kindShift + 4
	nodeShift = timeShift + 32

	lastKey  = ^key(0) // No event has this key: kind 15 is only for timers, whose port is 0.
	maxNodes = 1 << nodeBits
)

// Upcoming is an event without the high half of its time, which its window knows.
// It holds no pointer, so queues of events cost the collector nothing.
type Upcoming struct {
	key     key
	handler uint32
	arg     uint32
}

func (a Action) upcoming(at Time, node NodeID, port uint8, arg uint32) Upcoming {
	return Upcoming{key(node)<<nodeShift | key(uint32(at))<<timeShift | a.kind | key(port), a.handler, arg}
}

// Address is a port of a node, as one node sends to it. [Node.AddressOf] makes them.
// It has the node in its low bits and then the port, so that one rotation puts both in their places in a key.
// It is negative if the node belongs to another worker than the sender.
type Address int32

const nodeBits = 64 - nodeShift

// Node returns the node at an address.
func (a Address) Node() NodeID { return NodeID(a) % maxNodes }

// Port returns the port at an address.
func (a Address) Port() uint8 { return uint8(a >> nodeBits) }

// At returns the event by which the action runs at an address.
func (a Action) At(to Address, at Time, arg uint32) Event {
	return Event{Upcoming{key(bits.RotateLeft64(uint64(to&math.MaxInt32), nodeShift)) | key(uint32(at))<<timeShift | a.kind, a.handler, arg}, at}
}

// Node returns the node at which the event happens.
func (u Upcoming) Node() NodeID { return NodeID(u.key >> nodeShift) }

// Port returns the port that the event was scheduled for.
func (u Upcoming) Port() uint8 { return uint8(u.key) }

// Arg returns the word that the event was scheduled with.
func (u Upcoming) Arg() uint32 { return u.arg }

// Kind returns the kind of the event's action. A timer that is due has kind 15.
func (u Upcoming) Kind() Kind { return Kind(u.key>>kindShift) & TimerKind }

// era is the high half of a time. All times in a window have the same.
type era Time

func eraOf(at Time) era { return era(at &^ (1<<32 - 1)) }

// within returns the whole event, which is in an era.
func (u Upcoming) within(high era) Event {
	return Event{u, Time(high) | Time(uint32(u.key>>timeShift))}
}

// Event is what an action's handler is given.
type Event struct {
	Upcoming
	at Time
}

// At returns the event's time.
func (e Event) At() Time { return e.at }

// moment is a place in the total order of events.
type moment struct {
	at   Time
	rank uint64 // Node, kind, port, and the counter of the node that scheduled it.
}

const kindAndPort = 1<<timeShift - 1

func (e Event) moment(counter uint32) moment {
	return moment{e.at, uint64(e.key>>nodeShift<<nodeShift|e.key&kindAndPort<<32) | uint64(counter)}
}

func (m moment) before(other moment) bool {
	return m.at < other.at || m.at == other.at && m.rank < other.rank
}

// precedence is [moment.before] as 1 or 0. It takes no branch, which in a large heap the processor could not foresee.
func (m moment) precedence(other moment) int {
	_, borrow := bits.Sub64(m.rank, other.rank, 0)
	_, borrow = bits.Sub64(uint64(m.at), uint64(other.at), borrow)
	return int(borrow)
}

// entry is an event in a heap. A bucket needs no counter, since it keeps the order in which events came.
type entry = queued[call]

type call struct{ handler, arg uint32 }

func eventOf(e entry) Event {
	action := Action{e.value.handler, key(e.rank >> 32 & kindAndPort)}
	return Event{action.upcoming(e.at, NodeID(e.rank>>nodeShift), 0, e.value.arg), e.at}
}
