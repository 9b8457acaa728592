package hca_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// sharedRig has two connections from a to b, whose QPs at b share an SRQ of 7 requests.
type sharedRig struct {
	*rig
	srq      *hca.SRQ
	from, to [2]*side
}

const sharedSize = 8192 // Of each buffer, whose ID is its offset.

func newSharedRig(t *testing.T, transport wire.Transport) *sharedRig {
	t.Helper()
	setup := rigSetup{transport: transport}
	r := &sharedRig{rig: newRig(t, setup)}
	var err error
	r.srq, err = r.b.pd.CreateSRQ(5, 1)
	require.NoError(t, err)
	for i := range r.from {
		r.from[i], r.to[i] = r.a.another(transport, nil), r.b.another(transport, r.srq)
		r.from[i].connect(r.to[i], &setup)
		r.to[i].connect(r.from[i], &setup)
	}
	r.a.scramble()
	return r
}

// another returns a view of the side that has a new QP.
func (s *side) another(transport wire.Transport, srq *hca.SRQ) *side {
	other := *s
	var err error
	other.qp, err = s.pd.CreateQP(hca.QPConfig{Transport: transport, SendCQ: s.cq, RecvCQ: s.cq, SRQ: srq, Capacity: hca.Capacity{Sends: 100}})
	require.NoError(s.t, err)
	return &other
}

func (r *sharedRig) tryPost(buffer uint64) error {
	return r.srq.PostRecv(hca.RecvRequest{ID: buffer, List: []hca.SGE{r.b.mr.SGE(buffer*sharedSize, sharedSize)}})
}

func (r *sharedRig) share(buffers ...uint64) {
	for _, buffer := range buffers {
		require.NoError(r.t, r.tryPost(buffer))
	}
}

func (r *sharedRig) send(connection int, size uint32) {
	r.from[connection].post(r.from[connection].request(hca.Send, uint64(connection), size))
}

func (r *sharedRig) completedIDs() (ids []uint64) {
	r.run()
	for _, c := range r.b.poll() {
		ids = append(ids, c.ID)
	}
	return ids
}

// stallMessage starts a message on connection 0 whose last packet never comes, so that its QP holds a request.
func (r *sharedRig) stallMessage() {
	r.lose(fabric.Matcher{}.Where(fabric.OpcodeField, uint64(wire.RC.Opcode(wire.SendLast))), 0, 0)
	r.send(0, 1000)
	r.bed.RunFor(100 * sim.Microsecond)
}

func TestQPsKeepTheirSharedRequestsWhileMessagesInterleave(t *testing.T) {
	for _, transport := range []wire.Transport{wire.RC, wire.UC} {
		r := newSharedRig(t, transport)
		r.share(0, 1, 2, 3, 4, 5, 6)
		lastOfLong := fabric.Matcher{}.Where(fabric.OpcodeField, uint64(transport.Opcode(wire.SendLast))).Where(fabric.QPField, uint64(r.to[0].qp.Number()))
		r.inject("late", fabric.PacketFault{Harm: fabric.Delay, Match: lastOfLong, By: 20 * sim.Microsecond, Rate: sim.Certain})
		// Requests complete out of order, so over several laps the list of free slots is shuffled.
		for lap := range uint64(10) {
			r.send(0, sharedSize)
			r.send(1, 600)
			r.run()
			got := r.b.poll()
			require.Len(t, got, 2)
			long, short := 2*lap, 2*lap+1
			assert.Equal(t, [2]uint64{short, long}, [2]uint64{got[0].ID, got[1].ID})
			assert.Equal(t, [2]wire.QPN{r.to[1].qp.Number(), r.to[0].qp.Number()}, [2]wire.QPN{got[0].QP, got[1].QP})
			assert.Equal(t, r.a.memory[:sharedSize], r.b.memory[long*sharedSize:][:sharedSize])
			assert.Equal(t, r.a.memory[1:601], r.b.memory[short*sharedSize:][:600])
			r.share(long+7, short+7)
			require.ErrorIs(t, r.tryPost(0), hca.ErrNoRoom)
		}
	}
}

func TestAnEmptySRQMakesRCWaitAndUDDrop(t *testing.T) {
	for transport, want := range map[wire.Transport][]uint64{wire.RC: {3}, wire.UD: nil} {
		r := newSharedRig(t, transport)
		drops := r.record(fabric.On(fabric.Drop))
		r.send(0, 8)
		r.bed.RunFor(100 * sim.Microsecond)
		require.Len(t, *drops, 1)
		assert.Equal(t, fabric.NoBuffer, (*drops)[0].reason)
		r.share(3)
		assert.Equal(t, want, r.completedIDs(), "%v", transport)
	}
}

func TestTheLimitOfAnSRQRaisesOneEvent(t *testing.T) {
	r := newSharedRig(t, wire.UD)
	r.share(0, 1, 2, 3, 4)
	require.NoError(t, r.srq.SetLimit(3))
	var events []hca.Event
	r.b.context.OnEvent(func(e hca.Event) { events = append(events, e) })
	for sent, want := range []int{0, 0, 1, 1, 1} { // The third message leaves two requests.
		r.send(sent%2, 8)
		r.run()
		assert.Len(t, events, want, "after message %d", sent+1)
		assert.Equal(t, 3*(1-want), r.srq.Limit())
	}
	assert.Equal(t, []hca.Event{{Kind: hca.SRQLimitReached, SRQ: r.srq}}, events)
}

func TestAFailedQPFlushesOnlyTheSharedRequestThatItHolds(t *testing.T) {
	r := newSharedRig(t, wire.RC)
	r.share(0, 1, 2)
	r.stallMessage()
	var flushed []hca.Completion
	r.b.context.OnEvent(func(e hca.Event) {
		assert.Equal(t, hca.Event{Kind: hca.QPLastWQEReached, QP: r.to[0].qp}, e)
		require.Empty(t, flushed, "the event comes once")
		flushed = r.b.poll()
	})
	for range 2 {
		require.NoError(t, r.to[0].qp.Modify(hca.Error, hca.Attributes{}))
	}
	r.send(1, 8)
	r.bed.RunFor(sim.Millisecond)
	require.NotEmpty(t, flushed)
	assert.Equal(t, hca.Completion{ID: 0, QP: r.to[0].qp.Number(), Status: hca.Flushed}, flushed[0])
	rest := slices.Concat(flushed[1:], r.b.poll())
	require.Len(t, rest, 1)
	assert.Equal(t, [2]uint64{1, uint64(hca.Success)}, [2]uint64{rest[0].ID, uint64(rest[0].Status)})
}

func TestADestroyedQPCostsItsSRQNoSlot(t *testing.T) {
	r := newSharedRig(t, wire.RC)
	r.share(0, 1, 2, 3, 4, 5, 6)
	r.send(0, 8) // Its completion is never polled, and goes with the QP.
	r.stallMessage()
	require.NoError(t, r.to[0].qp.Destroy())
	r.share(7)
	for range 7 {
		r.send(1, 8)
	}
	assert.Equal(t, []uint64{1, 2, 3, 4, 5, 6, 7}, r.completedIDs())
}

func TestMisuseOfAnSRQIsRefused(t *testing.T) {
	r := newSharedRig(t, wire.RC)
	_, err := r.b.pd.CreateSRQ(0, 1)
	require.ErrorIs(t, err, hca.ErrInvalid)
	_, err = r.b.pd.CreateSRQ(1, 32)
	require.ErrorIs(t, err, hca.ErrInvalid)
	_, err = r.a.pd.CreateQP(hca.QPConfig{SendCQ: r.a.cq, RecvCQ: r.a.cq, SRQ: r.srq})
	require.ErrorIs(t, err, hca.ErrInvalid)
	require.ErrorIs(t, r.to[0].qp.PostRecv(hca.RecvRequest{}), hca.ErrInvalid)
	require.ErrorIs(t, r.srq.PostRecv(hca.RecvRequest{List: make([]hca.SGE, 2)}), hca.ErrNoRoom)
	require.ErrorIs(t, r.srq.SetLimit(8), hca.ErrInvalid)
	require.ErrorIs(t, r.srq.Destroy(), hca.ErrBusy)
	for _, to := range r.to {
		require.NoError(t, to.qp.Destroy())
	}
	require.NoError(t, r.srq.Destroy())
	require.ErrorIs(t, r.tryPost(0), hca.ErrInvalid)
}
