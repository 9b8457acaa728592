package hca_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// shapes lists packets as opcode and payload size.
func shapes(packets []seen) (list []string) {
	for _, p := range packets {
		list = append(list, fmt.Sprint(p.BTH.Opcode, " ", p.size))
	}
	return list
}

func TestMessagesAreCutAtTheMTUAndArriveIntact(t *testing.T) {
	for _, tc := range []struct {
		transport     wire.Transport
		opcode        hca.Opcode
		size          uint32
		sent, answers []string
	}{
		{wire.RC, hca.Send, 0, []string{"rc_send_only 0"}, []string{"rc_ack 0"}},
		{wire.RC, hca.Send, 256, []string{"rc_send_only 256"}, []string{"rc_ack 0"}},
		{wire.RC, hca.SendImmediate, 513, []string{"rc_send_first 256", "rc_send_middle 256", "rc_send_last_immediate 1"}, []string{"rc_ack 0"}},
		{wire.RC, hca.Write, 512, []string{"rc_write_first 256", "rc_write_last 256"}, []string{"rc_ack 0"}},
		{wire.RC, hca.WriteImmediate, 7, []string{"rc_write_only_immediate 7"}, []string{"rc_ack 0"}},
		{wire.RC, hca.Read, 0, []string{"rc_read_request 0"}, []string{"rc_read_response_only 0"}},
		{
			wire.RC, hca.Read, 600, []string{"rc_read_request 0"},
			[]string{"rc_read_response_first 256", "rc_read_response_middle 256", "rc_read_response_last 88"},
		},
		{wire.UC, hca.Send, 257, []string{"uc_send_first 256", "uc_send_last 1"}, nil},
		{wire.UC, hca.WriteImmediate, 600, []string{"uc_write_first 256", "uc_write_middle 256", "uc_write_last_immediate 88"}, nil},
	} {
		t.Run(fmt.Sprint(tc.transport, " ", tc.opcode, " ", tc.size), func(t *testing.T) {
			r := newRig(t, rigSetup{transport: tc.transport})
			r.a.scramble()
			r.b.scramble()
			sent, answers, beyond := r.record(r.a.sent()), r.record(r.b.sent()), slices.Clone(r.b.memory[10+tc.size:][:64])
			r.b.receive(10, 1000)
			request := r.a.request(tc.opcode, 10, tc.size)
			request.Immediate = 0xfeed
			r.a.post(request)
			r.run()

			assert.Equal(t, tc.sent, shapes(*sent))
			assert.Equal(t, tc.answers, shapes(*answers))
			assert.Equal(t, r.a.memory[10:][:tc.size], r.b.memory[10:][:tc.size])
			assert.Equal(t, beyond, r.b.memory[10+tc.size:][:64])
			assert.Equal(t, []hca.Completion{{ID: 10, QP: r.a.qp.Number(), Opcode: tc.opcode, Bytes: tc.size}}, r.a.poll())

			want := hca.Completion{ID: 10, QP: r.b.qp.Number(), Opcode: hca.Receive, Bytes: tc.size, Source: r.b.attributes.Route}
			switch tc.opcode {
			case hca.Write, hca.Read:
				assert.Empty(t, r.b.poll())
				return
			case hca.WriteImmediate:
				want.Opcode, want.HasImmediate, want.Immediate = hca.ReceiveWriteImmediate, true, 0xfeed
			case hca.SendImmediate:
				want.HasImmediate, want.Immediate = true, 0xfeed
			}
			assert.Equal(t, []hca.Completion{want}, r.b.poll())
		})
	}
}

func TestAConnectionWithAGlobalRouteHasItsGRHInEveryPacket(t *testing.T) {
	grh := &wire.GRH{HopLimit: 1, DGID: wire.NewGID(wire.DefaultGIDPrefix, 7)}
	r := newRig(t, rigSetup{})
	requests, answers := r.record(r.a.sent()), r.record(r.b.sent())
	for _, s := range []*side{r.a, r.b} {
		s.attributes.Route.GRH = grh
		require.NoError(t, s.qp.Modify(hca.Reset, s.attributes))
		require.NoError(t, s.qp.Connect(s.attributes))
	}
	r.a.post(r.a.request(hca.Write, 0, 300))
	r.run()
	require.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
	for _, p := range append(*requests, *answers...) {
		assert.Same(t, grh, p.GRH)
	}
}

func TestListsAreGatheredAndScattered(t *testing.T) {
	for _, flags := range []hca.SendFlags{0, hca.Inline} {
		r := newRig(t, rigSetup{})
		r.a.scramble()
		zeros, err := r.a.pd.ReserveMR(100, 0)
		require.NoError(t, err)
		require.NoError(t, r.b.qp.PostRecv(hca.RecvRequest{List: []hca.SGE{r.b.mr.SGE(500, 30), r.b.mr.SGE(0, 0), r.b.mr.SGE(100, 300)}}))
		want := slices.Concat(r.a.memory[900:970], make([]byte, 50), r.a.memory[3:103])
		r.a.post(hca.SendRequest{Flags: flags, List: []hca.SGE{r.a.mr.SGE(900, 70), zeros.SGE(0, 50), r.a.mr.SGE(3, 100)}})
		if flags == hca.Inline {
			clear(r.a.memory) // The buffer is free as soon as the call returns.
		}
		r.run()
		assert.Equal(t, want, slices.Concat(r.b.memory[500:530], r.b.memory[100:290]))
	}
}

func TestAtomicsReturnWhatTheyFound(t *testing.T) {
	r := newRig(t, rigSetup{})
	word := binary.LittleEndian
	word.PutUint64(r.b.memory, 40)
	for i, tc := range []struct {
		opcode           hca.Opcode
		operand, compare uint64
	}{{hca.FetchAdd, 2, 0}, {hca.CompareSwap, 99, 41}, {hca.CompareSwap, 7, 42}} {
		request := r.a.request(tc.opcode, uint64(8*i), 8)
		request.RemoteAddress, request.Operand, request.Compare = r.b.mr.Address(), tc.operand, tc.compare
		r.a.post(request)
	}
	r.run()
	assert.Equal(t, []uint64{40, 42, 42, 7}, []uint64{word.Uint64(r.a.memory), word.Uint64(r.a.memory[8:]), word.Uint64(r.a.memory[16:]), word.Uint64(r.b.memory)})
}

func TestDatagramsNeedTheQKeyAndABuffer(t *testing.T) {
	r := newRig(t, rigSetup{transport: wire.UD})
	r.a.scramble()
	drops := r.record(fabric.On(fabric.Drop))
	r.b.receive(0, 5000)
	r.b.receive(5000, 5000)
	for _, key := range []wire.QKey{testQKey + 1, testQKey, 0x80000000, testQKey} {
		request := r.a.request(hca.Send, 0, 4096)
		request.QKey = key
		r.a.post(request)
	}
	r.run()

	assert.Equal(t, make([]hca.Status, 4), r.a.statuses(), "the sender learns of no loss")
	require.Len(t, *drops, 2)
	assert.Equal(t, []fabric.DropReason{fabric.BadQKey, fabric.NoBuffer}, []fabric.DropReason{(*drops)[0].reason, (*drops)[1].reason})
	assert.EqualValues(t, 1, attr.PortInfoOf(r.b.hca.SMA(), 1).QKeyViolations)
	received := r.b.poll()
	require.Len(t, received, 2)
	assert.Equal(t, hca.Completion{
		ID: 5000, QP: r.b.qp.Number(), Opcode: hca.Receive, Bytes: 40 + 4096, SourceQP: r.a.qp.Number(), Source: r.b.attributes.Route,
	}, received[1])
	assert.Equal(t, r.a.memory[:4096], r.b.memory[40:][:4096])
}

func TestUCLosesOnlyTheMessageWithTheGap(t *testing.T) {
	r := newRig(t, rigSetup{transport: wire.UC})
	r.a.scramble()
	r.lose(r.a.sent(), 1, 1)
	r.b.receive(0, 1000)
	r.b.receive(1000, 1000)
	r.a.post(r.a.request(hca.Send, 0, 700), r.a.request(hca.Send, 2000, 600))
	r.run()
	received := r.b.poll()
	require.Len(t, received, 1)
	assert.Equal(t, uint32(600), received[0].Bytes)
	assert.Equal(t, r.a.memory[2000:2600], r.b.memory[:600], "it takes the buffer that the lost one began to fill")
}

func TestAFenceWaitsForReads(t *testing.T) {
	for _, flags := range []hca.SendFlags{0, hca.Fence} {
		r := newRig(t, rigSetup{})
		r.b.scramble()
		echo := r.a.request(hca.Write, 0, 8)
		echo.RemoteAddress, echo.Flags = r.b.mr.Address()+100, flags
		r.a.post(r.a.request(hca.Read, 0, 8), echo)
		r.run()
		assert.Equal(t, flags == hca.Fence, slices.Equal(r.b.memory[:8], r.b.memory[100:108]))
	}
}

func TestOutstandingReadsAreBounded(t *testing.T) {
	r := newRig(t, rigSetup{attributes: func(a *hca.Attributes) { a.Reads = 2 }})
	outstanding, most := 0, 0
	r.bed.Fabric().Observe(fabric.On(fabric.Tx, fabric.Rx).Where(fabric.NodeField, uint64(r.a.hca.Node().Index())), func(e *fabric.Event) {
		outstanding += map[fabric.EventKind]int{fabric.Tx: 1, fabric.Rx: -1}[e.Kind]
		most = max(most, outstanding)
	})
	for range 10 {
		r.a.post(r.a.request(hca.Read, 0, 8))
	}
	r.run()
	assert.Len(t, r.a.poll(), 10)
	assert.Equal(t, 2, most)
}

func TestQPsShareThePortPacketByPacket(t *testing.T) {
	setup := rigSetup{}
	r := newRig(t, setup)
	late, lateFar := openSide(t, r.a.hca, &setup), openSide(t, r.b.hca, &setup)
	late.connect(lateFar, &setup)
	lateFar.connect(late, &setup)
	sent := r.record(r.a.sent())

	r.a.post(r.a.request(hca.Write, 0, 1000*256))
	r.bed.RunFor(5 * sim.Microsecond)
	late.post(late.request(hca.Write, 0, 100*256))
	r.run()

	first := slices.IndexFunc(*sent, func(p seen) bool { return p.BTH.DestQP == lateFar.qp.Number() })
	assert.Less(t, first, 150, "it waits only for what the send buffer holds")
	for i, p := range (*sent)[first:][:200] {
		require.Equal(t, i%2 == 0, p.BTH.DestQP == lateFar.qp.Number(), "packet %d", i)
	}
}

func TestSteadyTrafficAllocatesNothing(t *testing.T) {
	r := newRig(t, rigSetup{cqEntries: 15})
	requests := []hca.SendRequest{r.a.request(hca.Write, 0, 4096), r.a.inline(hca.Send, 0, 100), r.a.request(hca.Read, 0, 600), r.a.request(hca.FetchAdd, 0, 8)}
	buffer, polled := hca.RecvRequest{List: []hca.SGE{r.b.mr.SGE(0, 100)}}, make([]hca.Completion, 8)
	var completed int
	round := func() {
		if r.b.qp.PostRecv(buffer) != nil || r.a.qp.PostSend(requests...) != nil {
			t.Fatal("a post was refused")
		}
		r.bed.Engine().Run(sim.Never)
		completed += r.a.cq.Poll(polled) + r.b.cq.Poll(polled)
	}
	for range 200 { // A lap of every ring.
		round()
	}
	assert.Zero(t, testing.AllocsPerRun(99, round))
	assert.Equal(t, 300*5, completed)
}

func TestLaterPostsDoNotDelayAnEarlierMessage(t *testing.T) {
	firstLeaves := func(posts int) sim.Time {
		r := newRig(t, rigSetup{hca: hca.Config{Model: hca.ConnectX2}})
		sent := r.record(r.a.sent())
		r.a.post(r.a.request(hca.Write, 0, 8))
		for range posts {
			r.a.post(r.a.inline(hca.Write, 0, 200))
		}
		r.run()
		return (*sent)[0].at
	}
	assert.Equal(t, firstLeaves(0), firstLeaves(90))
}
