package hca

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
)

// Route is the way from a local port to a remote one: the part of a [mad.Address] that a program chooses for a path.
type Route struct {
	DLID     wire.LID
	SL       wire.SL
	PathBits uint8 // Which of the local port's LIDs is the source, if its LMC is above 0.
	// StaticRate, if it is below the rate of the local link, is the most at which packets leave. A path record has the one
	// that suits the slowest link on the way. With 0, the local link sets the rate.
	StaticRate attr.PathRate
	// GRH, if not nil, is put in every packet, and must not change afterwards. Switches do not route by it.
	// A datagram's must go from one of the local port's GIDs, for the first of which a zero SGID stands, to one of the
	// remote port's or to a group's. A connection's is not checked.
	GRH *wire.GRH
}

// from returns the address that the route leads to from a port, with a slot of that port's P_Key table.
func (r Route) from(port wire.PortNum, pkeyIndex uint16) mad.Address {
	return mad.Address{LID: r.DLID, SL: r.SL, PathBits: r.PathBits, Port: port, PKeyIndex: pkeyIndex, GRH: r.GRH}
}

func routeTo(a mad.Address) Route { return Route{DLID: a.LID, SL: a.SL, PathBits: a.PathBits} }

func (r Route) check() error {
	if !r.DLID.IsUnicast() {
		return refusal(ErrInvalid, "%#x is not the LID of a port; is the subnet up?", uint16(r.DLID))
	}
	return r.checkSL()
}

func (r Route) checkSL() error {
	if int(r.SL) >= len(wire.SLToVL{}) {
		return refusal(ErrInvalid, "there is no service level %d", r.SL)
	}
	return nil
}

// checkDatagram is [Route.check] for a datagram, which may also go to a multicast group.
func (r Route) checkDatagram() error {
	switch toGroup := r.GRH != nil && r.GRH.DGID.IsMulticast(); {
	case toGroup != r.DLID.IsMulticast():
		return refusal(ErrInvalid, "the route to a multicast group needs both its LID and a GRH with its GID")
	case r.GRH != nil && r.GRH.FlowLabel > wire.MaxFlowLabel:
		return refusal(ErrInvalid, "a flow label has 20 bits")
	case toGroup:
		return r.checkSL()
	}
	return r.check()
}

// AH is an address handle, by which a datagram finds its port or its group. It holds nothing that needs to be destroyed.
type AH struct {
	pd       *PD
	to       mad.Address
	rate     attr.PathRate
	gidIndex uint8 // Of the source, if there is a GRH.
}

// CreateAH returns a handle for the UD QPs on a port. One for a multicast group has the group's LID, and a GRH with its
// GID; requests that use it name [wire.MulticastQP].
func (p *PD) CreateAH(port wire.PortNum, route Route) (*AH, error) {
	h := p.context.hca
	if err := cmp.Or(p.check(), h.checkPort(port), route.checkDatagram()); err != nil {
		return nil, err
	}
	ah := &AH{pd: p, to: route.from(port, 0), rate: route.StaticRate}
	if route.GRH != nil {
		var found bool
		if ah.gidIndex, found = h.SMA().SourceIndex(port, route.GRH); !found {
			return nil, refusal(ErrInvalid, "the source of the global route is no GID of port %d", port)
		}
	}
	return ah, nil
}

// CreateReplyAH returns a handle that leads back to the sender of a datagram which a port has received into a buffer.
// The answer to a datagram with a GRH has one too. That to a group's goes to the sender alone, from the port's first GID.
func (p *PD) CreateReplyAH(port wire.PortNum, received Completion, buffer []byte) (*AH, error) {
	route := received.Source
	if received.HasGRH {
		if len(buffer) < wire.GRHSize {
			return nil, refusal(ErrInvalid, "the datagram has a GRH, so its buffer's first %d bytes are needed", wire.GRHSize)
		}
		if route.GRH = wire.DecodeGRH((*[wire.GRHSize]byte)(buffer)).Reply(); route.GRH.SGID.IsMulticast() {
			route.GRH.SGID = wire.GID{}
		}
	}
	return p.CreateAH(port, route)
}

func (h *HCA) checkPort(port wire.PortNum) error {
	if !h.hasPort(port) {
		return refusal(ErrInvalid, "the adapter has ports 1 to %d, not %d", h.node.Spec().NumPorts(), port)
	}
	return nil
}
