package ibswitch

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
)

// handlingTime is what the processor behind port 0 spends on each MAD that it receives, and on each that it sends.
// No measurement of a real one was found.
const handlingTime = 500 * sim.Nanosecond

// manager is port 0: one processor that serves QP0 and QP1, and passes directed-route SMPs on.
//
// It acts on a MAD as that arrives, and books the time: what it sends leaves, and the SMPs that it has read leave
// their ports' buffers, when it would have come to them.
type manager struct {
	owner     *Switch
	port      *fabric.Port
	layer     *mad.Layer
	agent     *sma.Agent
	busyUntil sim.Time
	received  wire.MAD   // Lent to the layer, since the packet ends first.
	unread    []sim.Time // When each MAD in QP1's receive queue will have been read.
	posted    []posting  // Those not yet completed, oldest first.
	completer *sim.Timer
}

type posting struct {
	qp     wire.QPN
	doneAt sim.Time
}

// MAD returns the MAD layer of port 0.
func (s *Switch) MAD() *mad.Layer { return s.manage().layer }

// SMA returns the switch's management agents.
func (s *Switch) SMA() *sma.Agent { return s.manage().agent }

func (s *Switch) portChanged(port wire.PortNum) { s.SMA().StateChanged(port) }

func (s *Switch) manage() *manager {
	if s.manager == nil {
		m := &manager{owner: s, port: s.node.Port(0)}
		m.layer = mad.New(s.node.Sim(), m, mad.Place{SwitchPorts: wire.PortNum(s.node.Spec().NumPorts())}, s.config.MAD)
		m.agent = sma.New(s.node, func(wire.PortNum) *mad.Layer { return m.layer })
		m.completer = s.node.Sim().NewTimer(m.complete)
		s.manager = m
	}
	return s.manager
}

// work books the processor for one MAD, and returns when it will have done.
func (m *manager) work() sim.Time {
	m.busyUntil = max(m.busyUntil, m.layer.Node().Now()).Add(handlingTime)
	return m.busyUntil
}

func (m *manager) arrive(in *fabric.Port, packet *fabric.Packet) {
	qp, route := packet.BTH.DestQP, packet.LRH
	if packet.MAD() == nil || (qp == wire.QP0) != (route.VL == wire.VL15) {
		in.Drop(packet, fabric.NoRoute)
		return
	}
	from := mad.Address{LID: route.SLID, QP: packet.DETH.SourceQP, SL: route.SL, Port: in.Number()}
	if m.port.Owns(route.DLID) {
		from.PathBits = uint8(route.DLID ^ m.port.LID())
	}
	if qp == wire.QP1 {
		if reason := m.checkGeneral(packet, &from); reason != 0 {
			in.Drop(packet, reason)
			return
		}
	}
	m.received = *packet.MAD()
	freeAt := m.work()
	if qp == wire.QP1 { // It waits in the receive queue, and holds no credit.
		m.unread, freeAt = append(m.unread, freeAt), m.layer.Node().Now()
	}
	in.Consume(packet, freeAt)
	m.layer.Receive(qp, from, &m.received)
}

// checkGeneral returns why a packet for QP1 is to be dropped, or else 0 and the index of its P_Key.
func (m *manager) checkGeneral(packet *fabric.Packet, from *mad.Address) fabric.DropReason {
	index, member := attr.MatchPKey(m.port.PKeys(), packet.BTH.PKey)
	_, room := m.layer.QueueSizes()
	for len(m.unread) > 0 && m.unread[0] <= m.layer.Node().Now() {
		m.unread = m.unread[1:]
	}
	switch {
	case !member:
		m.agent.BadPKey(0, &packet.Headers)
		return fabric.BadPKey
	case packet.DETH.QKey != wire.QP1QKey:
		m.agent.BadQKey(0, &packet.Headers)
		return fabric.BadQKey
	case len(m.unread) >= room:
		m.port.Count(wire.PerfQP1Dropped)
		return fabric.NoBuffer
	}
	from.PKeyIndex = index
	return 0
}

// Process implements [mad.Device].
func (m *manager) Process(from mad.Address, request, reply *wire.MAD) mad.Verdict {
	return m.agent.Process(0, from, request, reply)
}

// Post implements [mad.Device].
func (m *manager) Post(qp wire.QPN, to mad.Address, payload *wire.MAD) error {
	node := m.port.Node()
	headers := wire.Headers{
		LRH:  wire.LRH{VL: wire.VL15, SL: to.SL, DLID: to.LID, SLID: m.port.SourceLID(to.PathBits)},
		BTH:  wire.BTH{Opcode: wire.Datagram, PKey: wire.DefaultPKey, DestQP: to.QP},
		DETH: wire.DETH{SourceQP: qp},
	}
	if to.LID == wire.PermissiveLID {
		headers.LRH.SLID = wire.PermissiveLID
	}
	if qp == wire.QP1 {
		if capacity := sma.PKeyCapacity(node.Spec(), 0); int(to.PKeyIndex) >= capacity {
			return fmt.Errorf("%w: port 0 has %d P_Keys, and none of index %d", mad.ErrInvalid, capacity, to.PKeyIndex)
		}
		headers.LRH.VL, headers.DETH.QKey, headers.BTH.PKey = 0, wire.QP1QKey, m.port.PKey(to.PKeyIndex)
	}
	packet := node.NewPacket()
	packet.Headers = headers
	copy(packet.Fill(len(payload)), payload[:])
	doneAt := m.work()
	if to.Port != 0 {
		node.Port(to.Port).Send(packet, doneAt)
	} else {
		m.owner.inject(packet, doneAt)
	}
	if m.posted = append(m.posted, posting{qp, doneAt}); len(m.posted) == 1 {
		m.completer.StartAt(doneAt)
	}
	return nil
}

func (m *manager) complete() {
	qp := m.posted[0].qp
	if m.posted = slices.Delete(m.posted, 0, 1); len(m.posted) > 0 {
		m.completer.StartAt(m.posted[0].doneAt)
	}
	m.layer.Complete(qp, mad.Completion{})
}
