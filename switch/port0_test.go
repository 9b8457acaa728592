package ibswitch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// managedStar returns a switch with one host, and the index of each.
func managedStar(t *testing.T, config testbed.NodeConfig) (bed *testbed.Testbed, host, hub topo.NodeIndex) {
	t.Helper()
	topology, err := topo.Star("host")
	require.NoError(t, err)
	bed, err = testbed.New(topology, testbed.Options{Node: func(_ *topo.Node, c *testbed.NodeConfig) { *c = config }})
	require.NoError(t, err)
	require.NoError(t, bed.BringUp())
	return bed, 0, 1
}

func getOf(class wire.Class, attribute wire.Attribute, tid wire.TID) *wire.MAD {
	m := new(wire.MAD)
	m.SetHeader(wire.MADHeader{BaseVersion: 1, Class: class, ClassVersion: 1, Method: wire.MethodGet, Attribute: attribute, TID: tid})
	return m
}

func TestClientOnPort0ReachesItsOwnSwitchAndOthers(t *testing.T) {
	bed, host, hub := managedStar(t, testbed.NodeConfig{})
	hostLID, hubLID := bed.LID(bed.EndPort(host)), bed.LID(bed.EndPort(hub))
	var answer wire.MAD
	ask := func(class wire.Class, attribute wire.Attribute, to mad.Address, route ...wire.PortNum) error {
		agent, err := bed.MAD(bed.EndPort(hub)).Register(mad.Registration{QP: class.QP(), Receive: func(r mad.Received) { answer = *r.MAD }})
		require.NoError(t, err)
		m := getOf(class, attribute, agent.TID(1))
		if answer, to.QP = (wire.MAD{}), class.QP(); class == wire.ClassSubnDirected {
			m.SetRoute(wire.PermissiveLID, route, wire.PermissiveLID)
		}
		_, err = agent.Send(m, mad.SendOptions{To: to, Timeout: sim.Millisecond})
		bed.RunFor(sim.Millisecond)
		return err
	}
	described := func(class wire.Class, lid wire.LID, route ...wire.PortNum) string {
		require.NoError(t, ask(class, wire.AttrNodeDescription, mad.Address{LID: lid}, route...))
		return attr.NodeDescription(*answer.SMPData()).String()
	}
	assert.Equal(t, "switch-0", described(wire.ClassSubnDirected, wire.PermissiveLID))
	assert.Equal(t, "host", described(wire.ClassSubnDirected, wire.PermissiveLID, 1))
	assert.Equal(t, "switch-0", described(wire.ClassSubn, hubLID))
	assert.Equal(t, "host", described(wire.ClassSubn, hostLID))
	for _, lid := range []wire.LID{hubLID, hostLID} {
		require.NoError(t, ask(wire.ClassPerf, wire.AttrClassPortInfo, mad.Address{LID: lid}))
		assert.Equal(t, wire.MethodGetResp, answer.Method())
	}
	require.ErrorIs(t, ask(wire.ClassPerf, wire.AttrClassPortInfo, mad.Address{LID: hostLID, PKeyIndex: 32}), mad.ErrInvalid)
	bed.Fabric().Check()
}

// A MAD crosses a 4xEDR link in 23.2 ns, and port 0 spends 1 µs on it. So of a burst of 80 at that rate,
// it has finished with only the first two by the time that the last arrives, 1.83 µs after the first.
func TestBurstOverflowsPort0(t *testing.T) {
	for _, tc := range []struct {
		class   wire.Class
		counted topo.Endpoint
		counter wire.PerfCounter
		room    int
	}{
		{wire.ClassSubn, topo.Endpoint{Node: 1, Port: 1}, wire.PerfVL15Dropped, 4},
		{wire.ClassPerf, topo.Endpoint{Node: 1, Port: 0}, wire.PerfQP1Dropped, 64},
	} {
		bed, host, hub := managedStar(t, testbed.NodeConfig{VL15Buffer: 4, MAD: mad.Config{RecvQueue: 64}})
		answers := 0
		bed.Fabric().Observe(fabric.On(fabric.Tx).Where(fabric.NodeField, uint64(hub)), func(*fabric.Event) { answers++ })
		port := bed.Fabric().Port(bed.EndPort(host))
		port.Node().Attach(fabric.Hooks{}) // No adapter posts MADs this fast.
		for range 80 {
			packet := port.Node().NewPacket()
			packet.LRH = wire.LRH{SLID: port.LID(), DLID: bed.LID(bed.EndPort(hub))}
			packet.BTH = wire.BTH{Opcode: wire.Datagram, PKey: wire.DefaultPKey, DestQP: tc.class.QP()}
			packet.DETH = wire.DETH{QKey: wire.QP1QKey, SourceQP: tc.class.QP()}
			if tc.class.IsSubn() {
				packet.LRH.VL = wire.VL15
			}
			copy(packet.Fill(wire.MADSize), getOf(tc.class, wire.AttrClassPortInfo, 0)[:])
			port.Send(packet, 0)
		}
		bed.RunFor(sim.Millisecond)
		assert.Equal(t, tc.room+2, answers)
		assert.EqualValues(t, 80-answers, bed.Fabric().Port(tc.counted).Counter(tc.counter))
	}
}
