package cm_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func TestEachMessageCarriesItsFullPrivateDataAndNoMore(t *testing.T) {
	r := newRig(t, 1)
	var got []byte
	for kind := cm.Requested; kind <= cm.Answered; kind++ {
		keep := func(e cm.Event) { got = e.Private }
		r.a.on[kind], r.b.on[kind] = keep, keep
	}
	first := func(start func(*cm.Conn, cm.Request) error) func([]byte) error {
		return func(private []byte) error {
			request := r.request()
			request.Private = private
			return start(r.a.NewConn(r.a.handle), request)
		}
	}
	for i, message := range []struct {
		size int // From the specification, as Linux's IB_CM_*_PRIVATE_DATA_SIZE have it.
		send func([]byte) error
	}{
		{92, first((*cm.Conn).Connect)},
		{222, func(p []byte) error { return r.b.conn.Postpone(cm.Delay{Time: 20, Private: p}) }},
		{196, func(p []byte) error { return r.b.conn.Accept(r.b.offer(), p) }},
		{224, func(p []byte) error { return r.a.conn.Confirm(p) }},
		{220, func(p []byte) error { return r.a.conn.Disconnect(p) }},
		{224, func(p []byte) error { return r.b.conn.Disconnect(p) }},
		{92, first((*cm.Conn).Connect)},
		{148, func(p []byte) error { return r.b.conn.Reject(p) }},
		{216, first((*cm.Conn).Resolve)},
		{136, func(p []byte) error { return r.b.conn.Answer(0x77, 1, p) }},
	} {
		private := bytes.Repeat([]byte{byte(i + 1)}, message.size+1)
		require.ErrorIs(t, message.send(private), cm.ErrInvalid, "message %d", i)
		require.NoError(t, message.send(private[1:]), "message %d", i)
		r.RunFor(sim.Millisecond)
		require.Equal(t, private[1:], got, "message %d", i)
	}
	assert.Equal(t, wire.QPN(0x77), r.a.conn.Terms().Peer.QP)
	assert.Equal(t, wire.QKey(1), r.a.conn.Terms().QKey)
}

func TestBothEndsLearnTheOthersOffer(t *testing.T) {
	r := newRig(t, 1)
	r.b.on[cm.Requested] = func(e cm.Event) {
		check(e.Conn.Accept(cm.Offer{QP: 0x222, StartingPSN: 20, ResponderResources: 2, RNRRetries: 6}, nil))
	}
	conn := connected(r, func(q *cm.Request) {
		q.Offer, q.Retries, q.Transport = cm.Offer{QP: 0x111, StartingPSN: 10, ResponderResources: 4, RNRRetries: 5}, 3, wire.UC
		q.Path.SL, q.Path.MTU, q.Path.Rate = 2, wire.MTU512, 3
	})
	assert.Equal(t, hca.Attributes{
		Port: 1, Route: hca.Route{DLID: r.LID(r.b.port), SL: 2, StaticRate: 3, PathBits: uint8(r.LID(r.a.port))}, MTU: wire.MTU512,
		DestQP: 0x222, RecvPSN: 10, SendPSN: 20, Timeout: 19, Retries: 3, RNRRetries: 6, Reads: 2,
	}, hca.Attributes{}.Agreed(conn.Terms()))
	assert.Equal(t, hca.Attributes{
		Port: 1, Route: hca.Route{DLID: r.LID(r.a.port), SL: 2, StaticRate: 3, PathBits: uint8(r.LID(r.b.port))}, MTU: wire.MTU512,
		DestQP: 0x111, RecvPSN: 20, SendPSN: 10, Timeout: 19, Retries: 3, RNRRetries: 5, Reads: 4,
	}, hca.Attributes{}.Agreed(r.b.conn.Terms()))
	assert.Equal(t, wire.UC, r.b.conn.Terms().Transport)
}

func TestABadRequestIsRefusedAndChangesNothing(t *testing.T) {
	r := newRig(t, 1)
	conn := r.a.NewConn(r.a.handle)
	for want, change := range map[string]func(*cm.Request){
		"DLID":          func(q *cm.Request) { q.Path.DLID = 0xc001 },
		"SGID":          func(q *cm.Request) { q.Path.SGID = q.Path.DGID },
		"partition":     func(q *cm.Request) { q.Path.PKey = 0x8042 },
		"MTU":           func(q *cm.Request) { q.Path.MTU = 0 },
		"service level": func(q *cm.Request) { q.Path.SL = 16 },
		"use Resolve":   func(q *cm.Request) { q.Transport = wire.UD },
		"number of a":   func(q *cm.Request) { q.Offer.QP = 1 },
		"7 retries":     func(q *cm.Request) { q.Retries = 8 },
		"at most 15":    func(q *cm.Request) { q.Patience.Retries = 16 },
	} {
		request := r.request()
		change(&request)
		err := conn.Connect(request)
		require.ErrorIs(t, err, cm.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	for _, err := range []error{
		conn.Accept(r.a.offer(), nil), conn.Confirm(nil), conn.Postpone(cm.Delay{}), conn.Reject(nil), conn.Disconnect(nil), conn.Answer(9, 0, nil),
	} {
		require.ErrorContains(t, err, `in the state "idle"`)
	}
	require.NoError(t, conn.Connect(r.request()))
	require.ErrorIs(t, conn.Connect(r.request()), cm.ErrInvalid)
	r.RunFor(sim.Second)
	assert.Equal(t, cm.Connected, conn.State())
}

func TestAServiceHasOneListener(t *testing.T) {
	r := newRig(t, 1)
	_, err := r.b.Listen(service, ignore)
	require.ErrorIs(t, err, cm.ErrBusy)
	first, second := must(r.b.Listen(cm.AnyService, r.b.handle)), must(r.b.Listen(cm.AnyService, r.b.handle))
	_, err = r.b.Listen(second.Service()+1, ignore)
	require.ErrorIs(t, err, cm.ErrInvalid)

	first.Close()
	assert.Equal(t, cm.Closed, connected(r, func(q *cm.Request) { q.Service = first.Service() }).State())
	assert.Equal(t, cm.Connected, connected(r, func(q *cm.Request) { q.Service = second.Service() }).State())
}

func TestTheClassMayBeTakenAlready(t *testing.T) {
	bed := must(testbed.New(must(topo.Star("a", "b")), testbed.Options{}))
	port := must(bed.Topology().SelectPort("a"))
	other := must(bed.MAD(port).Register(mad.Registration{
		QP: wire.QP1, Service: &mad.Service{Class: wire.ClassCM, Version: 2, Methods: []wire.Method{wire.MethodSend}},
	}))
	_, err := bed.HCA(port.Node).CM()
	require.ErrorIs(t, err, cm.ErrBusy)
	other.Unregister()
	_, err = bed.HCA(port.Node).CM()
	assert.NoError(t, err)
}

func TestOneManagerServesBothPortsAndOutlivesACrash(t *testing.T) {
	bed := must(testbed.New(must(topo.Read("two ports", strings.NewReader(`Switch 2 "s"
[1] "a"[1]
[2] "a"[2]

Ca 2 "a"
[1] "s"[1]
[2] "s"[2]
`))), testbed.Options{}))
	require.NoError(t, bed.BringUp())
	node := bed.Topology().OfType(wire.CA)[0].Index()
	path, _ := bed.PathRecord(topo.Endpoint{Node: node, Port: 2}, topo.Endpoint{Node: node, Port: 1})
	h := &host{Manager: must(bed.HCA(node).CM()), rig: &rig{Testbed: bed, tb: t}, name: "a", lastQP: 0x100}
	for range 2 {
		h.rig.lines = nil
		must(h.Listen(service, h.handle))
		conn := h.NewConn(h.handle)
		require.NoError(t, conn.Connect(cm.Request{Service: service, Path: path, Offer: h.offer()}))
		bed.RunFor(100 * sim.Microsecond)
		assert.Equal(t, []wire.PortNum{2, 1}, []wire.PortNum{conn.Terms().Way.Port, h.conn.Terms().Way.Port})
		bed.HCA(node).Crash()
		assert.Equal(t, append([]string{"a requested", "a accepted", "a established"}, slices.Repeat([]string{"a crashed"}, 3)...), h.rig.lines)
		assert.Zero(t, h.Entries())
	}
}
