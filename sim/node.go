package sim

// Node is one node's handle on simulated time.
type Node struct {
	partition *partition
	id        NodeID
	counter   uint32
	handlers  []func(Event)
	_         [24]byte // Makes it a cache line, since its neighbours may run on other threads.
}

// ID returns the node's number.
func (n *Node) ID() NodeID { return n.id }

// Partition returns the node's group, from 0. The nodes of one group never run at the same time.
func (n *Node) Partition() int { return n.partition.index }

// Now returns the node's present time.
func (n *Node) Now() Time { return n.partition.now }

// NewAction registers a handler for events of a kind below 15 that this node schedules for itself.
func (n *Node) NewAction(kind Kind, handle func(Event)) Action {
	n.handlers = append(n.handlers, handle)
	return newAction(nodeHandlers+uint32(len(n.handlers)-1), kind)
}

// Schedule has action run on this node at a time that is not past.
func (n *Node) Schedule(at Time, action Action, port uint8, arg uint32) {
	if at < n.partition.now {
		Broken("node %d scheduled an event for %v, which is past", n.id, at)
	}
	if p := n.partition; at > p.last && p.wheel.reaches(at) {
		p.wheel.put(at, Upcoming{newKey(at, n.id, action.kind, port), action.handler, arg})
		return
	}
	n.add(n.id, at, action, port, arg)
}

// BusyUntil keeps the engine from being idle before a time, for work that a [Timer] will end.
func (n *Node) BusyUntil(at Time) { n.Schedule(at, Action{noHandler, timerKind}, 0, 0) }

// Send has an action of the engine's run on a port of any node, no sooner than the lookahead from now.
// Only one node may send to each port, for it is the sender's counter that orders ties.
func (n *Node) Send(to NodeID, at Time, action Action, port uint8, arg uint32) {
	p := n.partition
	if at.Sub(p.now) < p.lookahead {
		n.tooSoon(to, at)
	}
	if p.wheel != nil && p.wheel.reaches(at) && p.owns(to) {
		p.wheel.put(at, Upcoming{newKey(at, to, action.kind, port), action.handler, arg})
		return
	}
	n.add(to, at, action, port, arg)
}

func (n *Node) tooSoon(to NodeID, at Time) {
	Broken("node %d reached node %d at %v, within the lookahead of %v", n.id, to, at, n.partition.lookahead)
}

// add serves the events that do not go straight into a bucket.
func (n *Node) add(to NodeID, at Time, action Action, port uint8, arg uint32) {
	e := Event{n.moment(at, to, action.kind, port), action.handler, arg}
	switch p := n.partition; {
	case p.owns(to):
		p.add(e)
	case p.engine.InWindow():
		p.outbox = append(p.outbox, e)
	default:
		p.engine.nodes[to].partition.add(e)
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
	request := stop{n.moment(p.now.Add(after), n.id, timerKind, 0), direct}
	if p.engine.InWindow() {
		p.requests = append(p.requests, request)
	} else {
		p.engine.stops.add(request)
	}
}

func (n *Node) moment(at Time, node NodeID, kind Kind, port uint8) moment {
	n.counter++
	return newMoment(at, node, kind, port, n.counter)
}
