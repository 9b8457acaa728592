package rmpp

import "github.com/ibfab/ibfab/fabric/wire"

// segment is a segment's number, from 1, or the last number that a window allows.
// It is signed because Linux compares them so.
type segment int32

// Kind is what an arriving MAD with the Active flag asks of the stack.
type Kind uint8

// The kinds of MAD.
const (
	Data      Kind = iota // Give it to its [Receiver].
	Ack                   // Give it to its [Sender].
	Ending                // A STOP or ABORT: end its Sender with the status.
	Malformed             // End its Sender with the status, and answer with an ABORT.
	BadData               // Only answer with an ABORT.
)

// Classify checks m's RMPP header. The status belongs to the kinds other than [Data] and [Ack].
func Classify(m *wire.MAD) (Kind, wire.RMPPStatus) {
	h := m.RMPP()
	if h.Version != wire.RMPPVersion {
		return Malformed, wire.RMPPBadVersion
	}
	switch h.Type {
	case wire.RMPPData:
		return classifyData(h)
	case wire.RMPPAck:
		return classifyAck(h)
	case wire.RMPPStop:
		return classifyEnding(h, wire.RMPPResourcesExhausted, wire.RMPPResourcesExhausted)
	case wire.RMPPAbort:
		return classifyEnding(h, wire.RMPPTotalTimeTooLong, wire.RMPPUnspecified)
	}
	return Malformed, wire.RMPPBadType
}

func classifyData(h wire.RMPPHeader) (Kind, wire.RMPPStatus) {
	switch {
	case h.Status != wire.RMPPNormal:
		return BadData, wire.RMPPBadStatus
	case (h.Flags&wire.RMPPFirst != 0) != (h.Segment == 1):
		return BadData, wire.RMPPBadSegment
	}
	return Data, wire.RMPPNormal
}

func classifyAck(h wire.RMPPHeader) (Kind, wire.RMPPStatus) {
	switch {
	case h.Status != wire.RMPPNormal:
		return Malformed, wire.RMPPBadStatus
	case segment(h.LengthOrWindow) < segment(h.Segment):
		return Malformed, wire.RMPPWindowTooSmall
	}
	return Ack, wire.RMPPNormal
}

func classifyEnding(h wire.RMPPHeader, lowest, highest wire.RMPPStatus) (Kind, wire.RMPPStatus) {
	if h.Status < lowest || h.Status > highest {
		return Malformed, wire.RMPPBadStatus
	}
	return Ending, h.Status
}

// WriteAbort makes dst the ABORT that answers cause.
func WriteAbort(dst, cause *wire.MAD, status wire.RMPPStatus) {
	writeReply(dst, cause, wire.RMPPHeader{Type: wire.RMPPAbort, Status: status})
}

// WriteTurnaround makes dst the ACK of a final ACK, with which a requester opens the window for its response.
func WriteTurnaround(dst, finalAck *wire.MAD) { writeAck(dst, finalAck, 0, 1) }

func writeAck(dst, cause *wire.MAD, acked, window segment) {
	writeReply(dst, cause, wire.RMPPHeader{Type: wire.RMPPAck, Segment: uint32(acked), LengthOrWindow: uint32(window)})
}

// writeReply makes dst a control MAD that has cause's headers and goes the other way.
func writeReply(dst, cause *wire.MAD, h wire.RMPPHeader) {
	h.RespTime = cause.RMPP().RespTime
	writeControl(dst, cause, h)
	dst.SetMethod(cause.Method() ^ wire.ResponseBit)
}

func writeControl(dst, headers *wire.MAD, h wire.RMPPHeader) {
	clear(dst[copy(dst[:], headers[:headers.Class().DataOffset()]):])
	h.Version, h.Flags = wire.RMPPVersion, wire.RMPPActive
	dst.SetRMPP(h)
}
