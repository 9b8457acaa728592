package hca

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/cm"
)

// ackDelay is the code of the longest time to an ACK that the adapter states, as captured Mellanox adapters do: 134 ms.
const ackDelay = 15

// CM returns the adapter's connection manager. It starts at the first call, or when the first message for it arrives.
// That fails if an agent on one of the ports serves the class already.
func (h *HCA) CM() (_ *cm.Manager, err error) {
	k := h.inKernel()
	if k.cm == nil {
		spec := h.node.Spec()
		config := cm.Config{GUID: spec.GUID(), AckDelay: ackDelay, FindPKey: h.FindPKey, Rand: h.node.Rand()}
		for i := range spec.NumPorts() {
			port := wire.PortNum(i + 1)
			config.Ports = append(config.Ports, cm.Port{GUID: spec.PortGUID(port), MAD: h.MAD(port)})
		}
		k.cm, err = cm.New(config)
	}
	return k.cm, err
}

// needCM starts the connection manager for a MAD of its class that no other agent is waiting for.
// So the manager seems to have run since the boot, while a host that never needs one costs nothing.
func (p *madPort) needCM(m *wire.MAD) {
	if p.hca.kernel.cm == nil && !p.layer.Serves(m) {
		_, _ = p.hca.CM() // If it cannot start, the layer treats the MAD as any other that nobody serves.
	}
}

// CMCounters returns the counts of the connection manager, which are 0 if it has not started.
func (h *HCA) CMCounters() cm.Counters {
	if h.kernel == nil || h.kernel.cm == nil {
		return cm.Counters{}
	}
	return h.kernel.cm.Counters()
}

// Agreed returns the attributes with all replaced that a connection manager's terms settle. That leaves the access
// rights and the RNR timer to the program.
func (a Attributes) Agreed(t cm.Terms) Attributes {
	a.Port, a.PKeyIndex, a.Route, a.MTU = t.Way.Port, t.Way.PKeyIndex, routeTo(t.Way), t.Path.MTU
	a.Route.StaticRate = t.Path.Rate
	a.DestQP, a.RecvPSN, a.SendPSN = t.Peer.QP, t.Local.StartingPSN, t.Peer.StartingPSN
	a.Timeout, a.Retries, a.RNRRetries = uint8(t.AckTimeout), t.Retries, t.Peer.RNRRetries
	a.Reads = max(1, min(t.Peer.ResponderResources, MaxReads))
	return a
}
