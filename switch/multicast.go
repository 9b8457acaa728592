package ibswitch

import (
	"math/bits"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// An attribute modifier names a block of multicast LIDs in its low bits, and in its top four a position: a run of 16 ports.
const (
	positionShift    = 28
	portsPerPosition = 16
)

// portMask has a bit for each port of a switch, by position.
type portMask [16]uint16

// multicastTable is a switch's multicast forwarding table. Its exported methods are how the SMA reads and writes it.
type multicastTable struct {
	masks []portMask // From the first multicast LID, as far as the last block that was written.
	top   wire.LID   // MulticastFDBTop: the highest LID that is forwarded, or 0 for no limit.
	exits []wire.PortNum
}

// SetMulticastTop sets the highest multicast LID that is forwarded. With 0 the whole table counts.
func (t *multicastTable) SetMulticastTop(top wire.LID) { t.top = top }

func locateBlock(modifier uint32) (first int, position uint32) {
	return int(modifier&(1<<positionShift-1)) * attr.MLIDsPerBlock, modifier >> positionShift
}

// MulticastBlock returns a block of the table.
func (t *multicastTable) MulticastBlock(modifier uint32) (block attr.MulticastBlock) {
	if first, position := locateBlock(modifier); first < len(t.masks) {
		for i := range block {
			block[i] = t.masks[first+i][position]
		}
	}
	return block
}

// SetMulticastBlock writes a block of the table.
func (t *multicastTable) SetMulticastBlock(modifier uint32, block attr.MulticastBlock) {
	first, position := locateBlock(modifier)
	t.masks = append(t.masks, make([]portMask, max(0, first+len(block)-len(t.masks)))...)
	for i, ports := range block {
		t.masks[first+i][position] = ports
	}
}

// exitsOf returns a group's ports in rising order, but for the one that a packet came in by, and whether that is among
// the group's too. The list holds until the next call.
func (t *multicastTable) exitsOf(mlid wire.LID, in wire.PortNum) (exits []wire.PortNum, hasInput bool) {
	index := int(mlid - wire.FirstMulticastLID)
	if index >= len(t.masks) || t.top != 0 && mlid > t.top {
		return nil, false
	}
	t.exits = t.exits[:0]
	for position, ports := range t.masks[index] {
		for ; ports != 0; ports &= ports - 1 {
			if port := wire.PortNum(position*portsPerPosition + bits.TrailingZeros16(ports)); port == in {
				hasInput = true
			} else {
				t.exits = append(t.exits, port)
			}
		}
	}
	return t.exits, hasInput
}

// replicate makes a copy of a multicast packet for each port of its group but the one that it came in by.
// A packet that has no other way out counts as a relay error, which is why that counter rises on real fabrics with IPoIB.
func (s *Switch) replicate(in *fabric.Port, packet *fabric.Packet) {
	switch exits, hasInput := s.exitsOf(packet.LRH.DLID, in.Number()); {
	case len(exits) > 0:
		in.Replicate(packet, exits)
		return
	case hasInput:
		in.Count(wire.PerfLoopingErrors)
	default:
		in.Count(wire.PerfDLIDMappingErrors)
	}
	in.Drop(packet, fabric.NoRoute)
}
