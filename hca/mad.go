package hca

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/cm"
)

// kernel is the part of the driver that serves QP0 and QP1. One thread handles all their completions.
type kernel struct {
	thread thread
	ports  []*madPort // From port 1.
	cm     *cm.Manager
}

func (h *HCA) inKernel() *kernel {
	if h.kernel == nil {
		h.kernel = &kernel{thread: h.newThread(), ports: make([]*madPort, h.node.Spec().NumPorts())}
	}
	return h.kernel
}

// madPort is the device below a port's MAD layer.
type madPort struct {
	hca    *HCA
	port   *fabric.Port
	layer  *mad.Layer
	queues [2]*madQueue
}

// MAD returns the MAD layer of a port, or nil if the adapter has no such port.
func (h *HCA) MAD(port wire.PortNum) *mad.Layer {
	if !h.hasPort(port) {
		return nil
	}
	return h.madPort(port).layer
}

func (h *HCA) madPort(number wire.PortNum) *madPort {
	ports := h.inKernel().ports
	if ports[number-1] == nil {
		p := &madPort{hca: h, port: h.node.Port(number)}
		p.layer = mad.New(h.host.clock, p, mad.Place{Port: number, LocalTime: h.adapter.CommandTime}, h.layers)
		ports[number-1] = p
	}
	return ports[number-1]
}

func (p *madPort) queue(qp wire.QPN) *madQueue {
	if p.queues[qp] == nil {
		p.queues[qp] = newMADQueue(p, qp)
	}
	return p.queues[qp]
}

// Process is part of [mad.Device].
func (p *madPort) Process(from mad.Address, m, reply *wire.MAD) mad.Verdict {
	return p.hca.processMAD(p.port.Number(), from, m, reply)
}

// Post is part of [mad.Device]. On these QPs software builds the headers, and so looks up the P_Key for each post.
func (p *madPort) Post(qp wire.QPN, to mad.Address, m *wire.MAD) error {
	if qp == wire.QP0 {
		to.PKeyIndex = 0
	}
	pkey, err := p.hca.QueryPKey(p.port.Number(), to.PKeyIndex)
	if err == nil && to.GRH != nil {
		to.GRH, err = p.hca.SMA().FillSource(p.port.Number(), to.GRH)
	}
	if err != nil {
		return err
	}
	headers := to.MADHeaders(qp, p.port.SourceLID(to.PathBits), pkey)
	p.queue(qp).post(&headers, m)
	if node := p.hca.node; node.Observed(fabric.Post) {
		node.Emit(fabric.Event{
			Kind: fabric.Post, Method: fabric.Doorbell, Port: p.port.Number(), MAD: m,
			QP: qp, SL: to.SL, SLID: headers.LRH.SLID, DLID: to.LID,
		})
	}
	return nil
}
