package hca_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// numbers lists packets by their distance from the first.
func numbers(packets []seen) (list []int) {
	for _, p := range packets {
		list = append(list, int((p.BTH.PSN-packets[0].BTH.PSN)&0xffffff))
	}
	return list
}

func TestAGapGetsOneNAKAndTheSenderGoesBack(t *testing.T) {
	r := newRig(t, rigSetup{})
	sent, answers := r.record(r.a.sent()), r.record(r.b.sent())
	r.lose(r.a.sent(), 2, 1)
	r.a.post(r.a.request(hca.Write, 0, 6*256))
	r.run()

	assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 2, 3, 4, 5}, numbers(*sent))
	require.Len(t, *answers, 2)
	assert.Equal(t, wire.NewAETH(0x60, 0), (*answers)[0].AETH)
	assert.Equal(t, (*sent)[2].BTH.PSN, (*answers)[0].BTH.PSN)
	assert.Equal(t, wire.NewAETH(0x1f, 1), (*answers)[1].AETH)
	assert.Equal(t, uint64(4), r.a.qp.Counters().Retransmits)
	assert.Less(t, r.now(), 10*sim.Microsecond, "no time-out was needed")
}

func TestAReadAsksAgainOnlyForWhatIsMissing(t *testing.T) {
	r := newRig(t, rigSetup{})
	r.b.scramble()
	sent := r.record(r.a.sent())
	r.lose(r.b.sent(), 2, 1)
	r.a.post(r.a.request(hca.Read, 0, 1500))
	r.run()
	require.Equal(t, []int{0, 2}, numbers(*sent))
	assert.Equal(t, wire.RETH{Address: r.b.mr.Address() + 512, Key: r.b.mr.RKey(), Length: 988}, (*sent)[1].RETH)
	assert.Equal(t, r.b.memory[:1500], r.a.memory[:1500])
}

func TestTimeOutsSpendTheRetriesAndFlushTheRest(t *testing.T) {
	r := newRig(t, rigSetup{attributes: func(a *hca.Attributes) { a.Timeout, a.Retries = 10, 3 }})
	sent := r.record(r.a.sent().Where(fabric.PSNField, uint64(r.a.attributes.SendPSN)))
	r.lose(r.b.sent(), 0, 0)
	r.a.receive(0, 8)
	r.a.post(r.a.request(hca.Write, 0, 8), r.a.request(hca.Write, 8, 8))
	r.run()

	require.Len(t, *sent, 4)
	const timeout = 4194304 * sim.Nanosecond
	between := (*sent)[2].at.Sub((*sent)[1].at)
	assert.True(t, between > timeout && between < timeout+sim.Microsecond, "the time-out and one fetch of the payload, not %v", between)
	assert.Equal(t, []hca.Status{hca.RetriesExceeded, hca.Flushed, hca.Flushed}, r.a.statuses())
	assert.Equal(t, hca.Error, r.a.qp.State())

	r.a.post(r.a.request(hca.Write, 0, 8))
	r.a.receive(0, 8)
	r.run()
	assert.Equal(t, []hca.Status{hca.Flushed, hca.Flushed}, r.a.statuses())
	assert.Len(t, *sent, 4)
}

// The 64 packets between two requests for an ACK take 66 us here, and an ACK takes about 1 us.
func TestOnlyTheWaitForAnAnswerCountsTowardsATimeOut(t *testing.T) {
	for _, opcode := range []hca.Opcode{hca.Write, hca.Read} {
		r := newRig(t, rigSetup{attributes: func(a *hca.Attributes) { a.MTU, a.Timeout, a.Retries = wire.MTU4096, 1, 0 }})
		r.a.post(r.a.request(opcode, 0, memorySize), r.a.request(opcode, 0, memorySize), r.a.request(hca.Write, 0, 8))
		r.run()
		assert.Greater(t, r.now(), 15*hca.AckTimeout(1))
		assert.Equal(t, []hca.Status{hca.Success, hca.Success, hca.Success}, r.a.statuses(), opcode)
	}
}

func TestTheTimerDoesNotRunWhileAPacketWaitsInTheAdapter(t *testing.T) {
	slowBus := hca.Config{Tune: func(a *hca.Adapter) { a.PCIeReadLatency = sim.Millisecond }}
	r := newRig(t, rigSetup{hca: slowBus, attributes: func(a *hca.Attributes) { a.Timeout, a.Retries = 1, 0 }})
	r.a.post(r.a.request(hca.Write, 0, 256))
	r.run()
	assert.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
}

func TestAReadTimesOutWhenItsLastResponseIsLost(t *testing.T) {
	r := newRig(t, rigSetup{attributes: func(a *hca.Attributes) { a.Timeout = 4 }})
	r.lose(r.b.sent(), 3, 1)
	r.a.post(r.a.request(hca.Read, 0, 4*256))
	r.run()
	assert.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
	assert.Greater(t, r.now(), hca.AckTimeout(4))
}

func TestRNRWaitsForTheTimeThatTheReceiverNames(t *testing.T) {
	const us = sim.Microsecond
	for code, wait := range map[uint8]sim.Duration{0: 655360 * us, 1: 10 * us, 2: 20 * us, 3: 30 * us, 12: 640 * us, 13: 960 * us, 31: 491520 * us} {
		r := newRig(t, rigSetup{attributes: func(a *hca.Attributes) { a.RNRTimer, a.RNRRetries = code, 2 }})
		sent := r.record(r.a.sent())
		r.a.post(r.a.request(hca.Send, 0, 8))
		r.run()
		require.Len(t, *sent, 3)
		assert.InDelta(t, float64(wait+us), float64((*sent)[2].at.Sub((*sent)[1].at)), float64(us), "code %d", code)
		assert.Equal(t, []hca.Status{hca.RNRRetriesExceeded}, r.a.statuses())
	}
}

func TestSevenRNRRetriesAreForEver(t *testing.T) {
	r := newRig(t, rigSetup{})
	r.a.scramble()
	r.a.post(r.a.request(hca.WriteImmediate, 0, 600))
	r.bed.RunFor(sim.Second)
	require.Empty(t, r.a.poll())
	r.b.receive(0, 0)
	r.run()
	assert.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
	assert.Equal(t, r.a.memory[:600], r.b.memory[:600])
}

// job is what one side posts in the property below. Request i has its own slot of memory on either side.
type job struct {
	*side
	base     uint64
	requests []hca.SendRequest
	original []byte // What the memory that each request's data comes from held.
	counter  uint64 // Where its atomics add 1.
}

const jobSlot = 4096

func drawJob(t *rapid.T, s *side, base uint64) *job {
	j := &job{side: s, base: base, counter: base + memorySize/2 - 8, original: slices.Clone(s.memory)}
	clear(s.peer.memory[j.counter:][:8])
	opcodes := []hca.Opcode{hca.Send, hca.SendImmediate, hca.Write, hca.WriteImmediate, hca.Read, hca.FetchAdd}
	for i, opcode := range rapid.SliceOfN(rapid.SampledFrom(opcodes), 0, 30).Draw(t, "opcodes") {
		offset, size := base+uint64(i)*jobSlot, rapid.Uint32Range(0, jobSlot).Draw(t, "size")
		request := s.request(opcode, offset, size)
		request.Immediate = uint32(i)
		if rapid.IntRange(0, 9).Draw(t, "fence") == 9 {
			request.Flags |= hca.Fence
		}
		switch {
		case opcode == hca.FetchAdd:
			request.List[0].Length, request.RemoteAddress, request.Operand = 8, s.peer.mr.Address()+j.counter, 1
		case opcode == hca.Read:
			copy(j.original[offset:], s.peer.memory[offset:][:size])
		case size <= 200:
			request.Flags |= hca.Inline
		}
		j.requests = append(j.requests, request)
	}
	return j
}

func consumesReceive(r hca.SendRequest) bool {
	return r.Opcode <= hca.SendImmediate || r.Opcode == hca.WriteImmediate
}

// check is given the completions of the job's requests, and those of its peer's receives.
func (j *job) check(t *rapid.T, sends, receives []hca.Completion) {
	require.Len(t, sends, len(j.requests), "every request ends once")
	done := slices.IndexFunc(sends, func(c hca.Completion) bool { return c.Status != hca.Success })
	if done < 0 {
		done = len(sends)
	} else {
		require.Equal(t, hca.Error, j.qp.State())
		require.Equal(t, hca.RetriesExceeded, sends[done].Status)
	}
	var added, atomics uint64
	for i, r := range j.requests {
		require.Equal(t, r.ID, sends[i].ID)
		require.True(t, i <= done || sends[i].Status == hca.Flushed)
		delivered := i < done
		if consumesReceive(r) && len(receives) > 0 {
			require.Equal(t, r.ID, receives[0].ID)
			if delivered = receives[0].Status == hca.Success; delivered {
				require.Equal(t, r.List[0].Length, receives[0].Bytes)
				require.True(t, r.Opcode == hca.Send || receives[0].Immediate == r.Immediate)
			}
			receives = receives[1:]
		} else if consumesReceive(r) {
			delivered = false
		}
		require.True(t, delivered || i >= done, "request %d succeeded but was not received", i)

		if r.Opcode == hca.FetchAdd {
			if atomics++; delivered {
				require.Equal(t, added, binary.LittleEndian.Uint64(j.memory[r.ID:]))
				added++
			}
		} else if size := uint64(r.List[0].Length); delivered {
			require.Equal(t, j.original[r.ID:][:size], j.memory[r.ID:][:size])
			require.Equal(t, j.original[r.ID:][:size], j.peer.memory[r.ID:][:size])
		}
	}
	require.Empty(t, receives, "a message came twice")
	count := binary.LittleEndian.Uint64(j.peer.memory[j.counter:])
	require.True(t, added <= count && count <= atomics, "%d of %d atomics succeeded, but %d were done", added, atomics, count)
}

// split polls a side's CQ.
func split(s *side, own *job) (sends, receives []hca.Completion) {
	for _, c := range s.poll() {
		if c.ID >= own.base && c.ID < own.counter {
			sends = append(sends, c)
		} else {
			receives = append(receives, c)
		}
	}
	return sends, receives
}

func TestRCDeliversEveryMessageOnceInOrderAndIntactOrFails(t *testing.T) {
	checkDelivery(t, func(*rapid.T) ([]sim.Duration, uint8) { return nil, 4 })
}

// checkDelivery runs random jobs under random faults, on a rig with the paths and the ACK time-out's code that draw gives.
func checkDelivery(t *testing.T, draw func(*rapid.T) (paths []sim.Duration, timeout uint8)) {
	t.Helper()
	var recovered, failed int
	rapid.Check(t, func(t *rapid.T) {
		mtu, retries := rapid.SampledFrom([]wire.MTU{wire.MTU256, wire.MTU1024}).Draw(t, "mtu"), rapid.SampledFrom([]uint8{7, 7, 7, 1}).Draw(t, "retries")
		paths, timeout := draw(t)
		r := newRig(t, rigSetup{
			seed: sim.Seed(rapid.Uint64().Draw(t, "seed")), hca: hca.Config{BlueFlameSplit: 20 * sim.Percent}, paths: paths,
			attributes: func(a *hca.Attributes) { a.MTU, a.Timeout, a.Retries, a.RNRTimer = mtu, timeout, retries, 1 },
		})
		var faults []*fabric.Fault
		for _, harm := range []fabric.Harm{fabric.Lose, fabric.Corrupt, fabric.Duplicate, fabric.Delay} {
			if percent := rapid.SampledFrom([]sim.Chance{0, 1, 5, 25}).Draw(t, "percent"); percent > 0 {
				by := sim.Duration(rapid.IntRange(1, 100).Draw(t, "delay")) * sim.Microsecond
				faults = append(faults, r.inject(fmt.Sprint(harm), fabric.PacketFault{Harm: harm, Rate: percent * sim.Percent, By: by}))
			}
		}
		r.a.scramble()
		r.b.scramble()
		jobs := []*job{drawJob(t, r.a, 0), drawJob(t, r.b, memorySize/2)}
		for _, j := range jobs {
			for _, request := range j.requests {
				j.post(request)
			}
		}
		r.bed.RunFor(sim.Duration(rapid.IntRange(0, 50).Draw(t, "receives late by")) * sim.Microsecond)
		for _, j := range jobs {
			for _, request := range j.requests {
				if consumesReceive(request) {
					j.peer.receive(request.ID, jobSlot)
				}
			}
		}
		r.run()

		aSends, aReceives := split(r.a, jobs[0])
		bSends, bReceives := split(r.b, jobs[1])
		jobs[0].check(t, aSends, bReceives)
		jobs[1].check(t, bSends, aReceives)
		harmed := slices.ContainsFunc(faults, func(f *fabric.Fault) bool { return f.Acts() > 0 })
		if r.a.qp.State() == hca.Error || r.b.qp.State() == hca.Error {
			require.True(t, harmed, "a QP failed on a sound fabric")
			failed++
		} else if harmed && r.a.qp.Counters().Retransmits > 0 {
			recovered++
		}
	})
	t.Logf("%d runs recovered and %d failed a QP", recovered, failed)
	assert.Positive(t, recovered)
	assert.Positive(t, failed)
}

func TestRequestsEndOnceWhateverIsRewrittenOnTheWay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		transport := rapid.SampledFrom([]wire.Transport{wire.RC, wire.UC}).Draw(t, "transport")
		r := newRig(t, rigSetup{
			transport: transport, seed: sim.Seed(rapid.Uint64().Draw(t, "seed")), attributes: func(a *hca.Attributes) { a.RNRRetries = 2 },
		})
		for i, setting := range []fabric.Setting{
			{Field: fabric.OpcodeField, Value: uint64(transport) + rapid.Uint64Range(0, 22).Draw(t, "operation")},
			{Field: fabric.PSNField, Value: uint64(r.a.attributes.SendPSN.Add(rapid.IntRange(-3, 40).Draw(t, "psn")))},
			{Field: fabric.QPField, Value: rapid.SampledFrom([]uint64{0, 1, 2, 0x201}).Draw(t, "qp")},
		} {
			r.inject(fmt.Sprint(i), fabric.PacketFault{Harm: fabric.Rewrite, Rate: 5 * sim.Percent, Set: []fabric.Setting{setting}})
		}
		jobs := []*job{drawJob(t, r.a, 0), drawJob(t, r.b, memorySize/2)}
		for _, j := range jobs {
			j.requests = slices.DeleteFunc(j.requests, func(r hca.SendRequest) bool { return transport == wire.UC && r.Opcode >= hca.Read })
			for _, request := range j.requests {
				j.peer.receive(request.ID, jobSlot)
				j.post(request)
			}
		}
		r.run()
		for _, j := range jobs {
			sends, _ := split(j.side, j)
			require.True(t, slices.EqualFunc(j.requests, sends, func(r hca.SendRequest, c hca.Completion) bool { return r.ID == c.ID }))
		}
	})
}
