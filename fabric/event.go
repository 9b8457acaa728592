package fabric

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// Event is something that has happened at a node. An observer borrows it, and all that it points to.
type Event struct {
	Kind EventKind
	At   sim.Time // From power-on.
	Node topo.NodeIndex
	Port wire.PortNum

	Packet *Packet   // Of Tx, Forward, Rx, Drop, FaultAct and Replicate.
	MAD    *wire.MAD // The packet's, if it has one; or that of a Timeout or Snoop.

	// These are the packet's. A Timeout, Post or Snoop has those that its node knows.
	VL         wire.VL
	SL         wire.SL
	SLID, DLID wire.LID
	QP         wire.QPN // A packet's destination; the QP that a Post is made to.

	Fault   *Fault // The last that acted on the packet.
	Ordinal uint64 // Of FaultAct: how many packets the fault matched at this node before this one.
	Copies  int    // Of Replicate: how many packets there now are in place of the one.
	Reason  DropReason
	Method  PostMethod
	Point   SnoopPoint
	State   wire.PortState
	Cycle   []topo.Endpoint // Of Deadlock: each port waits for credit that the next one holds up.
	PKeys   []PKeyUpdate    // Of PKeyChange: the slots that have changed.
}

// PKeyUpdate is a change in one slot of a P_Key table.
type PKeyUpdate struct {
	Index    uint16
	Old, New wire.PKey
}

// EventKind says what has happened. Every packet that is sent ends in one Rx or one Drop, or in a Replicate
// whose copies each end so.
type EventKind uint8

// The kinds of event.
const (
	Tx         EventKind = iota + 1 // A packet leaves the node that made it.
	Forward                         // It leaves a switch on its way.
	Rx                              // The node that it is for accepts it.
	Drop                            // It is discarded.
	Timeout                         // The timer of a MAD that was sent fires.
	Post                            // A send WQE is posted.
	Snoop                           // A snooper is called.
	PKeyChange                      // A port's P_Key cache has changed.
	PortState                       // A port has entered a state.
	SubnetUp                        // A sweep has configured every port that it reached.
	Deadlock                        // A cycle of ports waits for credit.
	FaultAct                        // A fault acts on a packet. Only a matcher that names this kind sees it.
	Replicate                       // A switch turns a multicast packet into a copy for each exit. It too is seen only by name.

	kindCount
)

var eventKindNames = []string{
	Tx: "tx", Forward: "forward", Rx: "rx", Drop: "drop", Timeout: "timeout", Post: "post", Snoop: "snoop",
	PKeyChange: "pkey_change", PortState: "port_state", SubnetUp: "subnet_up", Deadlock: "deadlock", FaultAct: "fault",
	Replicate: "replicate",
}

func (k EventKind) String() string { return EventField.Format(uint64(k)) }

// DropReason says why a packet was discarded.
type DropReason uint8

// The reasons.
const (
	ByFault      DropReason = iota + 1
	BadCRC                  // A bit was flipped on the way.
	BadPKey                 // A port or a QP is not in the packet's partition.
	BadQKey                 // A datagram had another key than its QP.
	NoRoute                 // No port, lane, LID or QP leads to where it is addressed.
	NoBuffer                // No receive was posted.
	VL15Overflow            // The buffer for subnet management was full.
	HOQ                     // It outlived the head-of-queue life or the switch lifetime, or met a stalled lane.
	LinkDown                // The link was down, or not yet active.
	TooLong                 // Its payload was larger than the NeighborMTU of the port that was to send it.
)

var dropReasonNames = []string{
	ByFault: "fault", BadCRC: "bad_crc", BadPKey: "bad_pkey", BadQKey: "bad_qkey", NoRoute: "no_route",
	NoBuffer: "no_buffer", VL15Overflow: "vl15", HOQ: "hoq", LinkDown: "link_down", TooLong: "mtu",
}

func (r DropReason) String() string { return ReasonField.Format(uint64(r)) }

// PostMethod says how a device was told of a send WQE.
type PostMethod uint8

// The methods.
const (
	BlueFlame PostMethod = iota + 1
	Doorbell
)

var postMethodNames = []string{BlueFlame: "blueflame", Doorbell: "doorbell"}

// SnoopPoint numbers the points of the MAD layer at which a snooper can be called, from 0.
type SnoopPoint uint8

type kindSet uint16

const (
	everyKind   = ^kindSet(0)
	packetKinds = kindSet(1<<Tx | 1<<Forward | 1<<Rx | 1<<Drop | 1<<FaultAct | 1<<Replicate)
)

func (s kindSet) has(kind EventKind) bool { return s>>kind&1 != 0 }

// describe fills in what an event says of its packet.
func (e *Event) describe(p *Packet, f *Fabric) {
	e.Packet, e.MAD = p, p.MAD()
	e.VL, e.SL, e.SLID, e.DLID, e.QP = p.LRH.VL, p.LRH.SL, p.LRH.SLID, p.LRH.DLID, p.BTH.DestQP
	if e.Fault == nil && p.fault != 0 {
		e.Fault = f.faults[p.fault-1]
	}
}
