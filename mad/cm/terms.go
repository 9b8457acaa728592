package cm

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// Offer describes the QP that one end brings to a connection.
type Offer = attr.CMQP

// Request is what the active end asks for.
type Request struct {
	Service wire.ServiceID
	// Path leads from this end to the listener. Its SGID chooses the local port.
	Path attr.PathRecord
	// Private goes to the listener's handler. A REQ holds 92 bytes, and a SIDR request 216.
	Private []byte
	// Patience is by default rdma_cm's.
	Patience Patience

	// The rest is not for a SIDR request.
	Transport wire.Transport // RC or UC.
	Offer     Offer
	Retries   uint8 // How often the QPs of both ends send a packet again: 0 to 7.
}

// Patience says how long both ends wait for the other's manager. The zero value stands for rdma_cm's 20 and 15.
type Patience struct {
	Timeout wire.TimeCode
	Retries uint8 // At most 15.
}

const (
	usualTimeout = 20
	maxCMRetries = 15
	maxQPRetries = 7
	maxTimeCode  = 31
	max24        = 1<<24 - 1
)

func (p Patience) orUsual() Patience { return cmp.Or(p, Patience{usualTimeout, maxCMRetries}) }

// Terms is what one end knows of a connection so far. The peer's part is known from [Requested], [Accepted] or [Answered] on.
type Terms struct {
	Service   wire.ServiceID
	Transport wire.Transport
	// Path leads from this end to the peer. The passive end of SIDR knows only its DLID, SL and P_Key.
	Path attr.PathRecord
	// Way is how this end's port reaches the peer's manager. Packets for the peer's QP go the same way.
	Way         mad.Address
	Local, Peer Offer
	PeerCA      wire.GUID
	QKey        wire.QKey // Of the peer's QP, after SIDR.
	// AckTimeout and Retries are for this end's RC QP. The time-out covers the path both ways, and the peer's ACK delay.
	AckTimeout wire.TimeCode
	Retries    uint8
}

func checkOffer(o Offer) error {
	if o.QP <= wire.QP1 || o.QP > max24 || o.StartingPSN > max24 || o.RNRRetries > maxQPRetries {
		return invalid("an offer needs the number of a QP, a PSN of 24 bits, and at most %d RNR retries", maxQPRetries)
	}
	return nil
}

func (r *Request) check() error {
	switch {
	case !r.Path.DLID.IsUnicast():
		return invalid("the path's DLID %#x is not the LID of a port", uint16(r.Path.DLID))
	case int(r.Path.SL) >= len(wire.SLToVL{}):
		return invalid("there is no service level %d", r.Path.SL)
	case r.Patience.Timeout > maxTimeCode || r.Patience.Retries > maxCMRetries:
		return invalid("the time-out's code is at most %d, and the manager's retries at most %d", maxTimeCode, maxCMRetries)
	}
	return nil
}

func (r *Request) checkConnection() error {
	switch {
	case r.Transport != wire.RC && r.Transport != wire.UC:
		return invalid("only RC and UC have connections; for UD, use Resolve")
	case !r.Path.SLID.IsUnicast() || !r.Path.MTU.Valid():
		return invalid("the path needs an SLID and an MTU")
	case r.Retries > maxQPRetries:
		return invalid("a QP has at most %d retries", maxQPRetries)
	}
	return checkOffer(r.Offer)
}

// lasts returns the time of a code as Linux reckons it, which takes code 8 for 1 ms and waits no less than that.
// So code 20 is 4.096 s, where the specification has 4.295 s.
func lasts(code wire.TimeCode) sim.Duration {
	const millisecond = 8
	return sim.Millisecond << (min(max(code, millisecond), maxTimeCode) - millisecond)
}

// ackTimeout returns the code for a packet's way there and back plus an adapter's delay. Since codes are powers of
// two, it is the larger of the two parts, doubled if the smaller is at least half as long.
func ackTimeout(life, ackDelay wire.TimeCode) wire.TimeCode {
	longer, shorter := max(life+1, ackDelay), min(life+1, ackDelay)
	if longer-shorter <= 1 {
		longer++
	}
	return min(longer, maxTimeCode)
}

// describePath returns a path as the REQ of its source has it.
func describePath(p *attr.PathRecord, ackDelay wire.TimeCode) attr.REQPath {
	return attr.REQPath{
		LocalLID: p.SLID, RemoteLID: p.DLID, LocalGID: p.SGID, RemoteGID: p.DGID,
		FlowLabel: p.FlowLabel, Rate: p.Rate, TrafficClass: p.TrafficClass, HopLimit: p.HopLimit, SL: p.SL,
		SubnetLocal: true, AckTimeout: ackTimeout(p.Life, ackDelay),
	}
}

// pathBack returns the path from the receiver of a REQ to its sender.
func pathBack(req *attr.REQ) attr.PathRecord {
	p := &req.Primary
	return attr.PathRecord{
		ServiceID: uint64(req.Service), SGID: p.RemoteGID, DGID: p.LocalGID, SLID: p.RemoteLID, DLID: p.LocalLID,
		PathTerms: attr.PathTerms{
			FlowLabel: p.FlowLabel, HopLimit: p.HopLimit, TrafficClass: p.TrafficClass, Reversible: true, PKey: req.PKey, SL: p.SL,
			MTUSelector: attr.Exactly, MTU: req.MTU, RateSelector: attr.Exactly, Rate: p.Rate,
			LifeSelector: attr.Exactly, Life: max(p.AckTimeout, 1) - 1,
		},
	}
}
