package hca

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
)

// AdaptiveRouting is what the adapters of a subnet know of its adaptive routing. They share it, so only the director may change it.
type AdaptiveRouting = device.AdaptiveRouting

// PlacesOutOfOrder reports whether the model can take RC packets out of order, which adaptive routing needs at both ends.
func (m Model) PlacesOutOfOrder() bool { return m >= ConnectX5 }

// EnableAdaptiveRouting lets the adapter's RC writes and reads take adaptive routes, if its model can. Only the director may call it.
func (h *HCA) EnableAdaptiveRouting(subnet *AdaptiveRouting) {
	if h.Model().PlacesOutOfOrder() {
		h.device.EnableAdaptiveRouting(subnet)
	}
}

// QPOutOfOrder returns how many packets have reached a QP before an earlier one. The QP may have been destroyed since.
func (h *HCA) QPOutOfOrder(qp wire.QPN) uint64 { return h.device.QPOutOfOrder(qp) }

// PortOutOfOrder returns the sum of [HCA.QPOutOfOrder] over all QPs that a port has had.
func (h *HCA) PortOutOfOrder(port wire.PortNum) uint64 { return h.device.PortOutOfOrder(port) }
