package ibswitch_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
	ibswitch "github.com/ibfab/ibfab/switch"
)

// star is 20 hosts that take anything, on ports 1 to 20 of a switch. The first one sends.
type star struct {
	*fabric.Fabric
	model  *ibswitch.Switch
	hub    *fabric.Node
	sender *fabric.Port
	ends   []string // Each is "rx" or a reason, with the port of the switch where it happened or that led there.
}

const (
	starHosts = 20
	group     = wire.FirstMulticastLID + 2
)

func newStar(t *testing.T, ports ...wire.PortNum) *star {
	t.Helper()
	var names []string
	for i := range starHosts {
		names = append(names, fmt.Sprint("h", i))
	}
	topology, err := topo.Star(names...)
	require.NoError(t, err)
	f, err := fabric.New(topology, fabric.Config{})
	require.NoError(t, err)
	s := &star{Fabric: f, hub: f.Node(starHosts), sender: f.Node(0).Port(1)}
	s.model = ibswitch.New(s.hub, ibswitch.Config{})
	for _, port := range ports {
		modifier := uint32(port/16) << 28
		block := s.model.MulticastBlock(modifier)
		block[2] |= 1 << (port % 16)
		s.model.SetMulticastBlock(modifier, block)
	}
	for host := range topo.NodeIndex(starHosts) {
		f.Node(host).Attach(fabric.Hooks{Packets: fabric.OnArrival(func(in *fabric.Port, packet *fabric.Packet) { in.Consume(packet, 0) })})
	}
	f.Activate()
	f.Observe(fabric.On(fabric.Rx, fabric.Drop), func(e *fabric.Event) {
		if e.Kind == fabric.Rx {
			s.ends = append(s.ends, fmt.Sprint("rx ", int(e.Node)+1))
		} else {
			s.ends = append(s.ends, fmt.Sprint(e.Reason, " ", e.Port))
		}
	})
	return s
}

// send sends a packet that takes 1,024 bytes of a buffer.
func (s *star) send(route wire.LRH) {
	packet := s.sender.Node().NewPacket()
	packet.LRH, packet.BTH = route, wire.BTH{Opcode: wire.Datagram, PKey: wire.DefaultPKey, DestQP: wire.MulticastQP}
	packet.SetLen(980)
	s.sender.Send(packet, 0)
}

func (s *star) run() []string {
	s.Engine().Run(sim.Never)
	s.Check()
	return s.ends
}

func TestAMulticastPacketLeavesByEveryPortOfItsGroupButItsInput(t *testing.T) {
	s := newStar(t, 1, 2, 15, 16, 20)
	s.send(wire.LRH{DLID: group})
	assert.Equal(t, []string{"rx 2", "rx 15", "rx 16", "rx 20"}, s.run())

	counts := func(p *fabric.Port) (all []uint64) {
		for _, counter := range []wire.PerfCounter{
			wire.PerfXmitPackets, wire.PerfUnicastXmitPackets, wire.PerfMulticastXmitPackets,
			wire.PerfRcvPackets, wire.PerfUnicastRcvPackets, wire.PerfMulticastRcvPackets,
		} {
			all = append(all, p.Counter(counter))
		}
		return all
	}
	s.send(wire.LRH{DLID: 7})
	s.run()
	assert.Equal(t, []uint64{2, 1, 1, 0, 0, 0}, counts(s.sender))
	assert.Equal(t, []uint64{0, 0, 0, 2, 1, 1}, counts(s.hub.Port(1)))
	assert.Equal(t, []uint64{1, 0, 1, 0, 0, 0}, counts(s.hub.Port(16)))
	assert.Equal(t, []uint64{0, 0, 0, 1, 0, 1}, counts(s.Node(15).Port(1)))
}

func TestAMulticastPacketWithNoExitIsARelayError(t *testing.T) {
	for name, test := range map[string]struct {
		ports   []wire.PortNum
		top     wire.LID
		route   wire.LRH
		counter wire.PerfCounter
	}{
		"only its input":   {[]wire.PortNum{1}, 0, wire.LRH{DLID: group}, wire.PerfLoopingErrors},
		"an empty entry":   {[]wire.PortNum{2}, 0, wire.LRH{DLID: group + 1}, wire.PerfDLIDMappingErrors},
		"beyond the table": {[]wire.PortNum{2}, 0, wire.LRH{DLID: group + attr.MLIDsPerBlock}, wire.PerfDLIDMappingErrors},
		"above the top":    {[]wire.PortNum{2}, group - 1, wire.LRH{DLID: group}, wire.PerfDLIDMappingErrors},
		"on VL 15":         {[]wire.PortNum{2}, 0, wire.LRH{DLID: group, VL: wire.VL15}, wire.PerfDLIDMappingErrors},
	} {
		s := newStar(t, test.ports...)
		s.model.SetMulticastTop(test.top)
		s.send(test.route)
		assert.Equal(t, []string{"no_route 1"}, s.run(), name)
		assert.EqualValues(t, 1, s.hub.Port(1).Counter(test.counter), name)
	}
}

func TestEachCopyMeetsTheChecksOfItsOwnExit(t *testing.T) {
	s := newStar(t, 0, 2, 3, 4, 5)
	s.hub.Port(2).SetPKeys([]wire.PKey{0x8001})
	s.hub.Port(2).SetEnforcement(false, true)
	s.hub.Port(3).SetMTU(wire.MTU256)
	s.SetLinkUp(s.hub.Port(4).Endpoint(), false)
	s.send(wire.LRH{DLID: group})
	assert.ElementsMatch(t, []string{"no_route 1", "bad_pkey 2", "mtu 3", "link_down 4", "rx 5"}, s.run())
}

func TestCopiesHoldOneRoomInTheInputBufferUntilTheLastHasLeft(t *testing.T) {
	const buffer, room = 32 << 10, 1024
	s := newStar(t, 2, 3, 4)
	s.SetStalled(1, true) // The host on port 2 frees nothing, so its link takes one buffer's worth.
	for range buffer/room + 5 {
		s.send(wire.LRH{DLID: group})
	}
	assert.Len(t, s.run(), 2*(buffer/room+5))
	assert.Equal(t, buffer-5*room, s.sender.Lane(0).Credit)

	for range buffer / room {
		s.send(wire.LRH{DLID: group})
	}
	assert.Len(t, s.run(), 2*2*buffer/room, "the slowest member now holds up the others")
	s.SetStalled(1, false)
	assert.Len(t, s.run(), 3*(2*buffer/room+5))
	assert.Equal(t, buffer, s.sender.Lane(0).Credit)
}

func TestTheCreditOfAMulticastPacketWaitsForItsSlowestCopy(t *testing.T) {
	s := newStar(t, 2, 3)
	s.SetLinkRate(s.hub.Port(2).Endpoint(), wire.LinkRate{Width: 1, Speed: wire.SDR})
	s.send(wire.LRH{DLID: group})
	// The slow copy starts after a hop of 100 ns and takes 1,014 bytes at 2 Gb/s. The fast one leaves last, and ends first.
	s.Engine().Run(sim.Time(4100 * sim.Nanosecond))
	assert.Equal(t, 31<<10, s.sender.Lane(0).Credit)
	s.Engine().Run(sim.Time(4300 * sim.Nanosecond))
	assert.Equal(t, 32<<10, s.sender.Lane(0).Credit)
}
