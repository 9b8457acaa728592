package hca_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

func TestACrashedHostHasNoQPsAndCallsNoProgram(t *testing.T) {
	r := newRig(t, rigSetup{})
	r.b.receive(0, memorySize)
	r.a.post(r.a.request(hca.Send, 0, memorySize))
	r.b.post(r.b.request(hca.Write, 0, memorySize))
	r.b.cq.Spin(func() { t.Error("a dead program polled") })
	told := 0
	r.b.context.OnCrash(func() { told++ })
	r.bed.RunFor(20 * sim.Microsecond)
	r.b.hca.Crash()
	r.run()

	assert.Equal(t, 1, told)
	assert.Equal(t, []hca.Status{hca.RetriesExceeded}, r.a.statuses())
	require.ErrorIs(t, r.b.qp.PostSend(r.b.request(hca.Write, 0, 8)), hca.ErrInvalid)
	_, err := r.b.pd.ReserveMR(8, 0)
	require.ErrorIs(t, err, hca.ErrInvalid)

	setup := &rigSetup{}
	a, b := openSide(t, r.a.hca, setup), openSide(t, r.b.hca, setup)
	a.connect(b, setup)
	b.connect(a, setup)
	b.post(b.request(hca.Write, 0, 8))
	r.run()
	assert.Equal(t, []hca.Status{hca.Success}, b.statuses(), "the rebooted host works")
}

// station sends and receives RMPP messages on one side of a rig, and registers again after a crash.
type station struct {
	*side
	agent    *mad.Agent
	received int
	results  []mad.Status
}

func (s *station) register() {
	var err error
	s.agent, err = s.hca.MAD(1).Register(mad.Registration{
		QP: wire.QP1, RMPPVersion: 1, Service: &mad.Service{Class: wire.ClassSA, Version: 2, Methods: []wire.Method{wire.MethodGetMulti}},
		Receive: func(mad.Received) { s.received++ }, Crashed: s.register,
	})
	require.NoError(s.t, err)
}

func (s *station) send() {
	header := wire.NewMAD(wire.MADHeader{Class: wire.ClassSA, Method: wire.MethodGetMulti, TID: s.agent.TID(uint32(len(s.results)))})
	_, err := s.agent.SendMessage(rmpp.NewMessage(&header, make([]byte, 40_000)), mad.SendOptions{
		To:      mad.Address{LID: s.attributes.Route.DLID, QP: wire.QP1},
		Retries: 2, Done: func(r mad.Result) { s.results = append(s.results, r.Status) },
	})
	require.NoError(s.t, err)
}

func TestACrashAtAnyMomentEndsTheTransfersOfBothDirections(t *testing.T) {
	for at := 5 * sim.Microsecond; at < 60*sim.Microsecond; at += 777 * sim.Nanosecond {
		r := newRig(t, rigSetup{})
		a, b := &station{side: r.a}, &station{side: r.b}
		a.register()
		b.register()
		a.send()
		b.send()
		r.bed.RunFor(at)
		r.b.hca.Crash()
		require.Equal(t, []mad.Status{mad.Flushed}, b.results)
		r.run()
		require.Zero(t, a.received+b.received, "the crash was at %v", at)
		require.Equal(t, []mad.Status{mad.TimedOut}, a.results)

		a.send()
		b.send()
		r.run()
		require.Equal(t, [2]int{1, 1}, [2]int{a.received, b.received})
	}
}

func TestACrashClosesTheHostsUMADFiles(t *testing.T) {
	r := newRig(t, rigSetup{})
	file := umad.Open(r.a.hca.MAD(1), nil)
	id, err := file.Register(mad.Registration{QP: wire.QP1})
	require.NoError(t, err)
	get := wire.NewMAD(wire.MADHeader{Class: wire.ClassPerf, Method: wire.MethodGet, Attribute: wire.AttrClassPortInfo})
	options := mad.SendOptions{To: mad.Address{LID: r.a.attributes.Route.DLID, QP: wire.QP1}, Timeout: sim.Second}
	require.NoError(t, file.Write(id, options, get[:]))
	r.run()
	r.a.hca.Crash()

	_, err = file.Next()
	require.ErrorIs(t, err, umad.ErrEmpty, "the response that was queued is gone")
	assert.ErrorIs(t, file.Write(id, options, get[:]), umad.ErrNoAgent)
}
