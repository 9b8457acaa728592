package fabric

import "github.com/ibfab/ibfab/fabric/wire"

// An SMP on a directed route goes up to each switch's port 0, which sends it on as a new packet.
// Observers and faults are shown one packet instead, which the switch forwards.

type transitKey struct {
	tid       wire.TID
	returning bool
}

// maxInTransit bounds the SMPs that a switch is remembered to hold, since it may discard one without a word.
const maxInTransit = 1 << 12

// directedSMP returns the packet's MAD if it is on a directed route at a switch, and otherwise nil.
func (n *Node) directedSMP(packet *Packet) *wire.MAD {
	if m := packet.MAD(); n.isSwitch && m != nil && m.Class() == wire.ClassSubnDirected {
		return m
	}
	return nil
}

// beyond reports whether an SMP's route goes on past its hop pointer, towards its responder or its requester.
func beyond(m *wire.MAD, towardsResponder bool) bool {
	hop := m.HopPointer()
	if towardsResponder {
		return hop < m.HopCount() || hop == m.HopCount() && m.DrDLID() != wire.PermissiveLID
	}
	return hop > 1 || hop == 1 && m.DrSLID() != wire.PermissiveLID
}

// holdsInTransit reports whether a packet that the node has consumed is only passing through, and remembers it.
func (n *Node) holdsInTransit(packet *Packet) bool {
	m := n.directedSMP(packet)
	if m == nil || !beyond(m, !m.Returning()) {
		return false
	}
	if n.inTransit == nil || len(n.inTransit) == maxInTransit {
		n.inTransit = map[transitKey]transit{}
	}
	n.inTransit[transitKey{m.TID(), m.Returning()}] = transit{packet.identity, packet.flags & duplicated}
	return true
}

// transit is what a packet keeps when it is sent on.
type transit struct {
	identity
	flags packetFlags
}

// passesOn reports whether a packet that the node has made only continues another's journey, and gives it its identity.
func (n *Node) passesOn(packet *Packet) bool {
	m := n.directedSMP(packet)
	if m == nil || !beyond(m, m.Returning()) {
		return false
	}
	key := transitKey{m.TID(), m.Returning()}
	if kept, ok := n.inTransit[key]; ok {
		packet.identity = kept.identity
		packet.flags |= kept.flags
		delete(n.inTransit, key)
	}
	return true
}
