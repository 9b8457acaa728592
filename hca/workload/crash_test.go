package workload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/hca/workload"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// endings records how the program at one end has finished.
type endings []hca.Status

func (*endings) Claim(wire.QPN)             {}
func (e *endings) Finish(status hca.Status) { *e = append(*e, status) }

func TestACrashEndsAWorkloadWhicheverEndItHits(t *testing.T) {
	message := workload.Message{Opcode: hca.Send, Size: 8, MTU: wire.MTU4096, Timeout: 4, Retries: 1}
	pingPong := func(client, server workload.End) error {
		_, err := workload.StartPingPong(&message, 1000, 1, client, server)
		return err
	}
	pacedStream := func(from, to workload.End) error {
		stream := &workload.Stream{Message: message, Count: 1000, Every: 7 * sim.Microsecond, Depth: 1}
		source := stream.NewSource(from)
		err := source.Connect(stream.NewSink(to), workload.Flow{Path: message.Path(), Buffers: 8})
		source.Start(func(int64) int { return 0 })
		return err
	}
	for name, tc := range map[string]struct {
		start            func(first, second workload.End) error
		crashes, reports int
		want             hca.Status
	}{
		"the client of a ping-pong": {pingPong, 0, 0, hca.HostCrashed},
		"its server":                {pingPong, 1, 1, hca.HostCrashed},
		"the source of a stream":    {pacedStream, 0, 0, hca.HostCrashed},
		"its sink":                  {pacedStream, 1, 0, hca.RetriesExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			topology, err := topo.Star("a", "b")
			require.NoError(t, err)
			bed, err := testbed.New(topology, testbed.Options{})
			require.NoError(t, err)
			require.NoError(t, bed.BringUp())
			var ends [2]workload.End
			var ended [2]endings
			for i, host := range topology.OfType(wire.CA) {
				ends[i] = workload.End{HCA: bed.HCA(host.Index()), Port: 1, Latencies: new([]sim.Duration), Recorder: &ended[i]}
			}
			require.NoError(t, tc.start(ends[0], ends[1]))
			bed.RunFor(20 * sim.Microsecond)
			ends[tc.crashes].HCA.Crash()
			bed.Engine().Run(sim.Never)
			assert.Equal(t, endings{tc.want}, ended[tc.reports])
		})
	}
}
