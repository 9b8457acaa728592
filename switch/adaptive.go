package ibswitch

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/wire"
)

// adaptiveRouting is the state of a switch that has it turned on.
type adaptiveRouting struct {
	sls      wire.SLSet
	groups   route.PortGroups
	diverted []uint64 // By port.
	changed  func(linkFailed bool)
}

// EnableAdaptiveRouting has the switch use port groups for some service levels, once it has been given any. From now on it calls
// changed, on its own node, whenever its forwarding table is written or a link changes, as the groups may then be out of date.
// A change of rate counts as a failure.
func (s *Switch) EnableAdaptiveRouting(sls wire.SLSet, changed func(linkFailed bool)) {
	s.adaptive = &adaptiveRouting{sls: sls, diverted: make([]uint64, s.node.Spec().NumPorts()+1), changed: changed}
	s.node.SetForecaster(s)
	s.linearWritten = func() { changed(false) }
}

// SetPortGroups replaces the groups of a switch that has adaptive routing.
func (s *Switch) SetPortGroups(groups *route.PortGroups) { s.adaptive.groups = *groups }

// Diverted returns how many packets adaptive routing has sent by a port, for which the forwarding table names another.
func (s *Switch) Diverted(port wire.PortNum) uint64 {
	if s.adaptive == nil {
		return 0
	}
	return s.adaptive.diverted[port]
}

func (s *Switch) reportChange(linkFailed bool) {
	if s.adaptive != nil {
		s.adaptive.changed(linkFailed)
	}
}

// adapt returns the active member of the destination's group that has the least backlog, or the static exit if there is none.
// The members are tried in a circle from the static exit, and the first wins a tie. So an idle fabric keeps to its static routes,
// and switches do not all rush to their lowest port.
func (s *Switch) adapt(in *fabric.Port, packet *fabric.Packet, static *fabric.Port) *fabric.Port {
	a, sl := s.adaptive, packet.LRH.SL
	if a == nil || !a.sls.Has(sl) || !packet.BTH.Opcode.MayAdapt() {
		return static
	}
	group := a.groups.Of(packet.LRH.DLID)
	if len(group) == 0 || len(group) == 1 && group[0] == static.Number() {
		return static
	}
	best := in.LeastLoaded(packet, group, static.Number())
	if best == nil || best == static {
		return static
	}
	a.diverted[best.Number()]++
	return best
}
