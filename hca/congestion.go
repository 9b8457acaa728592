package hca

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
)

// Congestion counts the FECNs and BECNs that have arrived, and has the least rate that pacing has allowed.
type Congestion = device.Congestion

// PortCongestion returns what congestion control has done at a port since power-on.
func (h *HCA) PortCongestion(port wire.PortNum) Congestion { return h.device.PortCongestion(port) }

// QPCongestion returns what congestion control has done to a QP, which may have been destroyed since.
func (h *HCA) QPCongestion(qp wire.QPN) Congestion { return h.device.QPCongestion(qp) }
