package device

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
)

// GIDTable holds the GIDs of a device's ports. The firmware's SMA keeps it.
type GIDTable interface {
	// GID returns an entry, if that is set.
	GID(port wire.PortNum, index uint8) (wire.GID, bool)
	// GIDIndex returns the entry that a GID addresses, if there is one.
	GIDIndex(port wire.PortNum, gid wire.GID) (uint8, bool)
}

// globalRoute returns the GRH that a datagram's WQE asks for, or nil if it asks for none.
// It fails if the WQE names a source GID that the port does not have.
func (q *QP) globalRoute(wqe mlx4.WQE) (_ *wire.GRH, ok bool) {
	if !wqe.IsGlobal() {
		return nil, true
	}
	d := q.device
	route, source := wqe.GlobalRoute()
	if route.SGID, ok = d.driver.GIDs().GID(q.path.Port, source); !ok {
		return nil, false
	}
	// A run of datagrams to one address shares one header, so that it allocates nothing.
	if d.lastRoute == nil || *d.lastRoute != route {
		d.lastRoute = new(route)
	}
	return d.lastRoute, true
}

// ownsGID reports whether a GID addresses the QP's port.
func (q *QP) ownsGID(gid wire.GID) bool {
	_, found := q.device.driver.GIDs().GIDIndex(q.path.Port, gid)
	return found
}

// storeGRH sends a datagram's GRH to the start of its receive buffer.
func (q *QP) storeGRH(buffer mlx4.Segments, p *fabric.Packet) {
	q.storeDatagram(buffer, 0, p.AppendGRH(make([]byte, 0, wire.GRHSize), p.Len()))
}
