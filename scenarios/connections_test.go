package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
)

// lossyConnections keeps enough nodes at work for windows to be shared among threads.
const lossyConnections = `
version: 1
topology: {fat_tree: 6}
subnet: {bring_up: sm, sweep_interval: 10min}
steps:
  - {id: flow, do: stream, pattern: uniform, connect: cm, op: send, size: 64B, count: 4}
  - {id: datagrams, do: stream, pattern: permutation, connect: cm, transport: ud, count: 4}
faults:
  - {id: loss, do: drop, match: {mad.class: [cm, sa]}, rate: 20%}
  - {id: echo, do: duplicate, match: {mad.class: cm}, rate: 20%}
  - {id: lag, do: delay, by: 5s, match: {mad.class: cm}, rate: 10%}
expect:
  - {metric: messages, of: flow, is: 216}
  - {metric: messages, of: datagrams, is: 216}
  - {metric: connect_time, of: flow, is: 4s..}
`

func TestConnectionsAreMadeAlikeOnAnyNumberOfThreads(t *testing.T) {
	lostREP, err := scenarios.Load("internal/steps/testdata/connections/lost-rep.yaml", scenarios.Options{})
	require.NoError(t, err)
	for _, s := range []*scenarios.Scenario{lostREP, parse(t, lossyConnections, scenarios.Options{})} {
		var digests []string
		for _, threads := range []int{0, 1, 2, 5} {
			result := runAll(t, s, scenarios.RunOptions{Threads: threads}).Runs[0]
			requirePassed(t, result)
			digests = append(digests, result.Digest)
			assert.Equal(t, digests[0], digests[len(digests)-1], "%s on %d threads", s.Name(), threads)
		}
	}
}

const jobStart = `
version: 1
topology: {fat_tree: 16}
subnet: {bring_up: sm}
steps:
  - {id: join, do: join, from: ca.*, group: broadcast}
  - {id: connect, after: join, do: stream, connect: cm, op: send, size: 64B, count: 16}
expect:
  - {metric: responses, of: join, is: 1024}
  - {metric: messages, of: connect, is: 16384}
`

// BenchmarkJobStart has 1,024 hosts join one group, and then each connect to 16 others. The SM's bring-up is included.
func BenchmarkJobStart(b *testing.B) {
	s, before := parse(b, jobStart, scenarios.Options{}), testenv.UserTime(b)
	for b.Loop() {
		requirePassed(b, runAll(b, s, scenarios.RunOptions{Threads: 1}).Runs...)
	}
	b.ReportMetric((testenv.UserTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
}
