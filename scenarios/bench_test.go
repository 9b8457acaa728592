package scenarios_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

// What each point of a large sweep costs, however little it simulates.
const smallPoint = pair + `nodes: [{select: b, recv_queue: 64}]
steps: [{id: bulk, do: rmpp, from: a, to: b, size: 1B}]
faults: [{id: noise, do: drop, match: {rmpp.type: data}, rate: 0%}]
expect: [{metric: bytes, of: bulk, is: 1B}, {count: {event: drop}, is: 0}]
`

func BenchmarkLoadSmallPoint(b *testing.B) {
	point := parse(b, smallPoint, scenarios.Options{}).Points()[0]
	for b.Loop() {
		_, _, err := point.Topology() // It reads the whole point.
		require.NoError(b, err)
	}
}

func BenchmarkRunSmallPoint(b *testing.B) {
	point := parse(b, smallPoint, scenarios.Options{}).Points()[0]
	for b.Loop() {
		_, err := point.Run(b.Context(), scenarios.RunOptions{Threads: 1})
		require.NoError(b, err)
	}
}
