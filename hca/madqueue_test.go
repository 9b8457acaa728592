package hca_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func TestASlowHostRunsItsMADReceiveRingDry(t *testing.T) {
	const queue, burst, completionTime = 64, 100, sim.Millisecond
	topology, err := topo.Star("a", "b")
	require.NoError(t, err)
	hosts := topology.OfType(wire.CA)
	bed, err := testbed.New(topology, testbed.Options{Node: func(node *topo.Node, c *testbed.NodeConfig) {
		if node == hosts[1] {
			c.MAD.RecvQueue, c.HCA.Tune = queue, func(a *hca.Adapter) { a.CompletionTime = completionTime }
		}
	}})
	require.NoError(t, err)
	require.NoError(t, bed.BringUp())
	from, to := bed.EndPort(hosts[0].Index()), bed.EndPort(hosts[1].Index())
	drops := 0
	bed.Fabric().Observe(fabric.On(fabric.Drop).Where(fabric.ReasonField, uint64(fabric.NoBuffer)), func(*fabric.Event) { drops++ })

	const class = 0x09
	var times []sim.Time
	var modifiers []uint32
	_, err = bed.MAD(to).Register(mad.Registration{
		QP: wire.QP1, Service: &mad.Service{Class: class, Version: 1, Methods: []wire.Method{wire.MethodSend}},
		Receive: func(r mad.Received) {
			times, modifiers = append(times, bed.Engine().Now()), append(modifiers, r.MAD.Modifier())
		},
	})
	require.NoError(t, err)
	sender, err := bed.MAD(from).Register(mad.Registration{QP: wire.QP1})
	require.NoError(t, err)

	var want []uint32
	for lap := range uint32(3) { // The buffers are posted again, so each burst fares alike.
		for i := range uint32(burst) {
			m := wire.NewMAD(wire.MADHeader{Class: class, Method: wire.MethodSend, Modifier: lap*burst + i})
			_, err := sender.Send(&m, mad.SendOptions{To: mad.Address{LID: bed.LID(to), QP: wire.QP1}})
			require.NoError(t, err)
			if i < queue {
				want = append(want, m.Modifier())
			}
		}
		bed.RunFor(sim.Second)
	}
	assert.Equal(t, want, modifiers)
	assert.Equal(t, 3*(burst-queue), drops)
	assert.Equal(t, (queue-1)*completionTime, times[queue-1].Sub(times[0]))
}

// Each request gets a reply from the layer or the SMA, which takes the responder longer than the flood leaves it.
func TestAFloodOfRequestsLeavesABoundedBacklogOfReplies(t *testing.T) {
	const requests, bound = 30_000, 4096 + 512 + 128 // The backlog, the receive queue and the send queue.
	for _, target := range []string{"c", "switch.first"} {
		for _, class := range []wire.Class{wire.ClassSubn, 0x09} {
			topology, err := topo.Star("a", "b", "c")
			require.NoError(t, err)
			bed, err := testbed.New(topology, testbed.Options{})
			require.NoError(t, err)
			require.NoError(t, bed.BringUp())
			to, err := topology.SelectPort(target)
			require.NoError(t, err)

			seen, most := map[fabric.EventKind]int{}, 0
			bed.Fabric().Observe(fabric.On(fabric.Rx, fabric.Tx, fabric.Drop).Where(fabric.NodeField, uint64(to.Node)), func(e *fabric.Event) {
				seen[e.Kind]++
				most = max(most, seen[fabric.Rx]-seen[fabric.Tx])
			})
			for _, source := range topology.OfType(wire.CA)[:2] {
				flood(t, bed.MAD(bed.EndPort(source.Index())), class, bed.LID(to), requests/2)
			}
			bed.RunFor(10 * sim.Second)
			assert.LessOrEqual(t, most, bound, "%s, class %v", target, class)
			assert.Equal(t, requests, seen[fabric.Tx]+seen[fabric.Drop], "%s, class %v: each request is answered, or dropped where observers see it", target, class)
		}
	}
}

// flood sends Gets as fast as they complete, and waits for no response.
func flood(t *testing.T, layer *mad.Layer, class wire.Class, to wire.LID, count int) {
	t.Helper()
	agent, err := layer.Register(mad.Registration{QP: class.QP()})
	require.NoError(t, err)
	get := wire.NewMAD(wire.MADHeader{Class: class, Method: wire.MethodGet, Attribute: wire.AttrNodeInfo})
	var next func(mad.Result)
	next = func(mad.Result) {
		if count--; count >= 0 {
			_, err := agent.Send(&get, mad.SendOptions{To: mad.Address{LID: to, QP: class.QP()}, Done: next})
			require.NoError(t, err)
		}
	}
	for range 64 {
		next(mad.Result{})
	}
}
