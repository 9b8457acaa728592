//go:build unix

package testbed_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// BenchmarkTransfersAtOnce sends the same 10,000 messages from an agent on one host to an agent on another,
// so many at a time.
func BenchmarkTransfersAtOnce(b *testing.B) {
	const messages, segments, saRoom = 10_000, 50, 200
	for _, atOnce := range []int{10, 10_000} {
		b.Run(fmt.Sprint(atOnce), func(b *testing.B) {
			start := testenv.UserTime(b)
			for b.Loop() {
				sendInBatches(b, messages, atOnce, make([]byte, segments*saRoom))
			}
			b.ReportMetric(float64(testenv.UserTime(b)-start)/float64(b.N*messages*segments), "user-ns/segment")
		})
	}
}

func sendInBatches(b *testing.B, messages, atOnce int, data []byte) {
	b.Helper()
	star, err := topo.Star("a", "b")
	require.NoError(b, err)
	bed, err := testbed.New(star, testbed.Options{
		Fabric: fabric.Config{Threads: 1},
		Node:   func(_ *topo.Node, c *testbed.NodeConfig) { c.MAD.RecvQueue = mad.MaxQueue },
	})
	require.NoError(b, err)
	require.NoError(b, bed.BringUp())
	from, _ := star.SelectPort("a")
	to, _ := star.SelectPort("b")

	delivered := 0
	_, err = bed.MAD(to).Register(mad.Registration{
		QP: wire.QP1, RMPPVersion: 1, Receive: func(mad.Received) { delivered++ },
		Service: &mad.Service{Class: wire.ClassSA, Version: 2, Methods: []wire.Method{wire.MethodSend}},
	})
	require.NoError(b, err)
	sender, err := bed.MAD(from).Register(mad.Registration{QP: wire.QP1, RMPPVersion: 1})
	require.NoError(b, err)

	header := wire.NewMAD(wire.MADHeader{Class: wire.ClassSA, Method: wire.MethodSend})
	for sent := 1; sent <= messages; sent++ {
		header.SetTID(sender.TID(uint32(sent)))
		// Without retries, every segment that is counted has gone exactly once.
		_, err := sender.SendMessage(rmpp.NewMessage(&header, data), mad.SendOptions{To: mad.Address{LID: bed.LID(to), QP: wire.QP1}})
		require.NoError(b, err)
		if sent%atOnce == 0 {
			bed.RunFor(sim.Minute) // Long enough for the receiver to forget the batch.
		}
	}
	require.Equal(b, messages, delivered)
}
