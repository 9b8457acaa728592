// Package wire defines InfiniBand's identifiers and byte layouts: packet headers with their CRCs, and the headers of MADs.
// It holds no behaviour. Fields are big-endian on the wire and carry the specification's names.
//
// Limitations: raw packets, flow-control packets and the RD and XRC transports are not covered. A MAD's attribute is given as bytes.
package wire

import "fmt"

// GUID is the permanent identifier of a node, port or system.
type GUID uint64

func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// LID is a port's address within its subnet. 0 means unassigned.
type LID uint16

// Bounds and special values of the LID space.
const (
	MaxUnicastLID LID = 0xbfff
	PermissiveLID LID = 0xffff
)

// PortNum numbers the ports of a node from 1. A switch's own management port is 0.
type PortNum uint8

// NoPort in a forwarding table marks a LID that has no route.
const NoPort PortNum = 255

// QPN is a 24-bit queue pair number.
type QPN uint32

// The two management queue pairs that every end port has.
const (
	QP0 QPN = 0 // Subnet management.
	QP1 QPN = 1 // General services.
)

// PSN is a 24-bit packet sequence number.
type PSN uint32

// Add returns the number n packets on, wrapping at 24 bits.
func (p PSN) Add(n int) PSN { return (p + PSN(n)) & mask24 }

// QKey admits a datagram to a queue pair.
type QKey uint32

// QP1QKey is the well-known key of every QP1.
const QP1QKey QKey = 0x80010000

// PKey is a partition key: 15 bits name the partition, and the top bit marks a full member.
type PKey uint16

// Well-known P_Key values.
const (
	FullMember       PKey = 0x8000
	DefaultPartition PKey = 0x7fff
	DefaultPKey           = DefaultPartition | FullMember
)

// Partition returns the key without its membership bit.
func (k PKey) Partition() PKey { return k &^ FullMember }

// Full reports whether the key is a full member's.
func (k PKey) Full() bool { return k&FullMember != 0 }

// Valid reports whether the key names a partition; an empty table slot does not.
func (k PKey) Valid() bool { return k.Partition() != 0 }

// Matches reports whether the holders of two keys may talk: they share a partition, and one is a full member.
func (k PKey) Matches(other PKey) bool {
	return k.Valid() && k.Partition() == other.Partition() && (k | other).Full()
}

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// NodeType is the kind of a node, as NodeInfo codes it.
type NodeType uint8

// The kinds of node.
const (
	CA NodeType = iota + 1
	Switch
	Router
)

func (t NodeType) String() string {
	return nameOr(t, []string{CA: "ca", Switch: "switch", Router: "router"})
}

// nameOr returns a code's name, or its number if it has none.
func nameOr[Code ~uint8](code Code, names []string) string {
	if int(code) < len(names) && names[code] != "" {
		return names[code]
	}
	return fmt.Sprint(uint8(code))
}
