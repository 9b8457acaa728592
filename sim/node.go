package sim

// Node is one node's handle on simulated time.
type Node struct {
	engine  *Engine
	id      NodeID
	counter uint32
}

// ID returns the node's number.
func (n *Node) ID() NodeID { return n.id }

// Partition returns the node's group, from 0. The nodes of one group never run at the same time.
func (n *Node) Partition() int { return 0 }

// Now returns the node's present time.
func (n *Node) Now() Time { return n.engine.now }

// Schedule has action run on this node at a time that is not past.
func (n *Node) Schedule(at Time, action Action, port uint8, arg uint32) {
	if at < n.engine.now {
		Broken("node %d scheduled an event for %v, which is past", n.id, at)
	}
	n.engine.events.push(Event{n.moment(at, n.id, action.kind, port), action.handler, arg})
}

// Send has action run on a port of any node, no sooner than the lookahead from now.
// Only one node may send to each port, for it is the sender's counter that orders ties.
func (n *Node) Send(to NodeID, at Time, action Action, port uint8, arg uint32) {
	if at.Sub(n.engine.now) < n.engine.lookahead {
		Broken("node %d reached node %d at %v, within the lookahead of %v", n.id, to, at, n.engine.lookahead)
	}
	n.engine.events.push(Event{n.moment(at, to, action.kind, port), action.handler, arg})
}

// StopNotice is how far ahead a node must ask for a stop, so that no other node has run past it.
const StopNotice = Microsecond

// RequestStop has the director call direct after a delay of at least [StopNotice].
func (n *Node) RequestStop(after Duration, direct func()) {
	if after < StopNotice {
		Broken("node %d asked for a stop only %v ahead", n.id, after)
	}
	n.engine.stops.add(n.moment(n.engine.now.Add(after), n.id, timerKind, 0), direct)
}

func (n *Node) moment(at Time, node NodeID, kind Kind, port uint8) moment {
	n.counter++
	return newMoment(at, node, kind, port, n.counter)
}
