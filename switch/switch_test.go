package ibswitch_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// chain is the hosts a and b, joined through the switches s1 and s2.
type chain struct {
	*testbed.Testbed
	a, b    topo.Endpoint
	in, out *fabric.Port // The switch ports that face a and b.
	journey []string
}

func newChain(t *testing.T) *chain {
	t.Helper()
	topology, err := topo.Cables([]string{"s1", "s2"}, []topo.Link{
		{A: "a", PortA: 1, B: "s1", PortB: 1}, {A: "s1", PortA: 2, B: "s2", PortB: 1}, {A: "s2", PortA: 2, B: "b", PortB: 1},
	})
	require.NoError(t, err)
	bed, err := testbed.New(topology, testbed.Options{})
	require.NoError(t, err)
	require.NoError(t, bed.BringUp())
	hosts := topology.OfType(wire.CA)
	c := &chain{Testbed: bed, a: bed.EndPort(hosts[0].Index()), b: bed.EndPort(hosts[1].Index())}
	in, _ := hosts[0].Peer(1)
	out, _ := hosts[1].Peer(1)
	c.in, c.out = bed.Fabric().Port(in), bed.Fabric().Port(out)
	bed.Fabric().Observe(fabric.On(fabric.Tx, fabric.Forward, fabric.Rx, fabric.Drop), func(e *fabric.Event) {
		step := e.Kind.String()
		if e.Kind == fabric.Drop {
			step = e.Reason.String()
		}
		c.journey = append(c.journey, step+" "+topology.Node(e.Node).ID())
	})
	return c
}

// end sends a packet from a to a host b that takes anything, and returns its last event.
func (c *chain) end(dlid wire.LID, key wire.PKey) string {
	f := c.Fabric()
	f.Node(c.a.Node).Attach(fabric.Hooks{})
	f.Node(c.b.Node).Attach(fabric.Hooks{Packets: fabric.OnArrival(func(in *fabric.Port, packet *fabric.Packet) { in.Consume(packet, 0) })})
	packet := f.Node(c.a.Node).NewPacket()
	packet.LRH, packet.BTH = wire.LRH{DLID: dlid, SLID: c.LID(c.a)}, wire.BTH{PKey: key, DestQP: 9}
	f.Port(c.a).Send(packet, 0)
	c.RunFor(sim.Millisecond)
	f.Check()
	return c.journey[len(c.journey)-1]
}

func TestPortsEnforcePartitions(t *testing.T) {
	const full, limited, other wire.PKey = 0x8010, 0x0010, 0x8020
	for _, test := range []struct {
		sender, receiver, packet wire.PKey
		end                      string
	}{
		{full, limited, full, "rx b"},
		{limited, full, limited, "rx b"},
		{full, full, limited, "rx b"},
		{limited, full, full, "bad_pkey s1"},
		{other, full, full, "bad_pkey s1"},
		{limited, limited, limited, "bad_pkey s2"},
		{full, other, full, "bad_pkey s2"},
		{limited, full, 0x8000, "bad_pkey s1"},
	} {
		c := newChain(t)
		c.in.SetPKeys([]wire.PKey{0, test.sender})
		c.out.SetPKeys([]wire.PKey{0, test.receiver})
		assert.Equal(t, test.end, c.end(c.LID(c.b), test.packet), "%+v", test)
		assert.Equal(t, test.end == "bad_pkey s1", c.in.Counter(wire.PerfRcvConstraintErrors) == 1, "%+v", test)
		assert.Equal(t, test.end == "bad_pkey s2", c.out.Counter(wire.PerfXmitConstraintErrors) == 1, "%+v", test)

		c.in.SetEnforcement(false, true)
		c.out.SetEnforcement(true, false)
		assert.Equal(t, "rx b", c.end(c.LID(c.b), test.packet), "without enforcement on its way: %+v", test)
	}
}

func TestAnEmptyTableAdmitsNothing(t *testing.T) {
	c := newChain(t)
	c.in.SetEnforcement(false, false)
	c.out.SetPKeys([]wire.PKey{0})
	for _, key := range []wire.PKey{0, 0x8000, wire.DefaultPKey} {
		assert.Equal(t, "bad_pkey s2", c.end(c.LID(c.b), key))
	}
}

func TestPacketsWithoutARouteAreDroppedAndCounted(t *testing.T) {
	c := newChain(t)
	for _, lid := range []wire.LID{0, c.Plan().MaxLID() + 1, 0xc000, wire.PermissiveLID} {
		assert.Equal(t, "no_route s1", c.end(lid, wire.DefaultPKey), "LID %d", lid)
	}
	assert.EqualValues(t, 4, c.in.Counter(wire.PerfRcvSwitchRelayErrors))
}

func TestADirectedRouteIsOnePacketThatSwitchesForward(t *testing.T) {
	c := newChain(t)
	ids := map[fabric.PacketID]bool{}
	c.Fabric().Observe(fabric.On(fabric.Tx, fabric.Forward, fabric.Rx), func(e *fabric.Event) { ids[e.Packet.ID()] = true })
	agent, err := c.MAD(c.a).Register(mad.Registration{QP: wire.QP0})
	require.NoError(t, err)
	for i, exits := range [][]wire.PortNum{{1, 2, 2}, {1, 2}} {
		get := wire.NewMAD(wire.MADHeader{
			Class: wire.ClassSubnDirected, Method: wire.MethodGet,
			TID: agent.TID(uint32(i)), Attribute: wire.AttrNodeInfo,
		})
		get.SetRoute(wire.PermissiveLID, exits, wire.PermissiveLID)
		_, err = agent.Send(&get, mad.SendOptions{To: mad.Address{LID: wire.PermissiveLID}, Timeout: sim.Second})
		require.NoError(t, err)
		c.RunFor(sim.Millisecond)
	}
	assert.Equal(t, []string{
		"tx a", "forward s1", "forward s2", "rx b", "tx b", "forward s2", "forward s1", "rx a",
		"tx a", "forward s1", "rx s2", "tx s2", "forward s1", "rx a",
	}, c.journey)
	assert.Len(t, ids, 4)
}

func TestAnEntryForPort0IsNoRouteToAnotherLID(t *testing.T) {
	c := newChain(t)
	first := c.Switch(c.in.Node().Index())
	table := slices.Clone(first.Forwarding())
	table[c.LID(c.b)] = 0
	first.SetForwarding(table)
	assert.Equal(t, "no_route s1", c.end(c.LID(c.b), wire.DefaultPKey))
	assert.EqualValues(t, 1, c.in.Counter(wire.PerfRcvSwitchRelayErrors))
}
