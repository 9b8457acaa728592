package sim

import "math"

// Node is one node's handle on simulated time. It may be copied, which saves its holder a load through a pointer.
type Node struct {
	worker *worker
	id     NodeID
}

// ID returns the node's number.
func (n *Node) ID() NodeID { return n.id }

// Worker returns the number of the node's worker, from 0. The nodes of one worker never run at the same time.
func (n *Node) Worker() int { return n.worker.index }

// Now returns the node's present time.
func (n *Node) Now() Time { return n.worker.now }

// NewAction registers a handler for events of a kind below 15 that this node schedules for itself.
func (n *Node) NewAction(kind Kind, handle func(Event)) Action {
	w := n.worker
	w.own = append(w.own, handle)
	return newAction(nodeHandlers+uint32(len(w.own)-1), kind)
}

// Schedule has action run on this node at a time that is not past.
func (n *Node) Schedule(at Time, action Action, port uint8, arg uint32) {
	if e := (Event{action.upcoming(at, n.id, port, arg), at}); !n.worker.tryPut(e) {
		n.add(e, 0)
	}
}

// BusyUntil keeps the engine from being idle before a time, for work that a [Timer] will end.
func (n *Node) BusyUntil(at Time) { n.Schedule(at, Action{noHandler, timerAction.kind}, 0, 0) }

// AddressOf returns the address by which this node sends to a port of any node.
// Only one node may send to each port, because events that tie are ordered by a counter of their sender.
func (n *Node) AddressOf(to NodeID, port uint8) Address {
	address := Address(to) | Address(port)<<nodeBits
	if !n.worker.owns(to) {
		address |= math.MinInt32
	}
	return address
}

// Send has an event of an action of the engine's run on any node, no sooner than the lookahead from now.
func (n *Node) Send(e Event) { n.add(e, n.worker.lookahead) }

// TrySend is the usual case of [Node.Send] for an event that is addressed to a port, and is small enough to be inlined.
// If it returns false it has done nothing, and the event must be given to Send.
func (n *Node) TrySend(to Address, e Event) bool { return to >= 0 && n.worker.tryPut(e) }

// add queues any event that cannot go straight into a bucket of the wheel.
func (n *Node) add(e Event, leastDelay Duration) {
	w := n.worker
	switch {
	case e.at < w.now:
		Broken("node %d scheduled an event for %v, which is past", n.id, e.at)
	case e.at.Sub(w.now) < leastDelay:
		Broken("node %d reached node %d at %v, within the lookahead of %v", n.id, e.Node(), e.at, leastDelay)
	}
	switch ordered := (entry{e.moment(n.count()), call{e.handler, e.arg}}); {
	case w.owns(e.Node()):
		w.add(ordered)
	case w.engine.InWindow():
		w.sending.add(w.workerOf[e.Node()], ordered)
	default:
		w.engine.nodes[e.Node()].worker.add(ordered)
	}
}

// StopNotice is how far ahead a node must ask for a stop, so that no other node has run past it.
const StopNotice = Microsecond

// RequestStop has the director call direct after a delay of at least [StopNotice].
func (n *Node) RequestStop(after Duration, direct func()) {
	if after < StopNotice {
		Broken("node %d asked for a stop only %v ahead", n.id, after)
	}
	w := n.worker
	request := stop{n.deadline(w.now.Add(after)), direct}
	if w.engine.InWindow() {
		w.requests = append(w.requests, request)
	} else {
		w.engine.stops.push(request)
	}
}

// deadline returns a place in the order of events for a timer or a stop at a time. It comes after all the node's
// events of that time, and after the deadlines that the node has made so far.
func (n *Node) deadline(at Time) moment {
	return Event{timerAction.upcoming(at, n.id, 0, 0), at}.moment(n.count())
}

// count advances the counter that breaks the node's ties.
func (n *Node) count() uint32 {
	counter := &n.worker.engine.counters[n.id]
	*counter++
	return *counter
}
