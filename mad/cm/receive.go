package cm

import (
	"encoding/binary"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
)

// countUndeliverable counts the MADs of the class that the MAD layer drops, because of their versions or method.
func (m *Manager) countUndeliverable(seen mad.Snooped) {
	h := seen.MAD.Header()
	if h.Class == wire.ClassCM && h.Attribute != wire.AttrClassPortInfo &&
		(h.BaseVersion != wire.BaseVersion || h.ClassVersion != h.Class.Version() || h.Method != wire.MethodSend) {
		m.counters.Malformed++
	}
}

func wellFormed(message attr.CMMessage) bool {
	switch r := message.(type) {
	case *attr.REQ:
		return r.LocalID != 0
	case *attr.REP:
		return r.LocalID != 0 && r.QP > wire.QP1
	case *attr.MRA:
		return r.Subject <= attr.AboutOther
	case *attr.REJ:
		return r.Subject <= attr.AboutOther && int(r.InfoLength) <= len(r.Info)
	case *attr.SIDRREP:
		return int(r.InfoLength) <= len(r.Info)
	}
	return message != nil
}

// receive gives a message to the connection that it names. Most that name none are dropped.
func (m *Manager) receive(from mad.Address, received *wire.MAD) {
	message, tid := attr.DecodeCM(received), received.TID()
	if !wellFormed(message) {
		m.counters.Malformed++
		return
	}
	switch r := message.(type) {
	case *attr.REQ:
		m.receiveREQ(from, tid, r)
	case *attr.REP:
		m.receiveREP(from, tid, r)
	case *attr.DREQ:
		m.receiveDREQ(from, tid, r)
	case *attr.SIDRREQ:
		m.receiveSIDRREQ(from, tid, r)
	case *attr.MRA:
		if c := m.findAnswered(r.CommIDs, r.Subject); c != nil {
			c.take(c.machine.onMRA(r))
		}
	case *attr.REJ:
		if c := m.findRejected(r); c != nil {
			c.take(c.machine.onREJ(r))
		}
	case *attr.RTU:
		if c := m.find(r.CommIDs); c != nil {
			c.take(c.machine.onRTU(r))
		}
	case *attr.DREP:
		if c := m.find(r.CommIDs); c != nil {
			c.take(c.machine.onDREP(r))
		}
	case *attr.SIDRREP:
		if c := m.conns[r.RequestID]; c != nil {
			c.take(c.machine.onSIDRREP(r))
		}
	}
}

// swapped returns the IDs of a message as its receiver has them.
func swapped(ids attr.CommIDs) attr.CommIDs {
	return attr.CommIDs{LocalID: ids.RemoteID, RemoteID: ids.LocalID}
}

// find returns the connection that has both IDs of a message, or nil.
func (m *Manager) find(ids attr.CommIDs) *Conn {
	if c := m.conns[ids.RemoteID]; c != nil && c.machine.ids == swapped(ids) {
		return c
	}
	return nil
}

// findAnswered allows for this: until it has a REP, the sender of a REQ does not know its peer's ID.
func (m *Manager) findAnswered(ids attr.CommIDs, subject attr.CMSubject) *Conn {
	if subject == attr.AboutREQ {
		ids.LocalID = 0
	}
	return m.find(ids)
}

func (m *Manager) findRejected(rej *attr.REJ) *Conn {
	if rej.Reason == attr.RejectTimeout {
		return m.byPeerID[peerID{wire.GUID(binary.BigEndian.Uint64(rej.Info[:])), rej.LocalID}]
	}
	return m.findAnswered(rej.CommIDs, rej.Subject)
}

func (m *Manager) receiveREQ(from mad.Address, tid wire.TID, req *attr.REQ) {
	id, qp := peerID{req.CA, req.LocalID}, peerQP{req.CA, req.QP}
	if c := m.byPeerID[id]; c != nil {
		c.take(c.machine.onRepeatedREQ())
		return
	}
	rej := &attr.REJ{CommIDs: attr.CommIDs{RemoteID: req.LocalID}, Subject: attr.AboutREQ}
	if m.rejectIfStale(qp, from, tid, rej) {
		return
	}
	path, listener := pathBack(req), m.listeners[req.Service]
	way, err := m.wayOf(&path)
	switch {
	case listener == nil:
		rej.Reason = attr.RejectService
	case err != nil: // Linux gives this reason for a P_Key that the port lacks, too.
		gid := wire.NewGID(wire.DefaultGIDPrefix, m.config.Ports[from.Port-1].GUID)
		rej.Reason, rej.InfoLength = attr.RejectGID, uint8(copy(rej.Info[:], gid[:]))
	case req.Transport > attr.CMTransportUC || req.QP <= wire.QP1:
		rej.Reason = attr.RejectTransport
	case !path.DLID.IsUnicast():
		rej.Reason = attr.RejectLID
	case !req.MTU.Valid():
		rej.Reason = attr.RejectMTU
	default:
		c := m.NewConn(listener.handle)
		c.way, c.tid, m.byPeerID[id], m.byPeerQP[qp] = way, tid, c, c
		c.take(c.machine.onREQ(req))
		return
	}
	m.tell(from, tid, rej)
}

func (m *Manager) receiveREP(from mad.Address, tid wire.TID, rep *attr.REP) {
	if c := m.find(rep.CommIDs); c != nil {
		c.take(c.machine.onRepeatedREP())
		return
	}
	c, id, qp := m.conns[rep.RemoteID], peerID{rep.CA, rep.LocalID}, peerQP{rep.CA, rep.QP}
	if c == nil || !c.State().awaitsREP() || m.byPeerID[id] != nil ||
		m.rejectIfStale(qp, from, tid, &attr.REJ{CommIDs: swapped(rep.CommIDs), Subject: attr.AboutREP}) {
		return
	}
	m.byPeerID[id], m.byPeerQP[qp] = c, c
	c.take(c.machine.onREP(rep))
}

// rejectIfStale handles a REQ or a REP that offers a QP to which this adapter has a connection already. The peer must have
// lost that one, as in a crash. The message is rejected and the old connection taken down, so that a new attempt succeeds.
func (m *Manager) rejectIfStale(qp peerQP, from mad.Address, tid wire.TID, rej *attr.REJ) (stale bool) {
	old := m.byPeerQP[qp]
	if old == nil {
		return false
	}
	rej.Reason = attr.RejectStale
	m.tell(from, tid, rej)
	if old.State() == Connected {
		_ = old.Disconnect(nil) // It cannot fail in that state.
	}
	return true
}

// receiveDREQ answers a DREQ for no connection too, since its sender would otherwise go through all its retries.
func (m *Manager) receiveDREQ(from mad.Address, tid wire.TID, dreq *attr.DREQ) {
	c := m.find(dreq.CommIDs)
	if c == nil {
		m.counters.Duplicates++
		m.tell(from, tid, &attr.DREP{CommIDs: swapped(dreq.CommIDs)})
		return
	}
	s := c.machine.onDREQ(dreq)
	if s.send != nil || s.event.Kind != noEvent {
		c.tid = tid
	}
	c.take(s)
}

func (m *Manager) receiveSIDRREQ(from mad.Address, tid wire.TID, req *attr.SIDRREQ) {
	switch key, listener := (asker{from.LID, req.RequestID}), m.listeners[req.Service]; {
	case m.askers[key] != nil:
		m.counters.Duplicates++
	case listener == nil:
		m.tell(from, tid, &attr.SIDRREP{RequestID: req.RequestID, Status: attr.SIDRUnsupported, Service: req.Service})
	default:
		c := m.NewConn(listener.handle)
		c.way, c.tid, m.askers[key] = from, tid, c
		c.take(c.machine.onSIDRREQ(req, from.LID, from.SL))
	}
}

// forgetPeer takes a connection out of the tables that find duplicates and stale connections.
func (m *Manager) forgetPeer(c *Conn) {
	terms, id := &c.machine.terms, c.machine.ids.RemoteID
	forget(m.byPeerID, peerID{terms.PeerCA, id}, c)
	forget(m.byPeerQP, peerQP{terms.PeerCA, terms.Peer.QP}, c)
	forget(m.askers, asker{c.way.LID, id}, c)
}

// forget deletes a key, unless another connection has it by now.
func forget[K peerID | peerQP | asker | wire.CommID](table map[K]*Conn, key K, c *Conn) {
	if table[key] == c {
		delete(table, key)
	}
}
