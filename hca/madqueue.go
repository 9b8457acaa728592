package hca

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/fifo"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

const (
	kernelPD = 0
	// sharedUAR serves the kernel's QPs that have no BlueFlame register.
	sharedUAR mlx4.UAR = 0

	madBufferSize = wire.GRHSize + wire.MADSize
)

// madQueue is a port's QP0 or QP1 with its CQ.
type madQueue struct {
	*madPort
	number wire.QPN
	qp     *device.QP
	cq     *device.CQ
	thread *thread

	sendRing     mlx4.SendRing
	sendRegion   device.Region
	sends        fifo.Queue[wire.MAD] // Posted and not yet completed.
	sendTail     mlx4.Index
	recvRing     mlx4.RecvRing
	recvRegion   device.Region
	received     fifo.Queue[wire.MAD]  // Filled and not yet handled.
	routes       fifo.Queue[*wire.GRH] // Of those among them that came with a GRH.
	recvHead     mlx4.Index
	emptied      int // Receive buffers that are handled and not yet posted again.
	cqRing       mlx4.CQRing
	polled       mlx4.Index
	handling     bool
	handleOldest func() // Made once, as binding a method allocates.
}

func newMADQueue(p *madPort, number wire.QPN) *madQueue {
	sends, receives := p.layer.QueueSizes()
	if most := p.hca.config.SMPBuffers; number == wire.QP0 && most > 0 {
		receives = min(receives, most)
	}
	d := p.hca.device
	q := &madQueue{
		madPort: p, number: number, thread: &p.hca.kernel.thread, recvHead: mlx4.Index(receives),
		sendRing: mlx4.NewSendRing(sends, mlx4.MLXStride), cqRing: mlx4.NewCQRing(sends + receives),
	}
	q.handleOldest = q.handle
	q.sendRegion = device.Region{PD: kernelPD, Length: mad.MaxQueue * wire.MADSize, Memory: (*madBuffers)(q)}
	q.recvRegion = device.Region{PD: kernelPD, Length: madBufferSize, Memory: (*madBuffers)(q), Access: device.LocalWrite}
	if !p.hca.register(&q.sendRegion) || !p.hca.register(&q.recvRegion) {
		sim.Broken("node %v has no memory key left for its MADs", p.hca.node.Spec())
	}
	q.recvRing = mlx4.NewUniformRecvRing(receives, mlx4.Segment{Address: q.recvRegion.Address, Key: q.recvRegion.Key(), Length: madBufferSize})
	q.recvRing.Publish(q.recvHead)
	q.cq = d.CreateCQ(q.cqRing.Ring(), sharedUAR, q.expect)
	q.qp = d.CreateManagementQP(p.port.Number(), number, device.Queues{
		Transport: wire.UD, PD: kernelPD, UAR: sharedUAR, Send: q.sendRing.Ring(), Recv: q.recvRing.Ring(), SendCQ: q.cq, RecvCQ: q.cq,
	})
	return q
}

func (q *madQueue) destroy() {
	d := q.hca.device
	d.DestroyQP(q.qp)
	d.DestroyCQ(q.cq)
}

// madBuffers is the memory of a queue's two regions. It holds only the MADs that are in them, since 512 whole buffers on
// each QP of each port would be most of a large fabric's memory.
type madBuffers madQueue

// Read gives the device a MAD that is posted.
func (b *madBuffers) Read(address uint64, _ int) []byte {
	index := mlx4.Index((address - b.sendRegion.Address) / wire.MADSize)
	return b.sends.At(int((index - b.sendTail) % mad.MaxQueue))[:]
}

// Write takes a whole MAD that has arrived, or its GRH. They are handled in order, so all receive requests can name one address.
func (b *madBuffers) Write(address uint64, data []byte) bool {
	if address == b.recvRegion.Address {
		b.routes.Add(wire.DecodeGRH((*[wire.GRHSize]byte)(data)))
	} else {
		copy(b.received.Push()[:], data)
	}
	return true
}

// post writes an MLX WQE and rings the doorbell. The MAD layer never posts more than the ring holds.
func (q *madQueue) post(headers *wire.Headers, m *wire.MAD) {
	index := q.sendTail + mlx4.Index(q.sends.Len())
	*q.sends.Push() = *m
	headers.BTH.PSN = wire.PSN(0).Add(int(index))
	var built [wire.GlobalHeaderSize]byte

	wqe := q.sendRing.Build(index)
	wqe.Inline(headers.AppendHeaders(built[:0], wire.MADSize))
	wqe.Data(mlx4.Segment{
		Address: q.sendRegion.Address + uint64(index%mad.MaxQueue)*wire.MADSize, Key: q.sendRegion.Key(), Length: wire.MADSize,
	})
	wqe.ICRC()
	q.sendRing.Publish(index, &wqe, mlx4.MLXControl(headers.LRH))
	q.qp.SendLands(q.thread.spend(q.hca.adapter.PostTime))
	q.thread.ringDoorbell(sharedUAR, q.qp.Number())
}

// expect has the thread handle the oldest completion once that has landed, unless it is already handling one.
func (q *madQueue) expect(lands sim.Time) {
	if !q.handling {
		q.handling = true
		q.thread.free = max(q.thread.free, lands)
		q.hca.host.at(q.thread.spend(q.hca.adapter.CompletionTime), q.handleOldest)
	}
}

func (q *madQueue) handle() {
	q.cq.Land(q.thread.clock.Now())
	var entry mlx4.CQE
	q.cqRing.Entry(q.polled, &entry)
	q.polled++
	q.cqRing.Consume(q.polled)
	if entry.SendSide {
		q.sends.Pop()
		q.sendTail++
		q.layer.Complete(q.number, mad.Completion{Failed: entry.Syndrome != 0, Vendor: uint32(entry.Syndrome)})
	} else {
		from := entry.From
		from.PKeyIndex, from.Port = uint16(entry.Immediate), q.port.Number()
		if entry.HasGRH {
			from.GRH = q.routes.Take().Reply()
		}
		m := q.received.At(0)
		if m.Class() == wire.ClassCM {
			q.needCM(m)
		}
		q.layer.Receive(q.number, from, m)
		q.received.Pop()
		q.emptied++
	}
	q.repost()
	q.handling = false
	if q.cqRing.Holds(q.polled) {
		q.expect(q.thread.clock.Now())
	} else if lands := q.cq.NextLanding(); lands != sim.Never {
		q.expect(lands)
	}
}

// repost gives the device its receive buffers back, unless the layer is far behind with its replies.
// The device then runs out of buffers, and drops and counts what arrives.
func (q *madQueue) repost() {
	for ; q.emptied > 0 && !q.layer.Backlogged(q.number); q.emptied-- {
		q.recvHead++
		q.recvRing.Publish(q.recvHead)
		q.qp.ReceiveLands(q.thread.now())
	}
}
