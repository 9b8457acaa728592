package sim

// Node is one node's handle on simulated time. A copy serves as well, and saves its holder a load from memory.
type Node struct {
	partition *partition
	id        NodeID
}

// ID returns the node's number.
func (n *Node) ID() NodeID { return n.id }

// Partition returns the node's group, from 0. The nodes of one group never run at the same time.
func (n *Node) Partition() int { return n.partition.index }

// Now returns the node's present time.
func (n *Node) Now() Time { return n.partition.now }

// NewAction registers a handler for events of a kind below 15 that this node schedules for itself.
func (n *Node) NewAction(kind Kind, handle func(Event)) Action {
	p := n.partition
	p.own = append(p.own, handle)
	return newAction(nodeHandlers+uint32(len(p.own)-1), kind)
}

// Schedule has action run on this node at a time that is not past.
func (n *Node) Schedule(at Time, action Action, port uint8, arg uint32) {
	p, e := n.partition, Event{action.upcoming(at, n.id, port, arg), at}
	if b := p.wheel.bucketOf(at); at > p.last && at >= p.now && at < p.wheel.end && !b.full() {
		b.put(e.Upcoming)
		return
	}
	n.add(e, 0)
}

// BusyUntil keeps the engine from being idle before a time, for work that a [Timer] will end.
func (n *Node) BusyUntil(at Time) { n.Schedule(at, Action{noHandler, timerAction.kind}, 0, 0) }

// Send has an action of the engine's run on a port of any node, no sooner than the lookahead from now.
// Only one node may send to each port, for it is the sender's counter that orders ties.
func (n *Node) Send(to NodeID, at Time, action Action, port uint8, arg uint32) {
	p, e := n.partition, Event{action.upcoming(at, to, port, arg), at}
	if b := p.wheel.bucketOf(at); at.Sub(p.now) >= p.lookahead && at < p.wheel.end && !b.full() && p.owns(to) {
		b.put(e.Upcoming)
		return
	}
	n.add(e, p.lookahead)
}

// add serves all events but those that go straight into a bucket. With this as their one call, and their last,
// Schedule and Send need save no registers.
func (n *Node) add(e Event, leastDelay Duration) {
	p := n.partition
	switch {
	case e.at < p.now:
		Broken("node %d scheduled an event for %v, which is past", n.id, e.at)
	case e.at.Sub(p.now) < leastDelay:
		Broken("node %d reached node %d at %v, within the lookahead of %v", n.id, e.Node(), e.at, leastDelay)
	}
	switch queued := (entry{e.moment(n.count()), e.handler, e.arg}); {
	case p.owns(e.Node()):
		p.add(queued)
	case p.engine.InWindow():
		p.outbox = append(p.outbox, queued)
	default:
		p.engine.nodes[e.Node()].partition.add(queued)
	}
}

// StopNotice is how far ahead a node must ask for a stop, so that no other node has run past it.
const StopNotice = Microsecond

// RequestStop has the director call direct after a delay of at least [StopNotice].
func (n *Node) RequestStop(after Duration, direct func()) {
	if after < StopNotice {
		Broken("node %d asked for a stop only %v ahead", n.id, after)
	}
	p := n.partition
	request := stop{n.deadline(p.now.Add(after)), direct}
	if p.engine.InWindow() {
		p.requests = append(p.requests, request)
	} else {
		p.engine.stops.add(request)
	}
}

// deadline returns a moment after the node's events of a time, and after its deadlines so far.
func (n *Node) deadline(at Time) moment {
	return Event{timerAction.upcoming(at, n.id, 0, 0), at}.moment(n.count())
}

// count advances the counter that breaks the node's ties.
func (n *Node) count() uint32 {
	counter := &n.partition.engine.counters[n.id]
	*counter++
	return *counter
}
