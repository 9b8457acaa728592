package mad

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

// exchange is what a segmented request and its response have in common.
type exchange struct {
	tid     wire.TID
	peer    wire.LID
	class   wire.Class
	version uint8
}

func newExchange(peer Address, m *wire.MAD) exchange {
	return exchange{m.TID(), peer.LID, m.Class(), m.ClassVersion()}
}

// transferID tells an agent's inbound transfers apart.
type transferID struct {
	exchange
	qp     wire.QPN
	method wire.Method
}

func newTransferID(from Address, m *wire.MAD) transferID {
	return transferID{newExchange(from, m), from.QP, m.Method()}
}

// transfer is a segmented message that is arriving, or has arrived lately.
type transfer struct {
	agent    *Agent
	id       transferID
	from     Address // Of segment 1.
	receiver *rmpp.Receiver
	timer    *sim.Timer
}

func (a *Agent) transferOf(from Address, m *wire.MAD) *transfer {
	if id := newTransferID(from, m); a.latest == nil || a.latest.id != id {
		a.latest = a.transfers[id]
	}
	return a.latest
}

// requestFor returns the receiver of the message that response answers, if that came by RMPP and is remembered.
func (a *Agent) requestFor(response *wire.MAD, to Address) *rmpp.Receiver {
	if requests := a.requests[newExchange(to, response)]; len(requests) > 0 && response.Method()&wire.ResponseBit != 0 {
		return requests[0].receiver
	}
	return nil
}

func (a *Agent) handleData(from Address, m *wire.MAD) {
	if t := a.transferOf(from, m); t != nil {
		t.handleData(from, m)
		return
	}
	l := a.layer
	receiver := rmpp.NewReceiver(&l.config.Profile, l.config.RecvQueue, l.node.Now(), m)
	if receiver == nil {
		return
	}
	t := &transfer{agent: a, id: newTransferID(from, m), from: from, receiver: receiver}
	put(&a.transfers, t.id, t)
	if t.id.method&wire.ResponseBit == 0 {
		put(&a.requests, t.id.exchange, append(a.requests[t.id.exchange], t))
	}
	t.timer = l.node.NewTimer(t.expire)
	t.timer.StartAt(receiver.Deadline())
	t.handleData(from, m)
}

func (t *transfer) handleData(from Address, m *wire.MAD) {
	a, r := t.agent, t.receiver
	deadline := r.Deadline()
	ack, whole := r.HandleData(a.layer.node.Now(), m)
	if r.Deadline() != deadline {
		t.timer.StartAt(r.Deadline())
	}
	switch {
	case whole != nil:
		t.sendAck(t.from, r.First())
		a.layer.snoop(RMPPRecvs, a.qp, t.from, r.First(), whole, Result{})
		a.accept(Received{From: t.from, MAD: r.First(), Message: whole})
	case ack:
		t.sendAck(from, m)
	}
}

func (t *transfer) sendAck(to Address, cause *wire.MAD) {
	to.SL = t.from.SL
	ack := t.agent.layer.newPacket(to)
	t.receiver.WriteAck(&ack.mad, cause)
	t.agent.layer.emit(t.agent.qp, ack)
}

func (t *transfer) expire() {
	t.forget()
	if !t.receiver.Lingering() {
		t.agent.sendAbort(t.from, t.receiver.First(), wire.RMPPTotalTimeTooLong)
	}
}

func (t *transfer) forget() {
	t.timer.Stop()
	t.agent.latest = nil
	delete(t.agent.transfers, t.id)
	remove(t.agent.requests, t.id.exchange, t)
}
