//go:build unix

package mad_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// BenchmarkTransfersAtOnce sends the same 10,000 messages from one agent to another, so many at a time. With no
// device or fabric to share the cost, the processor's caches weigh more here than on a node.
func BenchmarkTransfersAtOnce(b *testing.B) {
	const messages, segments, saRoom = 10_000, 50, 200
	data := make([]byte, segments*saRoom)
	for _, atOnce := range []int{10, 10_000} {
		b.Run(fmt.Sprint(atOnce), func(b *testing.B) {
			start := testenv.UserTime(b)
			for b.Loop() {
				client, server := newPort(mad.Config{}), newPort(mad.Config{})
				delivered := 0
				server.register(b, saServer(func(mad.Received) { delivered++ }))
				a := client.register(b, saClient(nil))
				for sent := 1; sent <= messages; sent++ {
					_, err := a.SendMessage(saMessage(a.TID(uint32(sent)), data), mad.SendOptions{To: peer})
					require.NoError(b, err)
					if sent%atOnce == 0 {
						shuttle(client, server)
						server.wait(sim.Minute) // Or the finished transfers would linger, and 10 be 10,000 too.
					}
				}
				require.Equal(b, messages, delivered)
			}
			b.ReportMetric(float64(testenv.UserTime(b)-start)/float64(b.N*messages*segments), "user-ns/segment")
		})
	}
}
