package cm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/sim"
)

// soundREQ returns a REQ that b would accept.
func soundREQ(r *rig) *attr.REQ {
	path := r.request().Path
	return &attr.REQ{
		LocalID: 5, Service: service, CA: 1, CMQP: cm.Offer{QP: 9}, LocalTimeout: 20, PKey: path.PKey, MTU: path.MTU,
		Primary: attr.REQPath{LocalLID: path.SLID, RemoteLID: path.DLID, LocalGID: path.SGID, RemoteGID: path.DGID},
	}
}

func TestAREQThatCannotBeServedIsRejected(t *testing.T) {
	for _, tc := range []struct {
		want   attr.RejectReason // The specification's code.
		change func(*attr.REQ)
	}{
		{9, func(q *attr.REQ) { q.Transport = 2 }},
		{9, func(q *attr.REQ) { q.QP = 1 }},
		{12, func(q *attr.REQ) { q.Primary.RemoteGID = q.Primary.LocalGID }},
		{12, func(q *attr.REQ) { q.PKey = 0x8042 }},
		{13, func(q *attr.REQ) { q.Primary.LocalLID = 0xc000 }},
		{26, func(q *attr.REQ) { q.MTU = 6 }},
	} {
		r := newRig(t, 1)
		req := soundREQ(r)
		tc.change(req)
		r.forge(attr.EncodeCM(req, 1))
		rej, rejected := r.b.lastSent().(*attr.REJ)
		require.True(t, rejected, tc.want)
		assert.Equal(t, tc.want, rej.Reason)
		assert.Equal(t, attr.CommIDs{RemoteID: 5}, rej.CommIDs)
		assert.Empty(t, r.lines, "the listener hears nothing of it")
		assert.Zero(t, r.b.Entries())
	}
}

func TestAnAlternatePathIsDeclined(t *testing.T) {
	r := newRig(t, 1)
	req := soundREQ(r)
	req.Alternate = req.Primary
	r.forge(attr.EncodeCM(req, 1))
	rep, accepted := r.b.lastSent().(*attr.REP)
	require.True(t, accepted)
	assert.EqualValues(t, 1, rep.Failover)
}

func TestAMalformedMADIsCountedAndDropped(t *testing.T) {
	r := newRig(t, 1)
	withHeader := func(change func(*wire.MADHeader)) wire.MAD {
		m := attr.EncodeCM(soundREQ(r), 1)
		h := m.Header()
		change(&h)
		m.SetHeader(h)
		return m
	}
	for i, m := range []wire.MAD{
		withHeader(func(h *wire.MADHeader) { h.Attribute = 0x19 }),
		withHeader(func(h *wire.MADHeader) { h.Method = wire.MethodGet }),
		withHeader(func(h *wire.MADHeader) { h.ClassVersion = 1 }),
		withHeader(func(h *wire.MADHeader) { h.BaseVersion = 2 }),
		attr.EncodeCM(&attr.REQ{}, 1), attr.EncodeCM(&attr.REP{}, 1), attr.EncodeCM(&attr.MRA{Subject: 3}, 1),
		attr.EncodeCM(&attr.REJ{InfoLength: 73}, 1), attr.EncodeCM(&attr.SIDRREP{InfoLength: 73}, 1),
	} {
		r.forge(m)
		require.EqualValues(t, i+1, r.b.Counters().Malformed)
	}
	assert.Empty(t, r.b.sent)
	assert.Empty(t, r.lines)
}

func TestAMessageWithAWrongIDOrQPLeavesTheConnectionAlone(t *testing.T) {
	r := newRig(t, 1)
	conn := connected(r)
	ids := attr.CommIDs{LocalID: conn.ID(), RemoteID: r.b.conn.ID()}
	wrong := attr.CommIDs{LocalID: ids.LocalID + 1, RemoteID: ids.RemoteID}
	qp := conn.Terms().Peer.QP
	for _, message := range []attr.CMMessage{
		&attr.DREQ{CommIDs: ids, RemoteQP: qp + 1}, &attr.DREQ{CommIDs: wrong, RemoteQP: qp}, &attr.DREP{CommIDs: ids},
		&attr.REJ{CommIDs: wrong, Subject: attr.AboutREP}, &attr.REJ{CommIDs: ids, Subject: attr.AboutREQ},
	} {
		r.forge(attr.EncodeCM(message, 1))
		require.Equal(t, cm.Connected, r.b.conn.State(), "%T", message)
	}
	r.forge(attr.EncodeCM(&attr.DREQ{CommIDs: ids, RemoteQP: qp}, 1))
	assert.Equal(t, cm.TimeWait, r.b.conn.State())
}

// FuzzReceive changes bytes of the messages of a real exchange, so that most still name a connection, and hands them
// to both managers. Each four bytes of the input are a message, a place, a value, and what else happens.
func FuzzReceive(f *testing.F) {
	f.Add([]byte{0, 17, 0x13, 0, 1, 17, 0x15, 1, 2, 17, 0x12, 2, 3, 17, 0x11, 3})
	f.Add([]byte{0, 27, 1, 4, 0, 74, 0xff, 0, 4, 17, 0x18, 5, 5, 17, 0x16, 6, 1, 30, 7, 7})
	f.Fuzz(func(t *testing.T, input []byte) {
		r := newRig(t, 1)
		var conns []*cm.Conn
		for _, h := range []*host{r.a, r.b} {
			for kind := cm.Requested; kind <= cm.Answered; kind++ {
				h.on[kind] = func(e cm.Event) {
					if conns = append(conns, e.Conn); len(conns)%5 != 0 {
						h.oblige(e)
					}
				}
			}
		}
		conns = append(conns, r.connect(), r.connect(), r.connect(twoRetries))
		resolve(r, service)
		r.RunFor(sim.Millisecond)
		for input = input[:min(len(input), 400)]; len(input) >= 4; input = input[4:] {
			from, to := r.a, r.b
			if input[0]&1 != 0 {
				from, to = to, from
			}
			m := from.sent[int(input[0]>>1)%len(from.sent)]
			m[input[1]] = input[2]
			r.MAD(to.port).Receive(wire.QP1, mad.Address{LID: r.LID(from.port), QP: wire.QP1}, &m)
			meddle(r, conns[int(input[3]>>3)%len(conns)], input[3]&7)
		}
		for range 2 { // What is still on its way may start more connections.
			r.RunFor(sim.Millisecond)
			for _, conn := range conns {
				conn.Close()
			}
		}
		r.RunFor(sim.Minute)
		require.Zero(t, r.a.Entries()+r.b.Entries(), "closed connections leave nothing behind")
	})
}

// meddle lets time pass, or makes a call that the connection's state may not allow.
func meddle(r *rig, conn *cm.Conn, choice byte) {
	switch choice {
	case 1:
		r.RunFor(sim.Millisecond)
	case 2:
		r.RunFor(5 * sim.Second)
	case 3:
		_ = conn.Disconnect(nil)
	case 4:
		_ = conn.Postpone(cm.Delay{Time: 21})
	case 5:
		conn.Establish()
	case 6:
		conn.Close()
	}
}
