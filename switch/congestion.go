package ibswitch

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// markingPort is the state of congestion control at one port.
type markingPort struct {
	attr.Marking
	asVictim bool // It is in the victim mask.
	marks    uint64
}

// Marking is part of [sma.Marker].
func (s *Switch) Marking(port wire.PortNum) (marking attr.Marking, asVictim bool) {
	if s.marking == nil {
		return attr.Marking{}, false
	}
	return s.marking[port].Marking, s.marking[port].asVictim
}

// SetMarking is part of [sma.Marker]. Until it is first called, packets pay nothing for congestion control.
func (s *Switch) SetMarking(port wire.PortNum, marking attr.Marking, asVictim bool) {
	if s.marking == nil {
		s.marking = make([]markingPort, s.node.Spec().NumPorts()+1)
		s.node.OnForward(s.mark)
	}
	s.marking[port].Marking, s.marking[port].asVictim = marking, asVictim
}

// Marks returns how many packets a port has set FECN on.
func (s *Switch) Marks(port wire.PortNum) uint64 {
	if s.marking == nil {
		return 0
	}
	return s.marking[port].marks
}

// mark decides whether a packet that is about to leave gets FECN. Multicast is spared, since every member would answer.
func (s *Switch) mark(out *fabric.Port, packet *fabric.Packet) {
	const creditSize = 64
	port, credits := &s.marking[out.Number()], (packet.Size()+creditSize-1)/creditSize
	if port.Threshold == 0 || credits < int(port.PacketSize) || packet.BTH.Flags&wire.ForwardCongestion != 0 ||
		packet.LRH.VL == wire.VL15 || packet.LRH.DLID.IsMulticast() {
		return
	}
	// The standard leaves the meaning of the threshold to the vendor. Here each step below 16 is a sixteenth of a lane's buffer.
	const steps = attr.MaxThreshold + 1
	lane := out.Lane(packet.LRH.VL)
	congested := lane.Queued*steps >= (steps-int(port.Threshold))*out.BufferSize()
	// A root of congestion could send another such packet at once. A victim is waiting for the far end.
	isRoot := lane.Credit >= 2*credits*creditSize
	// The gaps between marks are random, since even ones could always fall on the same of several flows that take turns.
	if congested && (isRoot || port.asVictim) && (port.Rate == 0 || s.node.Rand().Below(uint64(port.Rate)+1) == 0) {
		packet.BTH.Flags |= wire.ForwardCongestion
		port.marks++
		s.SMA().LogMark(out.Number(), &packet.LRH)
	}
}
