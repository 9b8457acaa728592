package fabric

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

func TestHotStateFillsWholeCacheLines(t *testing.T) {
	if unsafe.Sizeof(uintptr(0)) != 8 {
		t.Skip("the layout is tuned for 64-bit machines")
	}
	var packet Packet
	assert.Zero(t, unsafe.Sizeof(packet)%cacheLine)
	assert.EqualValues(t, 5*cacheLine, unsafe.Sizeof(Node{}))
	var port Port
	assert.Zero(t, unsafe.Sizeof(port)%cacheLine)
	assert.EqualValues(t, cacheLine, unsafe.Offsetof(port.blockedAt))
	assert.EqualValues(t, cacheLine, unsafe.Offsetof(Node{}.worker))
	assert.EqualValues(t, cacheLine, unsafe.Sizeof(sendLane{}))
	assert.EqualValues(t, cacheLine/2, unsafe.Sizeof(receiveLane{}))
	assert.LessOrEqual(t, unsafe.Offsetof(packet.Headers)+unsafe.Offsetof(wire.Headers{}.BTH)+unsafe.Offsetof(packet.BTH.PSN), uintptr(cacheLine), "a switch reads one line")
}

func TestTrafficCountsOutgrowTheirWord(t *testing.T) {
	const packets, words = 1<<24 + 5, 4122 / 4
	star, err := topo.Star("a", "b")
	require.NoError(t, err)
	f, err := New(star, Config{})
	require.NoError(t, err)
	f.openLane(2)
	port, packet := f.Node(0).Port(1), &Packet{size: 4122}
	for l, i := port.receiveLane(2), 0; i < packets; i++ {
		l.received.add(packet)
		port.spillReceived(l)
	}
	assert.EqualValues(t, packets, port.Counter(wire.PerfRcvPackets))
	assert.Equal(t, uint64(packets*words), port.Counter(wire.PerfRcvData))
}
