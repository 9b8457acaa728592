package attr

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
)

// CMNames holds the names of the connection manager's messages.
var CMNames = map[string]wire.Attribute{
	"req": wire.AttrREQ, "mra": wire.AttrMRA, "rej": wire.AttrREJ, "rep": wire.AttrREP, "rtu": wire.AttrRTU,
	"dreq": wire.AttrDREQ, "drep": wire.AttrDREP, "sidr_req": wire.AttrSIDRREQ, "sidr_rep": wire.AttrSIDRREP,
}

// RejectReason says why a [REJ] was sent.
type RejectReason uint16

// The reasons that ibfab's own managers give.
const (
	RejectTimeout   RejectReason = 4 // The active end has given up. The REJ's Info holds the GUID of its adapter.
	RejectService   RejectReason = 8
	RejectTransport RejectReason = 9
	RejectStale     RejectReason = 10
	RejectGID       RejectReason = 12 // The REJ's Info holds a GID that the port has.
	RejectLID       RejectReason = 13
	RejectMTU       RejectReason = 26
	RejectConsumer  RejectReason = 28
)

func (r RejectReason) String() string {
	return cmp.Or(map[RejectReason]string{
		RejectTimeout: "timeout", RejectService: "invalid service ID", RejectTransport: "invalid transport type", RejectStale: "stale connection",
		RejectGID: "invalid GID", RejectLID: "invalid LID", RejectMTU: "invalid MTU", RejectConsumer: "consumer defined",
	}[r], fmt.Sprintf("reason %d", uint16(r)))
}

// SIDRStatus is the status of a [SIDRREP].
type SIDRStatus uint8

// The statuses that ibfab's own managers give.
const (
	SIDRValid SIDRStatus = iota
	SIDRUnsupported
	SIDRRejected
)

func (s SIDRStatus) String() string {
	return cmp.Or(map[SIDRStatus]string{
		SIDRValid: "valid", SIDRUnsupported: "service ID not supported", SIDRRejected: "rejected by the service",
	}[s], fmt.Sprintf("status %d", uint8(s)))
}
