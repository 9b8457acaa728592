package attr

import "github.com/ibfab/ibfab/fabric/wire"

// A CMMessage is a message of the connection manager. "Local" in the name of a field means the message's sender.
type CMMessage interface {
	// Attribute returns the attribute ID of the message's MAD.
	Attribute() wire.Attribute
	layout(c *codec)
}

// EncodeCM returns the MAD of a message.
func EncodeCM(message CMMessage, tid wire.TID) wire.MAD {
	m := wire.NewMAD(wire.MADHeader{Class: wire.ClassCM, Method: wire.MethodSend, TID: tid, Attribute: message.Attribute()})
	message.layout(encoder(m[wire.MADHeaderSize:]))
	return m
}

// DecodeCM returns the message in a MAD of the connection manager, or nil if its attribute is none of those here.
func DecodeCM(m *wire.MAD) (message CMMessage) {
	switch m.Attribute() {
	case wire.AttrREQ:
		message = new(REQ)
	case wire.AttrMRA:
		message = new(MRA)
	case wire.AttrREJ:
		message = new(REJ)
	case wire.AttrREP:
		message = new(REP)
	case wire.AttrRTU:
		message = new(RTU)
	case wire.AttrDREQ:
		message = new(DREQ)
	case wire.AttrDREP:
		message = new(DREP)
	case wire.AttrSIDRREQ:
		message = new(SIDRREQ)
	case wire.AttrSIDRREP:
		message = new(SIDRREP)
	default:
		return nil
	}
	message.layout(decoder(m[wire.MADHeaderSize:]))
	return message
}

// CommIDs names a connection. The remote ID is 0 while the sender does not know it.
type CommIDs struct {
	LocalID, RemoteID wire.CommID
}

func (ids *CommIDs) layout(c *codec) {
	field(c, &ids.LocalID, 32)
	field(c, &ids.RemoteID, 32)
}

// CMTransport is the code of a transport in a [REQ].
type CMTransport uint8

// The codes. The others are for reliable datagrams and the extended transports.
const (
	CMTransportRC CMTransport = iota
	CMTransportUC
)

// REQPath is a path as a [REQ] describes it.
type REQPath struct {
	LocalLID, RemoteLID    wire.LID
	LocalGID, RemoteGID    wire.GID
	FlowLabel              uint32
	Rate                   PathRate
	TrafficClass, HopLimit uint8
	SL                     wire.SL
	SubnetLocal            bool
	AckTimeout             wire.TimeCode // For the receiver's QP.
}

func (p *REQPath) layout(c *codec) {
	field(c, &p.LocalLID, 16)
	field(c, &p.RemoteLID, 16)
	c.octets(p.LocalGID[:])
	c.octets(p.RemoteGID[:])
	field(c, &p.FlowLabel, 20)
	c.reserved(6)
	field(c, &p.Rate, 6)
	field(c, &p.TrafficClass, 8)
	field(c, &p.HopLimit, 8)
	field(c, &p.SL, 4)
	c.flag(&p.SubnetLocal)
	c.reserved(3)
	field(c, &p.AckTimeout, 5)
	c.reserved(3)
}

// CMQP is what a [REQ] and a [REP] both say of their sender's QP.
type CMQP struct {
	QP wire.QPN
	// StartingPSN is the sequence number of the first packet that the QP expects to receive.
	StartingPSN wire.PSN
	// ResponderResources and InitiatorDepth are the most reads and atomics that it serves, and has outstanding.
	ResponderResources, InitiatorDepth uint8
	// RNRRetries is how often the peer is to send again when the QP has no receive posted. 7 is for ever.
	RNRRetries       uint8
	FlowControl, SRQ bool
}

// REQ asks for a connection. The fields of reliable datagrams are not read, and are sent as zeros.
type REQ struct {
	LocalID wire.CommID
	Service wire.ServiceID
	CA      wire.GUID
	CMQP
	Transport CMTransport
	// RemoteTimeout is the time that the receiver has to answer, and LocalTimeout the time that the sender has.
	RemoteTimeout, LocalTimeout wire.TimeCode
	Retries, CMRetries          uint8 // Of packets, and of the manager's messages.
	PKey                        wire.PKey
	MTU                         wire.MTU
	Primary, Alternate          REQPath
	Private                     [92]byte
}

// Attribute implements [CMMessage].
func (*REQ) Attribute() wire.Attribute { return wire.AttrREQ }

func (r *REQ) layout(c *codec) {
	field(c, &r.LocalID, 32)
	c.reserved(32)
	field(c, &r.Service, 64)
	field(c, &r.CA, 64)
	c.reserved(64)
	field(c, &r.QP, 24)
	field(c, &r.ResponderResources, 8)
	c.reserved(24)
	field(c, &r.InitiatorDepth, 8)
	c.reserved(24)
	field(c, &r.RemoteTimeout, 5)
	field(c, &r.Transport, 2)
	c.flag(&r.FlowControl)
	field(c, &r.StartingPSN, 24)
	field(c, &r.LocalTimeout, 5)
	field(c, &r.Retries, 3)
	field(c, &r.PKey, 16)
	field(c, &r.MTU, 4)
	c.reserved(1)
	field(c, &r.RNRRetries, 3)
	field(c, &r.CMRetries, 4)
	c.flag(&r.SRQ)
	c.reserved(3)
	r.Primary.layout(c)
	r.Alternate.layout(c)
	c.octets(r.Private[:])
}

// CMSubject says which message an [MRA] or a [REJ] answers.
type CMSubject uint8

// The subjects.
const (
	AboutREQ CMSubject = iota
	AboutREP
	AboutOther
)

// MRA says that a message has arrived, and that its answer will take longer than its sender would wait.
type MRA struct {
	CommIDs
	Subject     CMSubject
	ServiceTime wire.TimeCode
	Private     [222]byte
}

// Attribute implements [CMMessage].
func (*MRA) Attribute() wire.Attribute { return wire.AttrMRA }

func (r *MRA) layout(c *codec) {
	r.CommIDs.layout(c)
	field(c, &r.Subject, 2)
	c.reserved(6)
	field(c, &r.ServiceTime, 5)
	c.reserved(3)
	c.octets(r.Private[:])
}

// REJ rejects a connection.
type REJ struct {
	CommIDs
	Subject    CMSubject
	InfoLength uint8
	Reason     RejectReason
	Info       [72]byte // What it holds depends on the reason.
	Private    [148]byte
}

// Attribute implements [CMMessage].
func (*REJ) Attribute() wire.Attribute { return wire.AttrREJ }

func (r *REJ) layout(c *codec) {
	r.CommIDs.layout(c)
	field(c, &r.Subject, 2)
	c.reserved(6)
	field(c, &r.InfoLength, 7)
	c.reserved(1)
	field(c, &r.Reason, 16)
	c.octets(r.Info[:])
	c.octets(r.Private[:])
}

// NoFailover is the [REP.Failover] of an end that cannot use the alternate path.
const NoFailover = 1

// REP accepts a [REQ]. The fields of reliable datagrams are not read, and are sent as zeros.
type REP struct {
	CommIDs
	CMQP
	AckDelay wire.TimeCode // The longest that the sender's adapter takes to acknowledge a packet.
	Failover uint8
	CA       wire.GUID
	Private  [196]byte
}

// Attribute implements [CMMessage].
func (*REP) Attribute() wire.Attribute { return wire.AttrREP }

func (r *REP) layout(c *codec) {
	r.CommIDs.layout(c)
	c.reserved(32)
	field(c, &r.QP, 24)
	c.reserved(40)
	field(c, &r.StartingPSN, 24)
	c.reserved(8)
	field(c, &r.ResponderResources, 8)
	field(c, &r.InitiatorDepth, 8)
	field(c, &r.AckDelay, 5)
	field(c, &r.Failover, 2)
	c.flag(&r.FlowControl)
	field(c, &r.RNRRetries, 3)
	c.flag(&r.SRQ)
	c.reserved(4)
	field(c, &r.CA, 64)
	c.octets(r.Private[:])
}

// RTU accepts a [REP].
type RTU struct {
	CommIDs
	Private [224]byte
}

// Attribute implements [CMMessage].
func (*RTU) Attribute() wire.Attribute { return wire.AttrRTU }

func (r *RTU) layout(c *codec) {
	r.CommIDs.layout(c)
	c.octets(r.Private[:])
}

// DREQ asks to disconnect.
type DREQ struct {
	CommIDs
	RemoteQP wire.QPN
	Private  [220]byte
}

// Attribute implements [CMMessage].
func (*DREQ) Attribute() wire.Attribute { return wire.AttrDREQ }

func (r *DREQ) layout(c *codec) {
	r.CommIDs.layout(c)
	field(c, &r.RemoteQP, 24)
	c.reserved(8)
	c.octets(r.Private[:])
}

// DREP answers a [DREQ].
type DREP RTU

// Attribute implements [CMMessage].
func (*DREP) Attribute() wire.Attribute { return wire.AttrDREP }

func (r *DREP) layout(c *codec) { (*RTU)(r).layout(c) }

// SIDRREQ asks which UD QP has a service.
type SIDRREQ struct {
	RequestID wire.CommID
	PKey      wire.PKey
	Service   wire.ServiceID
	Private   [216]byte
}

// Attribute implements [CMMessage].
func (*SIDRREQ) Attribute() wire.Attribute { return wire.AttrSIDRREQ }

func (r *SIDRREQ) layout(c *codec) {
	field(c, &r.RequestID, 32)
	field(c, &r.PKey, 16)
	c.reserved(16)
	field(c, &r.Service, 64)
	c.octets(r.Private[:])
}

// SIDRREP answers a [SIDRREQ].
type SIDRREP struct {
	RequestID  wire.CommID
	Status     SIDRStatus
	InfoLength uint8
	QP         wire.QPN
	Service    wire.ServiceID
	QKey       wire.QKey
	Info       [72]byte
	Private    [136]byte
}

// Attribute implements [CMMessage].
func (*SIDRREP) Attribute() wire.Attribute { return wire.AttrSIDRREP }

func (r *SIDRREP) layout(c *codec) {
	field(c, &r.RequestID, 32)
	field(c, &r.Status, 8)
	field(c, &r.InfoLength, 8)
	c.reserved(16)
	field(c, &r.QP, 24)
	c.reserved(8)
	field(c, &r.Service, 64)
	field(c, &r.QKey, 32)
	c.octets(r.Info[:])
	c.octets(r.Private[:])
}
