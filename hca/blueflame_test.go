package hca_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

func TestEachDriverPushesWhatItsConditionAllows(t *testing.T) {
	drivers := map[string]hca.Config{"kernel": {Driver: hca.Kernel2012}, "user": {}, "cx4": {Model: hca.ConnectX4}}
	all, users, cx4 := []string{"kernel", "user", "cx4"}, []string{"user", "cx4"}, []string{"cx4"}
	const noList = -1
	for _, tc := range []struct {
		transport wire.Transport
		opcode    hca.Opcode
		flags     hca.SendFlags
		sizes     []int
		pushedBy  []string
	}{
		{wire.RC, hca.Send, hca.Inline, []int{1, 208}, all},
		{wire.RC, hca.Write, hca.Inline, []int{192}, all},
		{wire.UD, hca.Send, hca.Inline, []int{164}, all},
		// A WQE of exactly 256 bytes misses the strict comparison of the 2012 patch.
		{wire.RC, hca.Send, hca.Inline, []int{209, 224}, users},
		{wire.RC, hca.Write, hca.Inline, []int{193, 208}, users},
		{wire.UD, hca.Send, hca.Inline, []int{165, 180}, users},
		{wire.RC, hca.Send, hca.Inline, []int{225}, nil},
		{wire.RC, hca.Write, hca.Inline, []int{209}, nil},
		{wire.UD, hca.Send, hca.Inline, []int{181, 188}, nil},
		{wire.RC, hca.Send, hca.Inline, []int{0}, cx4},
		{wire.RC, hca.Write, hca.Inline, []int{0}, []string{"kernel", "cx4"}},
		{wire.RC, hca.Read, 0, []int{1000}, users},
		{wire.RC, hca.WriteImmediate, 0, []int{noList}, users},
		{wire.RC, hca.Write, 0, []int{8}, cx4},
		{wire.RC, hca.FetchAdd, 0, []int{8}, cx4},
	} {
		for _, size := range tc.sizes {
			t.Run(fmt.Sprint(tc.transport, " ", tc.opcode, " ", size), func(t *testing.T) {
				var pushedBy []string
				for _, name := range all {
					r := newRig(t, rigSetup{transport: tc.transport, hca: drivers[name]})
					posts := r.record(fabric.On(fabric.Post))
					request := r.a.request(tc.opcode, 0, uint32(max(size, 0)))
					if request.Flags = tc.flags; size == noList {
						request.List = nil
					}
					r.b.receive(0, 1000)
					r.a.post(request)
					r.run()
					require.Equal(t, []hca.Status{hca.Success}, r.a.statuses())
					if (*posts)[0].method == fabric.BlueFlame {
						pushedBy = append(pushedBy, name)
					}
				}
				assert.Equal(t, tc.pushedBy, pushedBy)
			})
		}
	}
}

// stagesOf returns the stages that the first host's adapter passes for one post.
func stagesOf(t *testing.T, setup rigSetup, requests func(*side) []hca.SendRequest) (stages []hca.Stage) {
	t.Helper()
	r := newRig(t, setup)
	r.a.hca.Probe(func(stage hca.Stage, _ sim.Time) { stages = append(stages, stage) })
	r.a.post(requests(r.a)...)
	r.run()
	return stages
}

func TestBlueFlameSavesTheFetchOfTheWQEAndInlineThatOfThePayload(t *testing.T) {
	inline := func(s *side) []hca.SendRequest { return []hca.SendRequest{s.inline(hca.Write, 0, 8)} }
	plain := func(s *side) []hca.SendRequest { return []hca.SendRequest{s.request(hca.Write, 0, 8)} }
	chain := func(s *side) []hca.SendRequest { return append(inline(s), inline(s)...) }
	fetched := []hca.Stage{hca.Posted, hca.Rung, hca.WQEFetched}

	assert.Equal(t, []hca.Stage{hca.Posted, hca.Pushed}, stagesOf(t, rigSetup{}, inline))
	assert.Equal(t, fetched, stagesOf(t, rigSetup{qp: func(c *hca.QPConfig) { c.NoBlueFlame = true }}, inline))
	assert.Equal(t, fetched, stagesOf(t, rigSetup{hca: hca.Config{BlueFlameSplit: sim.Certain}}, inline))
	assert.Equal(t, append(fetched, hca.PayloadFetched), stagesOf(t, rigSetup{}, plain))
	assert.Equal(t, []hca.Stage{hca.Posted, hca.Pushed, hca.PayloadFetched}, stagesOf(t, rigSetup{hca: hca.Config{Model: hca.ConnectX5}}, plain))
	assert.Equal(t, []hca.Stage{hca.Posted, hca.Posted, hca.Rung, hca.WQEFetched, hca.WQEFetched}, stagesOf(t, rigSetup{}, chain))
}

func TestBlueFlameWritesAreSplitAtTheirRate(t *testing.T) {
	r := newRig(t, rigSetup{hca: hca.Config{BlueFlameSplit: 25 * sim.Percent}})
	passed := map[hca.Stage]int{}
	r.a.hca.Probe(func(stage hca.Stage, _ sim.Time) { passed[stage]++ })
	for range 2000 {
		r.a.post(r.a.inline(hca.Write, 0, 8))
		r.run()
		require.Len(t, r.a.poll(), 1)
	}
	assert.InDelta(t, 500, passed[hca.WQEFetched], 4*19.4) // Four standard deviations.
	assert.Equal(t, 2000, passed[hca.Pushed]+passed[hca.WQEFetched])
}

// The 2012 patch reported no inline capacity, and on the way out of the fall-back released the shared UAR.
func TestKernelQPsFallBackToTheSharedUAR(t *testing.T) {
	setup := rigSetup{hca: hca.Config{Driver: hca.Kernel2012}}
	r := newRig(t, setup)
	assert.Equal(t, 236, r.a.qp.Capacity().Inline)
	newQP := func(inline int) *hca.QP {
		qp, err := r.a.pd.CreateQP(hca.QPConfig{Transport: wire.UD, SendCQ: r.a.cq, RecvCQ: r.a.cq, Capacity: hca.Capacity{Inline: inline}})
		require.NoError(t, err)
		return qp
	}
	pushes := func(qp *hca.QP) bool {
		request := r.a.inline(hca.Send, 0, 8)
		request.Flags |= hca.Signaled
		require.NoError(t, qp.Connect(r.a.attributes))
		require.NoError(t, qp.PostSend(request))
		r.run()
		require.Equal(t, []hca.Status{hca.Success}, r.a.statuses(), "inline works either way")
		return qp.Counters().BlueFlamePosts == 1
	}

	// Of 1,024 UARs one is shared, and a new one is taken only while eight are free. The rig's QP has a register.
	newQP(0)
	var last *hca.QP
	for range (1024-1-7)*8 - 1 {
		last = newQP(8)
	}
	assert.True(t, pushes(last))
	fallen := newQP(8)
	assert.False(t, pushes(fallen))
	require.NoError(t, fallen.Destroy())
	assert.False(t, pushes(newQP(8)), "a QP without a register has none to release")
	require.NoError(t, last.Destroy())
	assert.True(t, pushes(newQP(8)))
}
