package mad

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
)

// handleRMPP takes a MAD with the Active flag, for an agent that leaves RMPP to the layer.
func (a *Agent) handleRMPP(from Address, m *wire.MAD) {
	if a.unsolicited(from, m) {
		return
	}
	switch kind, status := rmpp.Classify(m); kind {
	case rmpp.Data:
		a.handleData(from, m)
	case rmpp.Ack:
		a.handleAck(from, m)
	case rmpp.Ending:
		a.handleEnding(from, m, status)
	case rmpp.Malformed:
		a.reject(from, m, status)
	case rmpp.BadData:
		a.sendAbort(from, m, status)
	}
}

// unsolicited reports whether m is a segment of a response to no live request. Linux drops those since 6.1.183.
func (a *Agent) unsolicited(from Address, m *wire.MAD) bool {
	if m.RMPP().Type != wire.RMPPData || !m.IsResponse() || a.match(from, m) != nil {
		return false
	}
	t := a.transferOf(from, m)
	return t == nil || !t.receiver.Lingering() || !a.layer.config.Profile.RepeatFinalAck
}

func (a *Agent) handleAck(from Address, ack *wire.MAD) {
	s := a.match(from, ack)
	if s == nil {
		if t := a.transferOf(from, ack); t != nil {
			t.receiver.HandleTurnaround(ack)
		}
		return
	}
	step := rmpp.Reconfirm // Linux takes a plain send for one that is fully acknowledged.
	if s.sender != nil {
		step = s.sender.HandleAck(ack)
	}
	switch step {
	case rmpp.RejectAck:
		a.reject(from, ack, wire.RMPPSegmentTooBig)
	case rmpp.Turn, rmpp.Reconfirm:
		a.sendTurnaround(from, ack)
	}
	s.follow(step)
}

func (a *Agent) handleEnding(from Address, m *wire.MAD, status wire.RMPPStatus) {
	if profile := &a.layer.config.Profile; profile.ReceiverObeysAbort && !profile.NoAborts {
		if t := a.transferOf(from, m); t != nil && !t.receiver.Lingering() {
			t.forget()
		}
	}
	a.kill(from, m, status)
}

// reject answers a MAD that breaks the protocol, and ends the transfer that it was meant for.
func (a *Agent) reject(from Address, m *wire.MAD, status wire.RMPPStatus) {
	a.kill(from, m, status)
	a.sendAbort(from, m, status)
}

func (a *Agent) kill(from Address, m *wire.MAD, status wire.RMPPStatus) {
	if s := a.match(from, m); s != nil && s.unacknowledged() && !a.layer.config.Profile.NoAborts {
		s.decide(Result{Status: Aborted, Vendor: uint32(status), Reason: status})
	}
}

func (a *Agent) sendAbort(to Address, cause *wire.MAD, status wire.RMPPStatus) {
	if !a.layer.config.Profile.NoAborts {
		abort := a.layer.newPacket(to)
		rmpp.WriteAbort(&abort.mad, cause, status)
		a.layer.emit(a.qp, abort)
	}
}

func (a *Agent) sendTurnaround(to Address, finalAck *wire.MAD) {
	if !a.layer.config.Profile.NoTurnaroundAck {
		ack := a.layer.newPacket(to)
		rmpp.WriteTurnaround(&ack.mad, finalAck)
		a.layer.emit(a.qp, ack)
	}
}
