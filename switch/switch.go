// Package ibswitch models an InfiniBand switch: cut-through forwarding by a linear table after a fixed pipeline delay,
// partition enforcement at its ports, and a port 0 that runs the MAD layer and the management agents.
//
// A packet keeps its room in the input buffer of its lane until it has left. It waits in the queue of its output, so it
// holds up others only by the credit that it takes, and outputs serve their packets in the order of arrival.
// A multicast packet has a copy in the queue of each of its outputs, and keeps its room until the last has left.
// Under adaptive routing, a packet leaves by the least loaded port of its destination's group.
//
// Not modelled: a limit on how many outputs can read one input at once; the default ports for multicast.
//
// The package serves the testbed. Its names may change from one release to the next.
package ibswitch

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// Config holds the settings of a switch. A field left zero has its default.
type Config struct {
	MAD mad.Config // Of port 0.
}

// Switch is the model of a node that is a switch.
type Switch struct {
	// The fields up to the linear table are those that packets need.
	ports    []fabric.Port
	marking  *markingState    // Nil until the switch is given settings of congestion control.
	adaptive *adaptiveRouting // Nil while it is off.
	tables
	node    *fabric.Node
	port0   *managementPort // Made at first use.
	config  Config
	history *history // Nil unless [Switch.KeepHistory] was called.
}

// New makes a switch the model of a node.
func New(node *fabric.Node, config Config) *Switch {
	s := &Switch{node: node, ports: node.Ports(), config: config}
	node.AttachRelay(s, &s.linear)
	node.AllowQueueBypass()
	node.Attach(fabric.Hooks{
		Packets:      fabric.OnArrival(func(in *fabric.Port, packet *fabric.Packet) { s.management().arrive(in, packet) }),
		StateChanged: s.stateChanged,
		RateChanged:  s.rateChanged,
	})
	return s
}

func (s *Switch) stateChanged(port *fabric.Port) {
	s.SMA().StateChanged(port.Number())
	s.reportChange(port.State() == wire.PortDown)
}

// rateChanged does what a real link would, which goes down to train again and so leaves a mark for the subnet manager.
func (s *Switch) rateChanged(*fabric.Port) {
	s.SMA().MarkPortStateChange()
	s.reportChange(true)
}

// Relay implements [fabric.Relay]. It decides the way of every packet that enters the switch.
func (s *Switch) Relay(in *fabric.Port, packet *fabric.Packet) {
	key, isData := packet.BTH.PKey, packet.LRH.VL != wire.VL15
	if isData && !in.AdmitsInbound(key) {
		s.refuseKey(in, packet, wire.PerfRcvConstraintErrors)
		return
	}
	out := s.lookUp(packet.LRH.DLID)
	if out == nil {
		out = s.route(packet)
	}
	if packet.BTH.Flags&wire.Reorderable != 0 && out != nil {
		out = s.adapt(in, packet, out)
	}
	switch {
	case out == nil && isData && packet.LRH.DLID.IsMulticast():
		s.replicate(in, packet) // Each copy comes back here, and is then treated as any other packet is.
	case out == nil:
		in.Count(wire.PerfDLIDMappingErrors)
		in.Drop(packet, fabric.NoRoute)
	case out == in:
		in.Count(wire.PerfLoopingErrors)
		in.Drop(packet, fabric.NoRoute)
	case out.Number() == 0:
		in.Deliver(packet)
	case !isData:
		in.Forward(packet, out, wire.VL15)
	case !out.AdmitsOutbound(key):
		s.refuseKey(out, packet, wire.PerfXmitConstraintErrors)
	default:
		if vl := out.VLFrom(in.Number(), packet.LRH.SL); vl != wire.VL15 {
			in.Forward(packet, out, vl)
			return
		}
		in.Count(wire.PerfVLMappingErrors)
		out.Drop(packet, fabric.NoRoute)
	}
}

// lookUp is the usual case of [Switch.route], small enough to be inlined: the table names an external port.
func (s *Switch) lookUp(lid wire.LID) *fabric.Port {
	if int(lid) < len(s.linear) {
		if exit := int(s.linear[lid]); exit > 0 && exit < len(s.ports) {
			return &s.ports[exit]
		}
	}
	return nil
}

// route returns the port that leads to a packet's destination, or nil. A multicast packet has none until it is replicated.
func (s *Switch) route(packet *fabric.Packet) *fabric.Port {
	if out := s.lookUp(packet.LRH.DLID); out != nil {
		return out
	}
	if own := s.node.Port(0); own.Accepts(&packet.LRH) {
		return own
	}
	return s.node.ExitOf(packet)
}

func (s *Switch) refuseKey(port *fabric.Port, packet *fabric.Packet, counter wire.PerfCounter) {
	port.Count(counter)
	s.SMA().BadPKey(port.Number(), &packet.Headers)
	port.Drop(packet, fabric.BadPKey)
}

// inject sends a packet that port 0 has made, by its destination LID.
func (s *Switch) inject(packet *fabric.Packet, readyAt sim.Time) {
	out := s.route(packet)
	switch {
	case out == nil:
		s.node.Port(0).Withhold(packet, fabric.NoRoute)
	case packet.LRH.VL != wire.VL15 && !out.AdmitsOutbound(packet.BTH.PKey):
		out.Count(wire.PerfXmitConstraintErrors)
		out.Withhold(packet, fabric.BadPKey)
	default:
		out.Send(packet, readyAt)
	}
}
