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

// madQueue is a port's QP0 or QP1 with its CQ. A buffer has backing only while it holds a MAD.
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
	received     fifo.Queue[wire.MAD] // Filled and not yet handled.
	recvHead     mlx4.Index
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
		sendRing: mlx4.NewSendRing(sends, mlx4.MLXStride), recvRing: mlx4.NewRecvRing(receives, 1), cqRing: mlx4.NewCQRing(sends + receives),
	}
	q.handleOldest = q.handle
	q.sendRegion = device.Region{PD: kernelPD, Length: mad.MaxQueue * wire.MADSize, Memory: q.sendBuffer}
	q.recvRegion = device.Region{PD: kernelPD, Length: mad.MaxQueue * madBufferSize, Memory: q.fillBuffer, Access: device.LocalWrite}
	if !d.Register(&q.sendRegion) || !d.Register(&q.recvRegion) {
		sim.Broken("node %v has no memory key left for its MADs", p.hca.node.Spec())
	}
	q.recvRing.Preload(receives, q.recvBuffer)
	q.cq = d.CreateCQ(&q.cqRing, q.expect)
	q.qp = d.CreateManagementQP(p.port.Number(), number, device.Queues{
		Transport: wire.UD, PD: kernelPD, UAR: sharedUAR, Send: &q.sendRing, Recv: &q.recvRing, SendCQ: q.cq, RecvCQ: q.cq,
	})
	return q
}

func (q *madQueue) destroy() {
	d := q.hca.device
	d.DestroyQP(q.qp)
	d.DestroyCQ(q.cq)
	d.Deregister(&q.sendRegion)
	d.Deregister(&q.recvRegion)
}

func (q *madQueue) sendBuffer(offset uint64, _ int) []byte {
	return q.sends.At(int((mlx4.Index(offset/wire.MADSize) - q.sendTail) % mad.MaxQueue))[:]
}

// fillBuffer backs a receive buffer. The device fills them in order, each with one whole MAD.
func (q *madQueue) fillBuffer(uint64, int) []byte { return q.received.Push()[:] }

func (q *madQueue) recvBuffer(i mlx4.Index) mlx4.Segment {
	return mlx4.Segment{Address: q.recvRegion.Address() + uint64(i%mad.MaxQueue)*madBufferSize, Key: q.recvRegion.Key(), Length: madBufferSize}
}

// post writes an MLX WQE and rings the doorbell. The MAD layer never posts more than the ring holds.
func (q *madQueue) post(headers *wire.Headers, m *wire.MAD) {
	index := q.sendTail + mlx4.Index(q.sends.Len())
	*q.sends.Push() = *m
	headers.BTH.PSN = wire.PSN(0).Add(int(index))
	var built [wire.DatagramHeaderSize]byte

	wqe := q.sendRing.Build(index)
	wqe.Inline(headers.AppendDatagram(built[:0], wire.MADSize))
	wqe.Data(mlx4.Segment{
		Address: q.sendRegion.Address() + uint64(index%mad.MaxQueue)*wire.MADSize, Key: q.sendRegion.Key(), Length: wire.MADSize,
	})
	wqe.ICRC()
	q.sendRing.Publish(index, &wqe, mlx4.MLXControl(headers.LRH), q.thread.spend(q.hca.adapter.PostTime))
	q.thread.ringDoorbell(sharedUAR, q.qp.Number())
}

// expect has the thread handle the oldest completion once that has landed, unless it is at one already.
func (q *madQueue) expect(lands sim.Time) {
	if !q.handling {
		q.handling = true
		q.thread.free = max(q.thread.free, lands)
		q.hca.host.at(q.thread.spend(q.hca.adapter.CompletionTime), q.handleOldest)
	}
}

func (q *madQueue) handle() {
	entry := q.cqRing.Read(q.polled)
	q.polled++
	q.cqRing.Consume(q.polled)
	if entry.SendSide {
		q.sends.Pop()
		q.sendTail++
		q.layer.Complete(q.number, mad.Completion{Failed: entry.Syndrome != 0, Vendor: uint32(entry.Syndrome)})
	} else {
		q.layer.Receive(q.number, mad.Address{
			LID: entry.SLID, QP: entry.SourceQP, SL: entry.SL, PKeyIndex: uint16(entry.Immediate), PathBits: entry.PathBits, Port: q.port.Number(),
		}, q.received.At(0))
		q.received.Pop()
		q.recvRing.Write(q.recvHead, 1, func(int) mlx4.Segment { return q.recvBuffer(q.recvHead) }, q.thread.now())
		q.recvHead++
		q.recvRing.Ring(q.recvHead)
	}
	q.handling = false
	if lands := q.cqRing.Lands(q.polled); lands != sim.Never {
		q.expect(lands)
	}
}
