package hca_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// The 2012 BlueFlame patch sent a request with too much inline data without its payload, reported no bad request, let a
// later one erase the error, and accepted inline reads and atomics.
func TestAChainStopsAtItsFirstBadRequest(t *testing.T) {
	for _, tc := range []struct {
		name      string
		transport wire.Transport
		spoil     func(*hca.SendRequest)
		want      error
	}{
		{"too much inline data", wire.RC, func(r *hca.SendRequest) { r.List[0].Length = 449 }, hca.ErrNoRoom},
		{"inline read", wire.RC, func(r *hca.SendRequest) { r.Opcode = hca.Read }, hca.ErrInvalid},
		{"inline atomic", wire.RC, func(r *hca.SendRequest) { r.Opcode = hca.FetchAdd }, hca.ErrInvalid},
		{"inline from nowhere", wire.RC, func(r *hca.SendRequest) { r.List[0].Address = 8 }, hca.ErrInvalid},
		{"long list", wire.RC, func(r *hca.SendRequest) { r.List = make([]hca.SGE, 33) }, hca.ErrNoRoom},
		{"entry of 2 GiB", wire.RC, func(r *hca.SendRequest) { r.Flags, r.List[0].Length = 0, 1<<31 }, hca.ErrInvalid},
		{"atomic without a list", wire.RC, func(r *hca.SendRequest) { r.Opcode, r.Flags, r.List = hca.FetchAdd, 0, nil }, hca.ErrInvalid},
		{"no such opcode", wire.RC, func(r *hca.SendRequest) { r.Opcode = 77 }, hca.ErrInvalid},
		{"read on UC", wire.UC, func(r *hca.SendRequest) { r.Opcode, r.Flags = hca.Read, 0 }, hca.ErrInvalid},
		{"write on UD", wire.UD, func(r *hca.SendRequest) { r.Opcode = hca.Write }, hca.ErrInvalid},
		{"datagram without an address", wire.UD, func(r *hca.SendRequest) { r.AH = nil }, hca.ErrInvalid},
	} {
		for _, driver := range []hca.Driver{hca.User, hca.Kernel2012} {
			t.Run(tc.name+" "+driver.String(), func(t *testing.T) {
				r := newRig(t, rigSetup{transport: tc.transport, hca: hca.Config{Driver: driver}})
				sent := r.record(r.a.sent())
				r.b.receive(0, 100)
				bad := r.a.inline(hca.Send, 0, 8)
				tc.spoil(&bad)
				err := r.a.qp.PostSend(r.a.inline(hca.Send, 0, 5), bad, r.a.inline(hca.Send, 0, 9))
				r.run()

				var refusal *hca.PostError
				require.ErrorAs(t, err, &refusal)
				require.ErrorIs(t, err, tc.want)
				assert.Equal(t, 1, refusal.Index)
				require.Len(t, *sent, 1)
				assert.Equal(t, 5, (*sent)[0].size)
				assert.Len(t, r.a.poll(), 1)
				// The patch pushed the unfinished WQE of the request that failed.
				assert.Equal(t, hca.Counters{BlueFlamePosts: 1}, r.a.qp.Counters())
			})
		}
	}
}

func TestUnsignalledSendsKeepTheirSlotsUntilALaterOneIsPolled(t *testing.T) {
	r := newRig(t, rigSetup{qp: func(c *hca.QPConfig) { c.SignalAll = false }})
	slots := r.a.qp.Capacity().Sends
	for range 600 { // Enough for the 16 bits of a CQE's index to wrap.
		for i := range slots {
			request := r.a.request(hca.Write, uint64(i), 0)
			if i == slots-1 {
				request.Flags = hca.Signaled
			}
			r.a.post(request)
		}
		r.run()
		require.ErrorIs(t, r.a.qp.PostSend(r.a.request(hca.Write, 0, 1)), hca.ErrNoRoom)
		require.Equal(t, []hca.Completion{{ID: uint64(slots - 1), QP: r.a.qp.Number(), Opcode: hca.Write}}, r.a.poll())
	}
}

func TestAFailedRequestHasTheStatusThatVerbsUsersKnow(t *testing.T) {
	region := func(pd *hca.PD, access hca.Access) *hca.MR {
		mr, err := pd.ReserveMR(1000, access)
		require.NoError(t, err)
		return mr
	}
	aim := func(q *hca.SendRequest, mr *hca.MR) { q.RemoteAddress, q.RKey = mr.Address(), mr.RKey() }
	violation, invalid := []hca.EventKind{hca.QPAccessViolation}, []hca.EventKind{hca.QPInvalidRequest}
	for _, tc := range []struct {
		name     string
		opcode   hca.Opcode
		spoil    func(*rig, *hca.SendRequest)
		want     hca.Status
		events   []hca.EventKind
		received []hca.Status
	}{
		{name: "wrong local key", opcode: hca.Write, spoil: func(_ *rig, q *hca.SendRequest) { q.List[0].Key++ }, want: hca.LocalProtectionError},
		{name: "past the local region", opcode: hca.Write, want: hca.LocalProtectionError, spoil: func(r *rig, q *hca.SendRequest) {
			q.List[0] = r.a.mr.SGE(memorySize-7, 8)
		}},
		{name: "region of another domain", opcode: hca.Write, want: hca.LocalProtectionError, spoil: func(r *rig, q *hca.SendRequest) {
			other, err := r.a.context.AllocPD()
			require.NoError(t, err)
			q.List[0] = region(other, anyAccess).SGE(0, 8)
		}},
		{name: "read into read-only memory", opcode: hca.Read, want: hca.LocalProtectionError, spoil: func(r *rig, q *hca.SendRequest) {
			q.List[0] = region(r.a.pd, 0).SGE(0, 8)
		}},
		{name: "short atomic", opcode: hca.FetchAdd, spoil: func(_ *rig, q *hca.SendRequest) { q.List[0].Length = 4 }, want: hca.LocalLengthError},
		{name: "wrong remote key", opcode: hca.Write, spoil: func(_ *rig, q *hca.SendRequest) { q.RKey++ }, want: hca.RemoteAccessError, events: violation},
		{name: "past the remote region", opcode: hca.Read, want: hca.RemoteAccessError, events: violation, spoil: func(_ *rig, q *hca.SendRequest) {
			q.RemoteAddress += memorySize - 7
		}},
		{name: "no right to write", opcode: hca.Write, want: hca.RemoteAccessError, events: violation, spoil: func(r *rig, q *hca.SendRequest) {
			aim(q, region(r.b.pd, anyAccess&^hca.RemoteWrite))
		}},
		{name: "no right to add", opcode: hca.FetchAdd, want: hca.RemoteAccessError, events: violation, spoil: func(r *rig, q *hca.SendRequest) {
			aim(q, region(r.b.pd, anyAccess&^hca.RemoteAtomic))
		}},
		{name: "deregistered", opcode: hca.Read, want: hca.RemoteAccessError, events: violation, spoil: func(r *rig, q *hca.SendRequest) {
			gone := region(r.b.pd, anyAccess)
			require.NoError(t, gone.Deregister())
			aim(q, gone)
		}},
		{name: "the QP forbids it", opcode: hca.FetchAdd, want: hca.RemoteAccessError, events: violation, spoil: func(r *rig, _ *hca.SendRequest) {
			require.NoError(t, r.b.qp.Modify(hca.ReadyToSend, hca.Attributes{Access: hca.RemoteRead}))
		}},
		{name: "unaligned atomic", opcode: hca.FetchAdd, spoil: func(_ *rig, q *hca.SendRequest) { q.RemoteAddress++ }, want: hca.RemoteInvalidRequest, events: invalid},
		{
			name: "short receive buffer", want: hca.RemoteInvalidRequest, received: []hca.Status{hca.LocalLengthError},
			spoil: func(r *rig, _ *hca.SendRequest) { r.b.receive(0, 7) },
		},
		{
			name: "receive buffer out of bounds", want: hca.RemoteOperationError, received: []hca.Status{hca.LocalProtectionError},
			spoil: func(r *rig, _ *hca.SendRequest) { r.b.receive(memorySize, 8) },
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, rigSetup{})
			r.a.scramble()
			bad := r.a.request(tc.opcode, 0, 8)
			tc.spoil(r, &bad)
			r.a.post(r.a.request(hca.Read, 1000, 40000), bad, r.a.request(hca.Write, 64, 8))
			r.run()
			assert.Equal(t, []hca.Status{hca.Success, tc.want, hca.Flushed}, r.a.statuses())
			assert.Equal(t, hca.Error, r.a.qp.State())
			assert.Equal(t, tc.events, r.b.events)
			assert.Equal(t, tc.received, r.b.statuses())
			assert.Equal(t, make([]byte, 100), r.b.memory[:100], "something was written")
		})
	}
}

func TestDeregisteringFailsTheRequestsUnderWay(t *testing.T) {
	for _, tc := range []struct {
		opcode hca.Opcode
		remote bool
		want   hca.Status
	}{
		{hca.Write, false, hca.LocalProtectionError}, {hca.Read, false, hca.LocalProtectionError},
		{hca.Write, true, hca.RemoteAccessError}, {hca.Read, true, hca.RemoteAccessError},
	} {
		r := newRig(t, rigSetup{})
		r.a.post(r.a.request(tc.opcode, 0, memorySize))
		r.bed.RunFor(10 * sim.Microsecond)
		require.NoError(t, map[bool]*side{false: r.a, true: r.b}[tc.remote].mr.Deregister())
		r.run()
		assert.Equal(t, []hca.Status{tc.want}, r.a.statuses(), "%+v", tc)
	}
}

func TestADatagramErrorStopsOnlyTheSending(t *testing.T) {
	r := newRig(t, rigSetup{transport: wire.UD})
	r.a.receive(0, 100)
	r.b.receive(0, 100)
	r.a.post(r.a.request(hca.Send, 0, 4097), r.a.request(hca.Send, 0, 8))
	r.run()
	assert.Equal(t, []hca.Status{hca.LocalLengthError, hca.Flushed}, r.a.statuses())
	require.Equal(t, hca.SendError, r.a.qp.State())

	r.b.post(r.b.request(hca.Send, 0, 8))
	r.run()
	assert.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
	require.NoError(t, r.a.qp.Modify(hca.ReadyToSend, r.a.attributes))
	r.a.post(r.a.request(hca.Send, 0, 8))
	r.run()
	assert.Len(t, r.b.poll(), 2)
}

func TestAnUnreliableQPOutlivesAMessageThatIsTooLong(t *testing.T) {
	for transport, tooLong := range map[wire.Transport]uint32{wire.UD: 400, wire.UC: 1000} {
		r := newRig(t, rigSetup{transport: transport})
		r.b.receive(0, 300)
		r.b.receive(1000, 300)
		r.a.post(r.a.request(hca.Send, 0, tooLong), r.a.request(hca.Send, 0, 100))
		r.run()
		assert.Equal(t, []hca.Status{hca.LocalLengthError, hca.Success}, r.b.statuses(), transport)
		assert.Equal(t, hca.ReadyToSend, r.b.qp.State(), transport)
	}
}

func TestAQPGoesThroughItsStatesInOrder(t *testing.T) {
	r := newRig(t, rigSetup{})
	qp, attributes := r.a.qp, r.a.attributes
	send := func() error { return qp.PostSend(r.a.request(hca.Write, 0, 8)) }
	require.NoError(t, qp.Modify(hca.Reset, attributes))
	require.ErrorIs(t, qp.PostRecv(hca.RecvRequest{}), hca.ErrInvalid)
	for _, next := range []hca.State{hca.Init, hca.ReadyToReceive, hca.ReadyToSend} {
		require.ErrorIs(t, send(), hca.ErrInvalid)
		require.ErrorIs(t, qp.Modify(next+1, attributes), hca.ErrInvalid)
		require.ErrorIs(t, qp.Modify(next, hca.Attributes{Retries: 8}), hca.ErrInvalid)
		require.NoError(t, qp.Modify(next, attributes))
		if next == hca.ReadyToReceive {
			r.b.post(r.b.request(hca.Write, 0, 8), r.b.request(hca.Write, 0, 8))
			r.run()
			assert.Equal(t, []hca.EventKind{hca.QPEstablished}, r.a.events)
		}
	}
	require.NoError(t, send())
	r.run()
	assert.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
}

func TestAResetAtAnyMomentLeavesNoTrace(t *testing.T) {
	for _, transport := range []wire.Transport{wire.RC, wire.UC, wire.UD} {
		for wait := sim.Duration(0); wait < 4*sim.Microsecond; wait += 150 * sim.Nanosecond {
			r := newRig(t, rigSetup{transport: transport})
			for range 5 {
				r.b.receive(0, 1000)
				r.a.post(r.a.inline(hca.Send, 1, 8))
			}
			r.bed.RunFor(wait)
			for _, s := range []*side{r.a, r.b} {
				s.attributes.SendPSN, s.attributes.RecvPSN = 1000, 1000
				require.NoError(t, s.qp.Modify(hca.Reset, s.attributes))
				require.NoError(t, s.qp.Connect(s.attributes))
			}
			r.b.receive(0, 1000)
			r.a.post(r.a.request(hca.Send, 2, 9))
			r.run()
			require.Equal(t, []hca.Completion{{ID: 2, QP: r.a.qp.Number(), Bytes: 9}}, r.a.poll(), "%v after %v", transport, wait)
		}
	}
}

func TestWhatIsInUseCannotBeDestroyed(t *testing.T) {
	r := newRig(t, rigSetup{})
	s, drops := r.b, r.record(fabric.On(fabric.Drop).Where(fabric.ReasonField, uint64(fabric.NoRoute)))
	s.post(s.request(hca.Write, 0, 8))
	r.run()
	for _, destroy := range []func() error{s.context.Close, s.pd.Dealloc, s.cq.Destroy} {
		require.ErrorIs(t, destroy(), hca.ErrBusy)
	}
	require.NoError(t, s.qp.Destroy())
	assert.Empty(t, s.poll())
	for _, destroy := range []func() error{s.mr.Deregister, s.pd.Dealloc, s.cq.Destroy, s.context.Close} {
		require.NoError(t, destroy())
		require.ErrorIs(t, destroy(), hca.ErrInvalid)
	}
	require.ErrorIs(t, s.qp.PostSend(hca.SendRequest{}), hca.ErrInvalid)

	r.a.post(r.a.request(hca.Write, 0, 8))
	r.run()
	assert.Equal(t, []hca.Status{hca.RetriesExceeded}, r.a.statuses())
	assert.Len(t, *drops, 8)
}

func TestImpossibleResourcesAreRefused(t *testing.T) {
	r := newRig(t, rigSetup{})
	s := r.a
	for _, config := range []hca.QPConfig{
		{}, {SendCQ: s.cq, RecvCQ: r.b.cq}, {SendCQ: s.cq, RecvCQ: s.cq, Transport: 1},
		{SendCQ: s.cq, RecvCQ: s.cq, Capacity: hca.Capacity{Sends: hca.MaxRequests + 1}},
		{SendCQ: s.cq, RecvCQ: s.cq, Capacity: hca.Capacity{RecvSGEs: 33}},
		{SendCQ: s.cq, RecvCQ: s.cq, Capacity: hca.Capacity{Inline: 913}},
	} {
		_, err := s.pd.CreateQP(config)
		require.ErrorIs(t, err, hca.ErrInvalid, "%+v", config)
	}
	for _, err := range []error{
		second(s.context.CreateCQ(0)), second(s.pd.RegisterMR(nil, 0)), second(s.pd.ReserveMR(8, hca.RemoteWrite)),
		second(s.pd.CreateAH(2, s.attributes.Route)), second(s.pd.CreateAH(1, hca.Route{})), second(s.pd.CreateAH(1, hca.Route{DLID: 1, SL: 16})),
	} {
		require.ErrorIs(t, err, hca.ErrInvalid)
	}
	for range s.qp.Capacity().Receives {
		s.receive(0, 8)
	}
	require.ErrorIs(t, s.qp.PostRecv(hca.RecvRequest{}), hca.ErrNoRoom)

	for want, config := range map[string]hca.Config{
		"no model cx9":    {Model: 9},
		"not a PCIe slot": {Tune: func(a *hca.Adapter) { a.PCIe.Lanes = 3 }},
		"above 0":         {Tune: func(a *hca.Adapter) { a.PCIeReads = 0 }},
		"negative":        {Tune: func(a *hca.Adapter) { a.PostTime = -1 }},
	} {
		_, err := testbed.New(r.bed.Topology(), testbed.Options{Node: func(_ *topo.Node, c *testbed.NodeConfig) { c.HCA = config }})
		require.ErrorContains(t, err, want)
	}
}

func second[T any](_ T, err error) error { return err }
