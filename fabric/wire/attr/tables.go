package attr

import "github.com/ibfab/ibfab/fabric/wire"

// Entries in one block of a table.
const (
	GUIDsPerBlock     = 8
	PKeysPerBlock     = 32
	VLWeightsPerBlock = 32
	LIDsPerBlock      = 64
	MLIDsPerBlock     = 32
)

// GUIDBlock is the attribute GUIDInfo: a block of a port's GUIDs. The modifier is the block's number.
type GUIDBlock [GUIDsPerBlock]wire.GUID

// Decode reads the attribute from the start of data.
func (b *GUIDBlock) Decode(data []byte) { b.layout(decoder(data)) }

// Encode writes the attribute at the start of data.
func (b *GUIDBlock) Encode(data []byte) { b.layout(encoder(data)) }

func (b *GUIDBlock) layout(c *codec) {
	for i := range b {
		field(c, &b[i], 64)
	}
}

// PKeyBlock is the attribute P_KeyTable: a block of a port's keys. See [PKeyModifier].
type PKeyBlock [PKeysPerBlock]wire.PKey

// PKeyModifier returns the modifier for a block of a port's P_Key table. Only a switch heeds the port.
func PKeyModifier(port wire.PortNum, block int) uint32 { return uint32(port)<<16 | uint32(block) }

// Decode reads the attribute from the start of data.
func (b *PKeyBlock) Decode(data []byte) { b.layout(decoder(data)) }

// Encode writes the attribute at the start of data.
func (b *PKeyBlock) Encode(data []byte) { b.layout(encoder(data)) }

func (b *PKeyBlock) layout(c *codec) {
	c.joined(len(b))
	for i := range b {
		field(c, &b[i], 16)
	}
}

// Flags in the modifier of an SL-to-VL Set, for switches that have [SwitchInfo.OptimizedSLToVL].
const (
	AllOutputPorts = 1 << 16
	AllInputPorts  = 1 << 17
)

// SLToVLTable is the attribute SLtoVLMappingTable. See [SLToVLModifier].
type SLToVLTable wire.SLToVL

// SLToVLModifier returns the modifier for the table of a pair of ports. Only a switch heeds it.
func SLToVLModifier(in, out wire.PortNum) uint32 { return uint32(in)<<8 | uint32(out) }

// Decode reads the attribute from the start of b.
func (t *SLToVLTable) Decode(b []byte) { t.layout(decoder(b)) }

// Encode writes the attribute at the start of b.
func (t *SLToVLTable) Encode(b []byte) { t.layout(encoder(b)) }

func (t *SLToVLTable) layout(c *codec) {
	for sl := range t {
		field(c, &t[sl], 4)
	}
}

// VLWeightBlock is the attribute VLArbitrationTable: half of a table. See [VLArbitrationModifier].
type VLWeightBlock [VLWeightsPerBlock]wire.VLWeight

// The first block of each arbitration table. Entries from 32 are in the next.
const (
	LowPriorityBlock  = 1
	HighPriorityBlock = 3
)

// VLArbitrationModifier returns the modifier for a block of a port's tables. Only a switch heeds the port.
func VLArbitrationModifier(port wire.PortNum, block int) uint32 {
	return uint32(block)<<16 | uint32(port)
}

// Decode reads the attribute from the start of data.
func (b *VLWeightBlock) Decode(data []byte) { b.layout(decoder(data)) }

// Encode writes the attribute at the start of data.
func (b *VLWeightBlock) Encode(data []byte) { b.layout(encoder(data)) }

func (b *VLWeightBlock) layout(c *codec) {
	for i := range b {
		c.reserved(4)
		field(c, &b[i].VL, 4)
		field(c, &b[i].Weight, 8)
	}
}

// LinearBlock is the attribute LinearForwardingTable: the exit ports for a block of LIDs.
// The modifier is the block's number.
type LinearBlock [LIDsPerBlock]wire.PortNum

// Decode reads the attribute from the start of b.
func (l *LinearBlock) Decode(b []byte) { // A sweep moves thousands of these, and bytes need no codec.
	for i := range l {
		l[i] = wire.PortNum(b[i])
	}
}

// Encode writes the attribute at the start of b.
func (l *LinearBlock) Encode(b []byte) {
	for i, port := range l {
		b[i] = byte(port)
	}
}

// MulticastBlock is the attribute MulticastForwardingTable: for a block of multicast LIDs, a bit for each of 16 ports.
// The modifier has the block's number in its low 9 bits, and the first port divided by 16 in its top 4.
type MulticastBlock [MLIDsPerBlock]uint16

// Decode reads the attribute from the start of data.
func (b *MulticastBlock) Decode(data []byte) { b.layout(decoder(data)) }

// Encode writes the attribute at the start of data.
func (b *MulticastBlock) Encode(data []byte) { b.layout(encoder(data)) }

func (b *MulticastBlock) layout(c *codec) {
	for i := range b {
		field(c, &b[i], 16)
	}
}
