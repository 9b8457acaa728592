package sim

// NodeID numbers the nodes of an engine from 0.
type NodeID uint32

// Kind ranks the events of one node at one time: lower kinds run first, and timers after them all.
// A kind is either scheduled by nodes for themselves or sent between nodes, never both.
type Kind uint8

// The order of events at one time is packed into a word: node, kind, port, counter.
const (
	portShift = 32
	kindShift = portShift + 8
	nodeShift = kindShift + 4

	timerKind Kind = 1<<(nodeShift-kindShift) - 1
	maxNodes       = 1 << (64 - nodeShift)
)

// Action is a handler that events can name. [Engine.NewAction] and [Node.NewAction] make them.
type Action struct {
	handler uint32
	kind    Kind
}

// Handlers are numbered from 0 in the engine, and from nodeHandlers in each node.
const (
	nodeHandlers = 1 << 30
	timerHandler = nodeHandlers - 1
	noHandler    = nodeHandlers - 2
)

func newAction(handler uint32, kind Kind) Action {
	if kind >= timerKind {
		Broken("event kind %d is out of range", kind)
	}
	return Action{handler, kind}
}

// Event is what an action's handler is given. It holds no pointer, so queues of events cost the collector nothing.
type Event struct {
	moment
	handler uint32
	arg     uint32
}

// At returns the event's time.
func (e Event) At() Time { return e.at }

// Node returns the node at which the event happens.
func (e Event) Node() NodeID { return NodeID(e.rank >> nodeShift) }

// Port returns the port that the event was scheduled for.
func (e Event) Port() uint8 { return uint8(e.rank >> portShift) }

// Arg returns the word that the event was scheduled with.
func (e Event) Arg() uint32 { return e.arg }

// moment is a place in the total order of events.
type moment struct {
	at   Time
	rank uint64
}

func newMoment(at Time, node NodeID, kind Kind, port uint8, counter uint32) moment {
	return moment{at, uint64(node)<<nodeShift | uint64(kind)<<kindShift | uint64(port)<<portShift | uint64(counter)}
}

func (m moment) before(other moment) bool {
	return m.at < other.at || m.at == other.at && m.rank < other.rank
}
