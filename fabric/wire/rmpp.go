package wire

import "cmp"

// The RMPP header follows the common one, and what follows it counts as a segment's payload.
const (
	RMPPHeaderEnd   = 36
	RMPPPayloadSize = MADSize - RMPPHeaderEnd
)

// RMPPVersion is the only version of the protocol.
const RMPPVersion = 1

// RMPPType says what an RMPP MAD does.
type RMPPType uint8

// The types of RMPP MAD.
const (
	RMPPData RMPPType = iota + 1
	RMPPAck
	RMPPStop
	RMPPAbort
)

func (t RMPPType) String() string {
	return nameOr(t, []string{RMPPData: "data", RMPPAck: "ack", RMPPStop: "stop", RMPPAbort: "abort"})
}

// RMPPFlags are the three flag bits of the header.
type RMPPFlags uint8

// The flags. Without RMPPActive the rest of the header means nothing.
const (
	RMPPActive RMPPFlags = 1 << iota
	RMPPFirst
	RMPPLast
)

const rmppFlagBits = 3

// RMPPStatus is the reason that a STOP or ABORT gives.
type RMPPStatus uint8

// The reasons. All but the first two belong to ABORT.
const (
	RMPPNormal             RMPPStatus = 0
	RMPPResourcesExhausted RMPPStatus = 1
	RMPPTotalTimeTooLong   RMPPStatus = 118
	RMPPBadLength          RMPPStatus = 119
	RMPPBadSegment         RMPPStatus = 120
	RMPPBadType            RMPPStatus = 121
	RMPPWindowTooSmall     RMPPStatus = 122
	RMPPSegmentTooBig      RMPPStatus = 123
	RMPPBadStatus          RMPPStatus = 124
	RMPPBadVersion         RMPPStatus = 125
	RMPPTooManyRetries     RMPPStatus = 126
	RMPPUnspecified        RMPPStatus = 127
)

// Meaning says in words why a transfer ended with this status.
func (s RMPPStatus) Meaning() string {
	return cmp.Or(map[RMPPStatus]string{
		RMPPNormal:             "no reason was given",
		RMPPResourcesExhausted: "the receiver is out of resources",
		RMPPTotalTimeTooLong:   "the whole transfer took too long",
		RMPPBadLength:          "the Last flag and PayloadLength disagree",
		RMPPBadSegment:         "the First flag and the segment number disagree",
		RMPPBadType:            "a MAD had an unknown RMPP type",
		RMPPWindowTooSmall:     "an ACK's window ended before its own segment",
		RMPPSegmentTooBig:      "an ACK was for a segment that had not been sent",
		RMPPBadStatus:          "a MAD had a status that its type does not allow",
		RMPPBadVersion:         "a MAD had an unsupported RMPP version",
		RMPPTooManyRetries:     "one end ran out of retries",
		RMPPUnspecified:        "an unspecified error",
	}[s], "a reason that the specification does not define")
}

// RMPPHeader is the header of the Reliable Multi-Packet Protocol.
type RMPPHeader struct {
	Version  uint8
	Type     RMPPType
	RespTime uint8 // 5 bits.
	Flags    RMPPFlags
	Status   RMPPStatus
	Segment  uint32
	// LengthOrWindow is PayloadLength in DATA, and NewWindowLast in an ACK.
	LengthOrWindow uint32
}

// IsRMPP reports whether the MAD has an RMPP header with the Active flag set.
func (m *MAD) IsRMPP() bool { return RMPPFlags(m[26])&RMPPActive != 0 && m.Class().HasRMPP() }

// RMPP reads the bytes after the common header as an RMPP header.
func (m *MAD) RMPP() RMPPHeader {
	return RMPPHeader{
		Version:        m[24],
		Type:           RMPPType(m[25]),
		RespTime:       m[26] >> rmppFlagBits,
		Flags:          RMPPFlags(m[26] & (1<<rmppFlagBits - 1)),
		Status:         RMPPStatus(m[27]),
		Segment:        be.Uint32(m[28:]),
		LengthOrWindow: be.Uint32(m[32:]),
	}
}

// SetRMPP writes the RMPP header.
func (m *MAD) SetRMPP(h RMPPHeader) {
	m[24], m[25], m[26], m[27] = h.Version, byte(h.Type), h.RespTime<<rmppFlagBits|byte(h.Flags), byte(h.Status)
	be.PutUint32(m[28:], h.Segment)
	be.PutUint32(m[32:], h.LengthOrWindow)
}
