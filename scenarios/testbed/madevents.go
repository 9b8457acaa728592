package testbed

import (
	"cmp"
	"math/bits"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

// announceTimeouts makes each firing of a send's timer on a node a [fabric.Timeout] event.
func announceTimeouts(node *fabric.Node, config *mad.Config) {
	users := config.OnTimeout
	config.OnTimeout = func(port wire.PortNum, qp wire.QPN, to mad.Address, m *wire.MAD) {
		if node.Observed(fabric.Timeout) {
			node.Emit(fabric.Event{
				Kind: fabric.Timeout, Port: port, MAD: m, SL: to.SL, SLID: node.Port(port).LID(), DLID: to.LID, QP: to.QP,
			})
		}
		if users != nil {
			users(port, qp, to, m)
		}
	}
}

// announceSnoops does what [NodeConfig.Snoop] asks for.
func (t *Testbed) announceSnoops(node *topo.Node, points mad.SnoopPoints) error {
	if points == 0 { // A layer is made only when it is first needed.
		return nil
	}
	for end := range node.EndPorts() {
		if err := t.snoopOn(end, points); err != nil {
			return err
		}
	}
	return nil
}

func (t *Testbed) snoopOn(end topo.Endpoint, points mad.SnoopPoints) error {
	node, layer := t.fabric.Node(end.Node), t.MAD(end)
	port := node.Port(layer.Port())
	announce := func(seen *mad.Snooped, at wire.PortNum, from, to wire.LID, qp wire.QPN) {
		if node.Observed(fabric.Snoop) {
			m := seen.MAD
			node.Emit(fabric.Event{
				Kind: fabric.Snoop, Point: fabric.SnoopPoint(bits.TrailingZeros32(uint32(seen.Point))),
				Port: at, MAD: &m, SL: seen.Peer.SL, SLID: from, DLID: to, QP: qp,
			})
		}
	}
	for _, qp := range []wire.QPN{wire.QP0, wire.QP1} {
		_, err := layer.Snoop(mad.SnoopRegistration{
			QP: qp, Points: points,
			Send: func(seen mad.Snooped) { announce(&seen, layer.Port(), port.LID(), seen.Peer.LID, seen.Peer.QP) },
			Receive: func(seen mad.Snooped) {
				announce(&seen, cmp.Or(seen.Peer.Port, layer.Port()), seen.Peer.LID, port.LID(), seen.QP)
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
