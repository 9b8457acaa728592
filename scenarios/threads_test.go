package scenarios_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// busyScenario keeps enough nodes at work for windows to be shared among threads, while the manager reroutes.
const busyScenario = `
version: 1
description: Every kind of work at once, under faults.
topology: {fat_tree: 8}
subnet: {bring_up: sm, smps_outstanding: 32}
nodes: [{select: ca.*, firmware: mended, snoop: [rmpp_recvs]}]
steps:
  - {id: flow, do: stream, pattern: permutation, size: 2KiB, mtu: 256B, count: 8, timeout: 200us}
  - {id: datagrams, do: stream, pattern: uniform, transport: ud, size: 64B, count: 20}
  - {id: paths, do: sa_query, from: ca.*, record: path, to: ca.first}
  - {id: bulk, do: rmpp, from: ca.3, to: ca.last, size: 32KiB, retries: 20}
  - {id: rest, do: wait, for: 100ms}
faults:
  - {id: noise, do: drop, match: {vl: 0}, rate: 0.2%}
  - {id: echo, do: duplicate, match: {vl: 0}, rate: 0.2%}
  - {id: cut, do: link_down, node: agg-1-0, port: 5, at: 3us, until: 500us}
expect:
  - {count: {event: subnet_up}, is: 2..}
  - {metric: retransmits, of: flow, is: 1..}
`

// watchedRun is a result, and hashes of its trace and its capture.
type watchedRun struct {
	result         *scenarios.Result
	trace, capture string
}

func runWatched(t *testing.T, threads int) watchedRun {
	t.Helper()
	scenario, err := scenarios.Parse("busy.yaml", []byte(busyScenario), scenarios.Options{})
	require.NoError(t, err)
	trace, file := sha256.New(), sha256.New()
	var packets *capture.Capture
	result, err := scenario.Points()[0].Run(t.Context(), scenarios.RunOptions{Threads: threads, Attach: func(bed *testbed.Testbed) {
		f := bed.Fabric()
		packets = capture.New(file, f, capture.Options{})
		f.Observe(fabric.Matcher{}, func(e *fabric.Event) {
			_, _ = fmt.Fprintln(trace, int64(e.At), e.Kind, e.Node, e.Port, e.SLID, e.DLID, e.QP)
		})
	}})
	require.NoError(t, err)
	require.NoError(t, packets.Close())
	result.Host = scenarios.Host{}
	return watchedRun{result, fmt.Sprintf("%x", trace.Sum(nil)), fmt.Sprintf("%x", file.Sum(nil))}
}

func TestThreadsChangeNoResultTraceOrCapture(t *testing.T) {
	reference := runWatched(t, 0)
	require.True(t, reference.result.Passed, "%+v", reference.result.Expectations)
	for _, threads := range []int{1, 2, 5} {
		assert.Equal(t, reference, runWatched(t, threads), "%d threads", threads)
	}
}

func TestMemoryDoesNotGrowWithSimulatedTime(t *testing.T) {
	scenario, err := scenarios.Parse("long.yaml", []byte(`
version: 1
description: Traffic in one direction, so that one thread makes the packets and another ends them.
topology: {fat_tree: 4}
steps: [{id: flow, do: stream, from: ca.first, to: ca.last, size: 256B, transport: uc, for: 60ms}]
expect:
  - {count: {event: rx}, is: 200000..}
  - {sequence: [{event: tx}, {event: rx, time: 59ms..}]}
`), scenarios.Options{})
	require.NoError(t, err)
	var live []float64
	result, err := scenario.Points()[0].Run(t.Context(), scenarios.RunOptions{Threads: 2, Attach: func(bed *testbed.Testbed) {
		capture.New(io.Discard, bed.Fabric(), capture.Options{})
		for _, at := range []sim.Duration{20 * sim.Millisecond, 59 * sim.Millisecond} {
			bed.Engine().At(sim.Time(at), func() {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				live = append(live, float64(stats.HeapAlloc))
			})
		}
	}})
	require.NoError(t, err)
	require.True(t, result.Passed, "%+v", result.Expectations)
	require.Len(t, live, 2)
	assert.Less(t, live[1]-live[0], 500e3, "bytes gained over more than 130,000 messages")
}
