package sma_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

func TestDirectedRoutesFindEachNodeBeforeAnyHasALID(t *testing.T) {
	r := newRig(t)
	for _, tc := range []struct {
		name    string
		route   []wire.PortNum
		arrival wire.PortNum
	}{
		{"mgr", nil, 1}, {"s1", toS1, 1}, {"a", toA, 1}, {"s2", toS2, 3}, {"b", toB, 1}, {"c", []wire.PortNum{1, 3, 6}, 2},
		{"s1", []wire.PortNum{1, 3, 3}, 3}, {"mgr", []wire.PortNum{1, 1}, 1},
	} {
		var info attr.NodeInfo
		var description attr.NodeDescription
		require.Zero(t, r.get(tc.route, wire.AttrNodeInfo, 0, &info))
		require.Zero(t, r.get(tc.route, wire.AttrNodeDescription, 0, &description))
		spec := r.Topology().Node(r.node(tc.name))
		assert.Equal(t, tc.name, description.String())
		assert.Equal(t, spec.Type(), info.Type)
		assert.Equal(t, spec.GUID(), info.NodeGUID)
		assert.Equal(t, spec.PortGUID(tc.arrival), info.PortGUID)
		assert.Equal(t, tc.arrival, info.LocalPort)
		assert.Equal(t, tc.arrival, r.portInfo(tc.route, 0).LocalPort)
	}
}

func TestDirectedRouteEndsWhereItCannotGoOn(t *testing.T) {
	r := newRig(t)
	for name, route := range map[string][]wire.PortNum{"no cable": {1, 3, 4}, "no such port": {1, 9}, "through a CA": {1, 3, 5, 2}} {
		assert.Equal(t, silence, r.get(route, wire.AttrNodeInfo, 0, nil), name)
	}
}

func TestRoutesMayStartAndEndByLID(t *testing.T) {
	r := newSubnet(t)
	const none = wire.PermissiveLID
	for name, tc := range map[string]struct {
		to, drSLID, drDLID wire.LID
		route              []wire.PortNum
	}{
		"head":          {r.lid("s2"), r.lid("mgr"), none, []wire.PortNum{2}},
		"tail":          {none, none, r.lid("b"), toS1},
		"head and tail": {r.lid("s1"), r.lid("mgr"), r.lid("b"), []wire.PortNum{3}},
	} {
		m := r.request(wire.ClassSubnDirected, wire.MethodGet, wire.AttrNodeDescription, 0, nil)
		m.SetRoute(tc.drSLID, tc.route, tc.drDLID)
		var description attr.NodeDescription
		assert.Zero(t, r.exchange(tc.to, m, &description), name)
		assert.Equal(t, "b", description.String(), name)
	}

	var info attr.NodeInfo
	require.Zero(t, r.exchange(r.lid("s2"), r.request(wire.ClassSubn, wire.MethodGet, wire.AttrNodeInfo, 0, nil), &info))
	assert.Equal(t, wire.PortNum(3), info.LocalPort, "a switch asked by LID names the port of arrival")
}

// The statuses are those of IBA 13.4.7.
func TestRequestsThatAreRefused(t *testing.T) {
	r := newSubnet(t)
	for name, tc := range map[string]struct {
		route    []wire.PortNum
		method   wire.Method
		id       wire.Attribute
		modifier uint32
		want     wire.MADStatus
	}{
		"unknown method":             {toA, wire.MethodSend, wire.AttrNodeInfo, 0, 0x08},
		"unknown attribute":          {toS1, wire.MethodGet, 0x77, 0, 0x0c},
		"set of NodeInfo":            {toA, wire.MethodSet, wire.AttrNodeInfo, 0, 0x0c},
		"set of NodeDescription":     {toA, wire.MethodSet, wire.AttrNodeDescription, 0, 0x0c},
		"SwitchInfo of a CA":         {toA, wire.MethodGet, wire.AttrSwitchInfo, 0, 0x0c},
		"SMInfo without an SM":       {toA, wire.MethodGet, wire.AttrSMInfo, 0, 0x0c},
		"port beyond a CA's":         {toA, wire.MethodGet, wire.AttrPortInfo, 2, 0x1c},
		"port beyond a switch's":     {toS1, wire.MethodGet, wire.AttrPortInfo, 4, 0x1c},
		"port 257":                   {toS1, wire.MethodGet, wire.AttrPortInfo, 257, 0x1c},
		"fifth block of P_Keys":      {toA, wire.MethodGet, wire.AttrPKeyTable, 4, 0x1c},
		"second block of port 0":     {toS1, wire.MethodSet, wire.AttrPKeyTable, 1, 0x1c},
		"arbitration block 0":        {toA, wire.MethodGet, wire.AttrVLArbitrationTable, 0, 0x1c},
		"arbitration block 5":        {toA, wire.MethodGet, wire.AttrVLArbitrationTable, 5 << 16, 0x1c},
		"lanes from a missing port":  {toS1, wire.MethodGet, wire.AttrSLToVLTable, 4<<8 | 1, 0x1c},
		"multicast LIDs in the LFT":  {toS1, wire.MethodSet, wire.AttrLinearForwardingTable, 0xc000 / 64, 0x1c},
		"mask beyond the last port":  {toS1, wire.MethodGet, wire.AttrMulticastForwardingTable, 1 << 28, 0x1c},
		"fifth block of alias GUIDs": {toA, wire.MethodGet, wire.AttrGUIDInfo, 4, 0x1c},
	} {
		assert.Equal(t, tc.want, r.directed(tc.route, tc.method, tc.id, tc.modifier, nil), name)
	}
	m := r.request(wire.ClassSubn, wire.MethodGet, wire.AttrNodeInfo, 0, nil)
	m[2] = 2
	assert.Equal(t, wire.MADStatus(0x04), r.exchange(r.lid("a"), m, nil), "class version")
}

// Real programs can send anything. None of it may stop the run, and a Get may change nothing.
func TestAnyMADIsSurvived(t *testing.T) {
	attributes := []wire.Attribute{1, 2, 0x10, 0x11, 0x12, 0x14, 0x15, 0x15, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1b, 0x1d, 0x33, 0xff90}
	octet := rapid.OneOf(rapid.Just[byte](0), rapid.ByteMax(4), rapid.Byte())
	rapid.Check(t, func(rt *rapid.T) {
		r := newSubnet(t)
		for range 40 {
			var m, reply wire.MAD
			m.SetHeader(wire.MADHeader{
				BaseVersion: 1, ClassVersion: 1,
				Class:     rapid.SampledFrom([]wire.Class{wire.ClassSubn, wire.ClassSubnDirected, wire.ClassPerf}).Draw(rt, "class"),
				Method:    rapid.SampledFrom([]wire.Method{wire.MethodSet, wire.MethodGet, wire.MethodTrapRepress}).Draw(rt, "method"),
				Attribute: rapid.SampledFrom(attributes).Draw(rt, "attribute"),
			})
			m[7] = octet.Draw(rt, "hops")
			copy(m[20:], rapid.SliceOfN(octet, 4, 4).Draw(rt, "modifier"))
			copy(m[64:], rapid.SliceOfN(octet, 0, 64).Draw(rt, "data"))
			end := r.EndPort(r.node(rapid.SampledFrom([]string{"s1", "s2", "c"}).Draw(rt, "node")))
			agent, before := r.SMA(end.Node), attr.PortInfoOf(r.SMA(end.Node), 1)
			agent.Process(end.Port, mad.Address{Port: 1}, &m, &reply)
			if after := attr.PortInfoOf(agent, 1); m.Method() == wire.MethodGet && before.MKey == 0 {
				require.Equal(rt, before, after)
			}
			r.reaches(r.lid("b"))
		}
		r.RunFor(10 * sim.Second)
		r.Fabric().Check()
	})
}
