package hca_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

func TestAnArmedCQInterruptsOnce(t *testing.T) {
	r := newRig(t, rigSetup{})
	interrupts := 0
	arm := func(solicitedOnly bool) { require.NoError(t, r.b.cq.Arm(solicitedOnly, func() { interrupts++ })) }
	send := func(flags hca.SendFlags) {
		request := r.a.request(hca.Send, 0, 8)
		request.Flags = flags
		r.b.receive(0, 8)
		r.a.post(request)
		r.run()
	}
	for lap := range 5 { // The sequence number of arming has two bits.
		arm(false)
		send(0)
		send(0)
		require.Equal(t, 3*lap+1, interrupts)

		arm(false)
		r.run()
		require.Equal(t, 3*lap+2, interrupts, "completions wait unpolled")

		arm(true)
		send(0)
		require.Equal(t, 3*lap+2, interrupts, "none is solicited")
		send(hca.Solicited)
		require.Equal(t, 3*lap+3, interrupts)
		require.Len(t, r.b.poll(), 4)
	}
}

func TestOverrunBreaksTheCQAndItsQP(t *testing.T) {
	r := newRig(t, rigSetup{cqEntries: 3})
	for range r.a.cq.Capacity() {
		r.a.post(r.a.request(hca.Write, 0, 8))
	}
	r.run()
	require.Empty(t, r.a.events)
	r.a.post(r.a.request(hca.Write, 0, 8))
	r.run()
	assert.Equal(t, []hca.EventKind{hca.CQOverrun, hca.QPFatal}, r.a.events)
	assert.Equal(t, hca.Error, r.a.qp.State())
	assert.Equal(t, make([]hca.Status, 3), r.a.statuses())
}

func TestACompletionCannotBePolledBeforeItLands(t *testing.T) {
	spinning, polling := newRig(t, rigSetup{}), newRig(t, rigSetup{})
	var lands sim.Duration
	spinning.a.cq.Spin(func() { lands = spinning.now() })
	spinning.a.post(spinning.a.request(hca.Write, 0, 8))
	spinning.run()

	polling.a.post(polling.a.request(hca.Write, 0, 8))
	polling.bed.RunFor(lands - 1)
	assert.Empty(t, polling.a.poll())
	polling.bed.RunFor(1)
	assert.Len(t, polling.a.poll(), 1)
}

func TestASlowPollerSetsThePace(t *testing.T) {
	r := newRig(t, rigSetup{hca: hca.Config{Tune: func(a *hca.Adapter) { a.PollTime = 5 * sim.Microsecond }}})
	var times []sim.Duration
	r.a.cq.Spin(func() {
		require.Equal(t, 1, r.a.cq.Poll(make([]hca.Completion, 1)))
		times = append(times, r.now())
	})
	for range 4 {
		r.a.post(r.a.request(hca.Write, 0, 8))
	}
	r.run()
	require.Len(t, times, 4)
	assert.Equal(t, 15*sim.Microsecond, times[3]-times[0])
}
