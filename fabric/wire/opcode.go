package wire

import "fmt"

// Opcode says what a packet does: a [Transport] joined with an [Operation].
type Opcode uint8

// Transport is the service type in an opcode's top three bits.
type Transport uint8

// The transports.
const (
	RC Transport = 0x00 // Reliable connection.
	UC Transport = 0x20 // Unreliable connection.
	UD Transport = 0x60 // Unreliable datagram.
)

func (t Transport) String() string { return nameOr(t, []string{RC: "rc", UC: "uc", UD: "ud"}) }

// Operation is an opcode's low five bits.
type Operation uint8

// The operations. UC has the sends and writes, and UD only the sends of a single packet.
const (
	SendFirst Operation = iota
	SendMiddle
	SendLast
	SendLastImmediate
	SendOnly
	SendOnlyImmediate
	WriteFirst
	WriteMiddle
	WriteLast
	WriteLastImmediate
	WriteOnly
	WriteOnlyImmediate
	ReadRequest
	ReadResponseFirst
	ReadResponseMiddle
	ReadResponseLast
	ReadResponseOnly
	Acknowledge
	AtomicAcknowledge
	CompareSwap
	FetchAdd
)

var operationNames = []string{
	"send_first", "send_middle", "send_last", "send_last_immediate", "send_only", "send_only_immediate",
	"write_first", "write_middle", "write_last", "write_last_immediate", "write_only", "write_only_immediate",
	"read_request", "read_response_first", "read_response_middle", "read_response_last", "read_response_only",
	"ack", "atomic_ack", "compare_swap", "fetch_add",
}

// Datagram is the opcode of a UD send without immediate data, which is how every MAD travels.
const Datagram = Opcode(UD) | Opcode(SendOnly)

// Opcode returns the opcode of an operation on this transport.
func (t Transport) Opcode(operation Operation) Opcode { return Opcode(t) | Opcode(operation) }

// Transport returns the opcode's service type.
func (o Opcode) Transport() Transport { return Transport(o & 0xe0) }

// Operation returns what the opcode does, whatever its transport.
func (o Opcode) Operation() Operation { return Operation(o & 0x1f) }

// Valid reports whether the opcode's transport has its operation, or it is that of a CNP.
func (o Opcode) Valid() bool {
	switch operation := o.Operation(); o.Transport() {
	case RC:
		return operation <= FetchAdd
	case UC:
		return operation <= WriteOnlyImmediate
	case UD:
		return operation == SendOnly || operation == SendOnlyImmediate
	}
	return o == CNP
}

// String returns a name such as "rc_write_first".
func (o Opcode) String() string {
	if o == CNP {
		return "cnp"
	}
	if !o.Valid() {
		return fmt.Sprintf("0x%02x", uint8(o))
	}
	return o.Transport().String() + "_" + operationNames[o.Operation()]
}

// extensions is a set of the headers that follow the BTH, in their order on the wire.
type extensions uint8

const (
	withDETH extensions = 1 << iota
	withRETH
	withAtomic
	withAETH
	withAtomicAck
	withImmediate
)

var operationExtensions = [32]extensions{
	SendLastImmediate: withImmediate, SendOnlyImmediate: withImmediate,
	WriteFirst: withRETH, WriteLastImmediate: withImmediate, WriteOnly: withRETH, WriteOnlyImmediate: withRETH | withImmediate,
	ReadRequest: withRETH, ReadResponseFirst: withAETH, ReadResponseLast: withAETH, ReadResponseOnly: withAETH,
	Acknowledge: withAETH, AtomicAcknowledge: withAETH | withAtomicAck, CompareSwap: withAtomic, FetchAdd: withAtomic,
}

func (o Opcode) extensions() extensions {
	set := operationExtensions[o.Operation()]
	if o.Transport() == UD {
		set |= withDETH
	}
	return set
}

// extensionSizes holds the bytes of extended headers for each opcode.
var extensionSizes = func() (sizes [256]uint8) {
	for code := range sizes {
		for bit, size := range []uint8{8, 16, 28, 4, 8, 4} {
			if Opcode(code).extensions()>>bit&1 == 1 {
				sizes[code] += size
			}
		}
	}
	return sizes
}()

// IsResponse reports whether a responder sends the opcode: an acknowledgement, or what a read brings back.
func (o Opcode) IsResponse() bool {
	return o.Operation() >= ReadResponseFirst && o.Operation() <= AtomicAcknowledge
}
