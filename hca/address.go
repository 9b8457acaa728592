package hca

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

// Route is the way from a local port to a remote one: the part of a [mad.Address] that a program chooses for a path.
type Route struct {
	DLID     wire.LID
	SL       wire.SL
	PathBits uint8 // Which of the local port's LIDs is the source, if its LMC is above 0.
	// GRH, if not nil, is put in every packet of a connection, and must not change afterwards. Nothing routes by it or
	// checks it, but it takes its 40 bytes on the wire. Datagrams cannot have one.
	GRH *wire.GRH
}

// from returns the address that the route leads to from a port, with a slot of that port's P_Key table.
func (r Route) from(port wire.PortNum, pkeyIndex uint16) mad.Address {
	return mad.Address{LID: r.DLID, SL: r.SL, PathBits: r.PathBits, Port: port, PKeyIndex: pkeyIndex, GRH: r.GRH}
}

func routeTo(a mad.Address) Route { return Route{DLID: a.LID, SL: a.SL, PathBits: a.PathBits} }

func (r Route) check() error {
	switch {
	case r.DLID == 0 || r.DLID > wire.MaxUnicastLID:
		return refusal(ErrInvalid, "%#x is not the LID of a port; is the subnet up?", uint16(r.DLID))
	case int(r.SL) >= len(wire.SLToVL{}):
		return refusal(ErrInvalid, "there is no service level %d", r.SL)
	}
	return nil
}

// AH is an address handle, by which a datagram finds its port. It holds nothing that needs to be destroyed.
type AH struct {
	pd *PD
	to mad.Address
}

// CreateAH returns a handle for the UD QPs on a port.
func (p *PD) CreateAH(port wire.PortNum, route Route) (*AH, error) {
	if err := cmp.Or(p.check(), p.context.hca.checkPort(port), route.check()); err != nil {
		return nil, err
	}
	if route.GRH != nil {
		return nil, refusal(ErrInvalid, "a datagram cannot take a global route")
	}
	return &AH{p, route.from(port, 0)}, nil
}

func (h *HCA) checkPort(port wire.PortNum) error {
	if !h.hasPort(port) {
		return refusal(ErrInvalid, "the adapter has ports 1 to %d, not %d", h.node.Spec().NumPorts(), port)
	}
	return nil
}
