package sma

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

// saGUID is the well-known GUID at which a client can address the SA without knowing its port.
const saGUID wire.GUID = 0x0200000000000002

// GID returns an entry of an end port's GID table, if the port has that entry and it is set.
// Entry 0 has the port's own GUID, and the others have the aliases that an SM has given it.
func (a *Agent) GID(port wire.PortNum, index uint8) (gid wire.GID, set bool) {
	end := a.endPort(port)
	guid := end.guid
	if index > 0 {
		if end.aliases == nil || index >= guidCapacity || end.aliases[index] == 0 {
			return gid, false
		}
		guid = end.aliases[index]
	}
	return wire.NewGID(end.stored.GIDPrefix, guid), true
}

// GIDIndex returns the entry of an end port's GID table that a GID addresses, if there is one.
// A port answers to the link-local prefix as well as to its subnet's, and its first entry also stands for the SA's GID.
func (a *Agent) GIDIndex(port wire.PortNum, gid wire.GID) (index uint8, found bool) {
	end, guid := a.endPort(port), gid.GUID()
	switch prefix := gid.Prefix(); {
	case prefix != end.stored.GIDPrefix && prefix != wire.DefaultGIDPrefix, guid == 0:
		return 0, false
	case guid == end.guid, guid == saGUID:
		return 0, true
	}
	at := slices.Index(a.guids(port), guid)
	return uint8(max(at, 0)), at >= 0
}

// SourceIndex is [Agent.GIDIndex] for the source of a header that is to be sent, where a zero GID stands for the first entry.
func (a *Agent) SourceIndex(port wire.PortNum, route *wire.GRH) (index uint8, found bool) {
	if route.SGID == (wire.GID{}) {
		return 0, true
	}
	return a.GIDIndex(port, route.SGID)
}

// FillSource returns the header with which a port sends a MAD on a global route: its source is an entry of the GID table.
// The error wraps [mad.ErrInvalid].
func (a *Agent) FillSource(port wire.PortNum, route *wire.GRH) (*wire.GRH, error) {
	index, found := a.SourceIndex(port, route)
	if !found {
		return nil, fmt.Errorf("%w: the source of the global route is no GID of port %d", mad.ErrInvalid, port)
	}
	filled := *route
	filled.SGID, _ = a.GID(port, index)
	return &filled, nil
}
