package sma_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

func TestForwardingTableTakesEffectAndLeavesThePlan(t *testing.T) {
	r := newSubnet(t)
	planned := slices.Clone(r.Plan().ForwardingTable(r.node("s1")))
	var block attr.LinearBlock
	require.Zero(t, r.get(toS1, wire.AttrLinearForwardingTable, 0, &block))
	assert.Equal(t, planned, block[:len(planned)])
	assert.Equal(t, wire.NoPort, block[len(planned)])
	require.True(t, r.reaches(r.lid("b")))

	block[r.lid("b")] = wire.NoPort
	require.Zero(t, r.set(toS1, wire.AttrLinearForwardingTable, 0, &block))
	assert.False(t, r.reaches(r.lid("b")))
	assert.True(t, r.reaches(r.lid("a")))
	assert.Equal(t, planned, r.Plan().ForwardingTable(r.node("s1")))
}

func TestEntriesAboveTheTopAreKeptButNotUsed(t *testing.T) {
	r := newSubnet(t)
	r.mustChange(toA, 0, func(p *attr.PortInfo) { p.LID = 0xbfff })
	block := attr.LinearBlock{63: 2}
	require.Zero(t, r.set(toS1, wire.AttrLinearForwardingTable, 767, &block))
	for _, top := range []wire.LID{0xbffe, 0xbfff, 100, 0xbfff} {
		info := attr.SwitchInfo{LinearFDBTop: top}
		require.Zero(t, r.set(toS1, wire.AttrSwitchInfo, 0, &info))
		assert.Equal(t, top, info.LinearFDBTop)
		assert.Equal(t, top == 0xbfff, r.reaches(0xbfff), "top %#x", top)
	}
	assert.Equal(t, wire.StatusInvalidField, r.set(toS1, wire.AttrSwitchInfo, 0, &attr.SwitchInfo{LinearFDBTop: 0xc000}))
}

func TestPKeyBlocksBelongToOnePort(t *testing.T) {
	r := newSubnet(t)
	written := attr.PKeyBlock{0: 0x8010, 31: 0x0020}
	for _, tc := range []struct {
		name  string
		route []wire.PortNum
		port  wire.PortNum
		block int
	}{{"a", toA, 1, 3}, {"s1", toS1, 2, 1}, {"c", []wire.PortNum{1, 3, 6}, 2, 1}} {
		set, got := written, attr.PKeyBlock{}
		require.Zero(t, r.set(tc.route, wire.AttrPKeyTable, attr.PKeyModifier(tc.port, tc.block), &set))
		require.Zero(t, r.get(tc.route, wire.AttrPKeyTable, attr.PKeyModifier(tc.port, tc.block), &got))
		assert.Equal(t, written, set)
		assert.Equal(t, written, got)
		assert.Equal(t, written[:], r.port(tc.name, tc.port).PKeys()[32*tc.block:])
	}
	for _, other := range []*fabric.Port{r.port("b", 1), r.port("c", 1), r.port("s1", 0), r.port("s1", 1)} {
		assert.Equal(t, []wire.PKey{0xffff}, other.PKeys())
	}
}

func TestSLToVLOfASwitchIsByPairOfPorts(t *testing.T) {
	r := newSubnet(t)
	var lanes []wire.VL
	r.Fabric().Observe(fabric.On(fabric.Rx).Where(fabric.SLField, 3), func(e *fabric.Event) { lanes = append(lanes, e.VL) })
	sendBoth := func() []wire.VL {
		lanes = nil
		r.send("a", "mgr", 1, func(*wire.Headers) {})
		r.send("b", "mgr", 1, func(*wire.Headers) {})
		r.RunFor(10 * sim.Microsecond)
		return lanes
	}
	require.Zero(t, r.set(toS1, wire.AttrSLToVLTable, attr.SLToVLModifier(3, 1), &attr.SLToVLTable{3: 5}))
	assert.Equal(t, []wire.VL{0, 5}, sendBoth())
	require.Zero(t, r.set(toS1, wire.AttrSLToVLTable, attr.AllInputPorts|1, &attr.SLToVLTable{3: 6}))
	assert.Equal(t, []wire.VL{6, 6}, sendBoth())
	require.Zero(t, r.set(toS1, wire.AttrSLToVLTable, attr.AllOutputPorts|2<<8, &attr.SLToVLTable{3: 15}))
	assert.Equal(t, []wire.VL{6}, sendBoth(), "VL 15 discards")

	var table attr.SLToVLTable
	require.Zero(t, r.get(toS1, wire.AttrSLToVLTable, attr.SLToVLModifier(2, 3), &table))
	assert.Equal(t, attr.SLToVLTable{3: 15}, table)
	require.Zero(t, r.set(toC, wire.AttrSLToVLTable, 0, &attr.SLToVLTable{1: 2}))
	assert.Equal(t, wire.VL(2), r.port("c", 1).VL(1))
}

func TestArbitrationIsSetBlockByBlock(t *testing.T) {
	r := newSubnet(t)
	for number := 1; number <= 4; number++ {
		block := attr.VLWeightBlock{{VL: wire.VL(number - 1), Weight: uint8(10 * number)}}
		require.Zero(t, r.set(toS1, wire.AttrVLArbitrationTable, attr.VLArbitrationModifier(2, number), &block))
	}
	r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.VLHighLimit = 9 })
	assert.Equal(t, &wire.VLArbitration{
		Low:  []wire.VLWeight{0: {VL: 0, Weight: 10}, 32: {VL: 1, Weight: 20}},
		High: []wire.VLWeight{0: {VL: 2, Weight: 30}, 32: {VL: 3, Weight: 40}}, HighLimit: 9,
	}, r.port("s1", 2).Arbitration())

	var block attr.VLWeightBlock
	require.Zero(t, r.get(toS1, wire.AttrVLArbitrationTable, attr.VLArbitrationModifier(2, 4), &block))
	assert.Equal(t, attr.VLWeightBlock{{VL: 3, Weight: 40}}, block)
	assert.Equal(t, wire.DefaultVLArbitration(), *r.port("s1", 1).Arbitration(), "another port")
}

func TestMulticastMasksHaveOnlyPortsThatExist(t *testing.T) {
	r := newRig(t)
	require.Zero(t, r.set(toS1, wire.AttrMulticastForwardingTable, 31, &attr.MulticastBlock{0: 0xffff, 31: 6}))
	var block attr.MulticastBlock
	require.Zero(t, r.get(toS1, wire.AttrMulticastForwardingTable, 31, &block))
	assert.Equal(t, attr.MulticastBlock{0: 0xf, 31: 6}, block)
	require.Zero(t, r.get(toS1, wire.AttrMulticastForwardingTable, 30, &block))
	assert.Zero(t, block)
}

func TestAliasGUIDsLeaveThePortsOwn(t *testing.T) {
	r := newRig(t)
	own := r.Topology().Node(r.node("a")).PortGUID(1)
	require.Zero(t, r.set(toA, wire.AttrGUIDInfo, 0, &attr.GUIDBlock{1, 2, 3}))
	var block attr.GUIDBlock
	require.Zero(t, r.get(toA, wire.AttrGUIDInfo, 0, &block))
	assert.Equal(t, attr.GUIDBlock{own, 2, 3}, block)
}
