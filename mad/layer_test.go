package mad_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

func TestQueueSizesAreClamped(t *testing.T) {
	for config, want := range map[[2]int][2]int{{0, 0}: {128, 512}, {1, 9000}: {64, 8192}, {100, 200}: {100, 200}} {
		send, recv := newPort(mad.Config{SendQueue: config[0], RecvQueue: config[1]}).QueueSizes()
		assert.Equal(t, want, [2]int{send, recv})
	}
}

func TestMisuseIsRefused(t *testing.T) {
	p := newPort(mad.Config{})
	_, err := p.Register(mad.Registration{QP: 2})
	require.ErrorIs(t, err, mad.ErrInvalid)
	_, err = p.Register(mad.Registration{QP: 1, Service: &mad.Service{Class: wire.ClassSA, Methods: []wire.Method{wire.MethodGetResp}}})
	require.ErrorIs(t, err, mad.ErrInvalid)

	a, m := p.register(t, saClient(nil)), newMAD(wire.ClassSA, wire.MethodGet, 1)
	_, err = a.Send(m, mad.SendOptions{Retries: -1})
	require.ErrorIs(t, err, mad.ErrInvalid)
	_, err = a.Send(m, mad.SendOptions{To: mad.Address{SL: 16}})
	require.ErrorIs(t, err, mad.ErrInvalid)
	s, err := a.Send(m, mad.SendOptions{})
	require.NoError(t, err)
	require.ErrorIs(t, s.SetTimeout(-1), mad.ErrInvalid)

	segment := *m
	segment.SetRMPP(wire.RMPPHeader{Flags: wire.RMPPActive})
	_, err = a.Send(&segment, mad.SendOptions{})
	require.ErrorIs(t, err, mad.ErrInvalid)

	a.Unregister()
	_, err = a.Send(m, mad.SendOptions{})
	require.ErrorIs(t, err, mad.ErrInvalid)
	assert.Len(t, p.drain(), 1)
	assert.Panics(t, func() { p.Complete(wire.QP1, mad.Completion{}) })
}

func TestDeviceComesBeforeAgents(t *testing.T) {
	for verdict, want := range map[mad.Verdict][2]int{mad.Declined: {1, 0}, mad.Consumed: {0, 0}, mad.Replied: {0, 1}} {
		p, delivered := newPort(mad.Config{}), 0
		p.process = func(*wire.MAD, *wire.MAD) mad.Verdict { return verdict }
		p.register(t, saServer(func(mad.Received) { delivered++ }))
		p.Receive(wire.QP1, peer, newMAD(wire.ClassSA, wire.MethodGetMulti, 1))
		assert.Equal(t, want, [2]int{delivered, len(p.pending)})
	}
}

func TestDeviceRefusesAPost(t *testing.T) {
	p := newPort(mad.Config{SendQueue: 64})
	a := p.register(t, mad.Registration{QP: wire.QP1})
	var ends []mad.Status
	send := func(low uint32) error {
		_, err := a.Send(newMAD(wire.ClassPerf, wire.MethodGet, a.TID(low)), mad.SendOptions{Timeout: sim.Second, Retries: 1, Done: record(&ends)})
		return err
	}
	p.refuse = true
	require.ErrorIs(t, send(0), errRefused)
	assert.Empty(t, ends, "a refused send has no end")

	p.refuse = false
	for low := range uint32(65) {
		require.NoError(t, send(low))
	}
	p.refuse = true
	p.drain()
	assert.Equal(t, []mad.Status{mad.Failed}, ends, "the one that had to wait")
	p.wait(sim.Second)
	assert.Len(t, ends, 65, "the retries")
	assert.NotContains(t, ends, mad.TimedOut)
}

func TestEveryFiringOfTheTimerIsTold(t *testing.T) {
	var observed []sim.Time
	var p *port
	p = newPortAt(mad.Place{Port: 2}, mad.Config{OnTimeout: func(port wire.PortNum, qp wire.QPN, to mad.Address, m *wire.MAD) {
		assert.EqualValues(t, 2, port)
		assert.Equal(t, posted{wire.QP1, peer, *newMAD(wire.ClassPerf, wire.MethodGet, 5)}, posted{qp, to, *m})
		observed = append(observed, p.Node().Now())
	}})
	expired := 0
	_, err := p.register(t, mad.Registration{QP: wire.QP1}).Send(newMAD(wire.ClassPerf, wire.MethodGet, 5),
		mad.SendOptions{To: peer, Timeout: sim.Second, Retries: 2, Expired: func() { expired++ }})
	require.NoError(t, err)
	for range 5 {
		p.drain()
		p.engine.Run(sim.Never)
	}
	assert.Equal(t, []sim.Time{1e12, 2e12, 3e12}, observed)
	assert.Equal(t, 3, expired)
}

// Whatever a callback does to its own agent, each send ends once and nothing follows the unregistration.
func TestAgentUnregistersInsideItsCallbacks(t *testing.T) {
	p := newPort(mad.Config{Profile: rmpp.Mended()})
	var a *mad.Agent
	var ends []mad.Status
	received := 0
	a = p.register(t, saClient(func(mad.Received) {
		received++
		a.Unregister()
	}))
	for low := range uint32(3) {
		_, err := a.Send(newMAD(wire.ClassSA, wire.MethodGet, a.TID(low)), mad.SendOptions{Timeout: sim.Second, Done: func(r mad.Result) {
			ends = append(ends, r.Status)
			a.Unregister()
		}})
		require.NoError(t, err)
	}
	p.completeOne()
	for low := range uint32(3) {
		p.Receive(wire.QP1, peer, newMAD(wire.ClassSA, wire.MethodGetResp, a.TID(low)))
	}
	p.drain()
	p.wait(sim.Minute)
	assert.Equal(t, 1, received)
	assert.Equal(t, []mad.Status{mad.OK, mad.Flushed, mad.Flushed}, ends)
}

func TestWindowAndTimersCanBeSet(t *testing.T) {
	profile := rmpp.Profile{Window: 3, AckTimeout: sim.Millisecond, TimeLimit: 5 * sim.Millisecond}
	client, server := newPort(mad.Config{Profile: profile}), newPort(mad.Config{Profile: profile})
	server.register(t, saServer(nil))
	a := client.register(t, saClient(nil))
	_, err := a.SendMessage(saMessage(a.TID(1), make([]byte, 2000)), mad.SendOptions{To: peer, Retries: 1})
	require.NoError(t, err)

	server.Receive(wire.QP1, peer, &client.drain()[0].mad)
	assert.EqualValues(t, 1+3, server.drain()[0].mad.RMPP().LengthOrWindow)
	client.wait(sim.Millisecond)
	assert.Len(t, client.pending, 1)
	server.wait(5 * sim.Millisecond)
	assert.Equal(t, wire.RMPPTotalTimeTooLong, server.drain()[0].mad.RMPP().Status)
}
