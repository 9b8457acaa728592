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
	assert.EqualValues(t, cacheLine, unsafe.Offsetof(port.lane0)+unsafe.Offsetof(port.lane0.spent), "a credit reads one line")
	assert.LessOrEqual(t, unsafe.Offsetof(port.waited), uintptr(2*cacheLine))
	assert.LessOrEqual(t, unsafe.Offsetof(packet.Headers)+unsafe.Offsetof(wire.Headers{}.DETH), uintptr(cacheLine), "a switch reads one line")
}
