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

// OutOfOrder returns the sum of [Counters.OutOfOrder] over all QPs that a port has had.
func (h *HCA) OutOfOrder(port wire.PortNum) uint64 { return h.device.OutOfOrder(port) }
