package hca_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

func adapterOn(t *testing.T, speed wire.Speed, model hca.Model) *hca.HCA {
	t.Helper()
	topology, err := topo.Star("a", "b")
	require.NoError(t, err)
	bed, err := testbed.New(topology, testbed.Options{
		Fabric: fabric.Config{Link: wire.LinkRate{Width: 4, Speed: speed}},
		Node:   func(_ *topo.Node, c *testbed.NodeConfig) { c.HCA.Model = model },
	})
	require.NoError(t, err)
	return bed.HCA(topology.OfType(wire.CA)[0].Index())
}

func TestTheUsualAdapterOfEverySpeedKeepsUpWithItsLink(t *testing.T) {
	for speed := wire.SDR; speed <= wire.XDR; speed++ {
		assert.NoError(t, adapterOn(t, speed, 0).CheckSlot(1), speed)
	}
}

// PCIe 5x16 has 32 GT/s on 16 lanes at 128b/130b, and 256 of each 292 bytes are payload: 441.96 Gb/s.
func TestASlowSlotIsReportedWithBothRates(t *testing.T) {
	assert.EqualError(t, adapterOn(t, wire.XDR, hca.ConnectX7).CheckSlot(1),
		"the adapter's PCIe 5x16 slot carries at most 442Gb/s, less than the 800Gb/s of its 4xXDR link")
}
