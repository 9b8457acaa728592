package fabric

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/fabric/wire"
)

func TestHotStateFillsWholeCacheLines(t *testing.T) {
	if unsafe.Sizeof(uintptr(0)) != 8 {
		t.Skip("the layout is tuned for 64-bit machines")
	}
	var packet Packet
	assert.Zero(t, unsafe.Sizeof(packet)%cacheLine)
	assert.Zero(t, unsafe.Sizeof(Node{})%cacheLine)
	var port Port
	assert.Zero(t, unsafe.Sizeof(port)%cacheLine)
	assert.EqualValues(t, cacheLine, unsafe.Offsetof(port.lane0)+unsafe.Offsetof(port.lane0.spent), "a packet that comes in reads one line")
	assert.LessOrEqual(t, unsafe.Offsetof(port.waited), uintptr(2*cacheLine))
	assert.LessOrEqual(t, unsafe.Offsetof(packet.Headers)+unsafe.Offsetof(wire.Headers{}.DETH), uintptr(cacheLine), "a switch reads one line")
}

func TestTrafficCountsOutgrowTheirWord(t *testing.T) {
	const packets, words = 1<<24 + 5, 4122 / 4
	port, packet := Port{portSettings: new(portSettings)}, &Packet{size: 4122}
	for range packets {
		port.countSent(packet)
		port.countReceived(packet)
	}
	for counter, want := range map[wire.PerfCounter]uint64{
		wire.PerfXmitPackets: packets, wire.PerfRcvPackets: packets, wire.PerfXmitData: packets * words, wire.PerfRcvData: packets * words,
	} {
		assert.Equal(t, want, port.Counter(counter), counter)
	}
}
