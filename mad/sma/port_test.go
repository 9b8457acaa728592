package sma_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

func toState(state wire.PortState) func(*attr.PortInfo) {
	return func(p *attr.PortInfo) { p.State = state }
}

func toPhysState(state wire.PhysState) func(*attr.PortInfo) {
	return func(p *attr.PortInfo) { p.PhysState = state }
}

func TestPortGoesUpOneStateAtATime(t *testing.T) {
	r := newRig(t)
	for _, step := range []struct {
		ask, want wire.PortState
		status    wire.MADStatus
	}{
		{0, wire.PortInit, 0},
		{wire.PortActive, wire.PortInit, wire.StatusInvalidField},
		{wire.PortArmed, wire.PortArmed, 0},
		{wire.PortArmed, wire.PortArmed, 0},
		{wire.PortInit, wire.PortArmed, wire.StatusInvalidField},
		{wire.PortActive, wire.PortActive, 0},
		{wire.PortActive, wire.PortActive, 0},
		{wire.PortArmed, wire.PortActive, wire.StatusInvalidField},
		{5, wire.PortActive, wire.StatusInvalidField},
	} {
		info, status := r.change(toS1, 2, toState(step.ask))
		assert.Equal(t, step.status, status, "to %v", step.ask)
		assert.Equal(t, step.want, info.State, "to %v", step.ask)
		assert.Equal(t, step.want, r.port("s1", 2).State(), "to %v", step.ask)
	}
	for _, state := range []wire.PortState{wire.PortInit, wire.PortArmed, wire.PortActive} {
		_, status := r.change(toS2, 4, toState(state))
		assert.Equal(t, wire.StatusInvalidField, status, "a port without a cable, to %v", state)
	}
}

func TestInvalidSetChangesNothing(t *testing.T) {
	r := newSubnet(t)
	before := r.portInfo(toA, 0)
	for name, spoil := range map[string]func(*attr.PortInfo){
		"LID 0":              func(p *attr.PortInfo) { p.LID = 0 },
		"multicast LID":      func(p *attr.PortInfo) { p.LID = 0xc000 },
		"permissive SM":      func(p *attr.PortInfo) { p.SMLID = wire.PermissiveLID },
		"12x on a 4x port":   func(p *attr.PortInfo) { p.WidthEnabled = 8 },
		"HDR on an EDR port": func(p *attr.PortInfo) { p.SpeedEnabled.Ext = 4 },
		"MTU":                func(p *attr.PortInfo) { p.NeighborMTU = 6 },
		"lanes":              func(p *attr.PortInfo) { p.OperationalVLs = 6 },
		"LinkUp":             toPhysState(wire.PhysLinkUp),
		"active and off":     func(p *attr.PortInfo) { p.State, p.PhysState = wire.PortActive, wire.PhysDisabled },
	} {
		info, status := r.change(toA, 0, func(p *attr.PortInfo) {
			p.GIDPrefix, p.LMC = 7, 2
			spoil(p)
		})
		assert.Equal(t, wire.StatusInvalidField, status, name)
		assert.Equal(t, before, info, name)
		assert.Equal(t, before, r.portInfo(toA, 0), name)
	}
}

func TestReadOnlyFieldsAndThoseOfOtherPortsAreIgnored(t *testing.T) {
	r := newSubnet(t)
	before := r.portInfo(toS1, 2)
	assert.Equal(t, before, r.mustChange(toS1, 2, func(p *attr.PortInfo) {
		p.LID, p.SMLID, p.MKey, p.Capabilities, p.MTUCap, p.WidthActive, p.PKeyViolations = 0x1234, 0x1234, 9, 1, 1, 1, 5
	}))
}

func TestBasePort0IsActiveOnceItHasALID(t *testing.T) {
	topology, err := topo.Read("base", strings.NewReader("Hca 1 \"mgr\"\n[1] \"s1\"[1]\n\nSwitch 1 \"s1\"\n[1] \"mgr\"[1]\n"))
	require.NoError(t, err)
	r := rigOn(t, topology)
	info := r.mustChange(toS1, 0, func(p *attr.PortInfo) { p.LID, p.LMC, p.State = 8, 2, wire.PortArmed })
	assert.Equal(t, wire.PortActive, info.State)
	assert.Zero(t, info.LMC)
}

func TestLMCGivesAPortSeveralLIDs(t *testing.T) {
	r := newSubnet(t)
	r.mustChange(toA, 0, func(p *attr.PortInfo) { p.LID, p.LMC = 72, 2 })
	var block attr.LinearBlock
	for i := range block {
		block[i] = 2
	}
	require.Zero(t, r.set(toS1, wire.AttrLinearForwardingTable, 1, &block))
	require.Zero(t, r.set(toS1, wire.AttrSwitchInfo, 0, &attr.SwitchInfo{LinearFDBTop: 127}))
	for lid := wire.LID(71); lid <= 76; lid++ {
		assert.Equal(t, lid >= 72 && lid <= 75, r.reaches(lid), "LID %d", lid)
	}
}

func TestDisabledPortStaysDownUntilEnabled(t *testing.T) {
	r := newRig(t)
	info := r.mustChange(toS1, 2, toPhysState(wire.PhysDisabled))
	assert.Equal(t, wire.PortDown, info.State)
	assert.Equal(t, wire.PhysDisabled, info.PhysState)
	r.mustChange(toS1, 2, toState(wire.PortDown))
	r.RunFor(sim.Second)
	assert.Equal(t, wire.PhysDisabled, r.portInfo(toS1, 2).PhysState)
	assert.Equal(t, wire.PhysPolling, r.port("a", 1).PhysState())
	assert.Equal(t, silence, r.get(toA, wire.AttrNodeInfo, 0, nil))

	assert.Equal(t, wire.PhysPolling, r.mustChange(toS1, 2, toPhysState(wire.PhysPolling)).PhysState)
	r.RunFor(fabric.TrainingTime)
	assert.Equal(t, wire.PortInit, r.portInfo(toA, 0).State)
}

func TestSetThatTakesItsOwnLinkDownIsAnswered(t *testing.T) {
	r := newRig(t)
	r.mustChange(toB, 0, toPhysState(wire.PhysDisabled))
	assert.Equal(t, wire.PortDown, r.portInfo(toS2, 2).State)
	r.mustChange(toS2, 3, toPhysState(wire.PhysDisabled))
	assert.Equal(t, wire.PortDown, r.portInfo(toS1, 3).State)
}

func TestEnabledRatesCountAtTheNextTraining(t *testing.T) {
	r := newRig(t)
	retrained := func() string {
		r.mustChange(toS1, 2, toPhysState(wire.PhysPolling))
		r.RunFor(fabric.TrainingTime)
		return r.port("a", 1).Rate().String()
	}
	r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.WidthEnabled, p.SpeedEnabled.Ext = 1, 1 })
	assert.Equal(t, "4xEDR", r.port("a", 1).Rate().String())
	assert.Equal(t, "1xFDR", retrained())

	info := r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.WidthEnabled, p.SpeedEnabled = 255, attr.SpeedFields{Ext: 30} })
	assert.Equal(t, wire.WidthSet(3), info.WidthEnabled)
	assert.Equal(t, attr.SpeedFields{Base: 7, Ext: 30}, info.SpeedEnabled)
	assert.Equal(t, "4xFDR10", retrained())
	var vendor attr.MellanoxPortInfo
	require.Zero(t, r.get(toA, wire.AttrMellanoxPortInfo, 1, &vendor))
	assert.Equal(t, attr.MellanoxPortInfo{FDR10Supported: true, FDR10Enabled: true, FDR10Active: true}, vendor)
	assert.Equal(t, attr.SpeedFields{Base: 4}, r.portInfo(toA, 1).SpeedActive, "FDR10 reads as QDR")

	require.Zero(t, r.set(toS1, wire.AttrMellanoxPortInfo, 2, &attr.MellanoxPortInfo{StateChangeEnable: true}))
	assert.Equal(t, "4xQDR", retrained())

	r.mustChange(toA, 1, func(p *attr.PortInfo) { p.SpeedEnabled.Base = 2 })
	r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.SpeedEnabled.Base = 1 })
	retrained()
	assert.Equal(t, wire.PhysPolling, r.portInfo(toS1, 2).PhysState, "the ends have no speed in common")

	r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.SpeedEnabled = attr.SpeedFields{Base: 15, Ext: 31} })
	assert.Equal(t, "4xEDR", retrained())
}

// The masks are as ibportstate and OpenSM's ib_types.h read them.
func TestPortSupportsItsCablesRateAndNoMore(t *testing.T) {
	for text, want := range map[string]struct {
		widths   wire.WidthSet
		speeds   attr.SpeedFields
		extended bool
		second   attr.Capabilities2
		fec      uint16
	}{
		"1xSDR":   {1, attr.SpeedFields{Base: 1}, false, 0x0002, 0},
		"12xQDR":  {15, attr.SpeedFields{Base: 7}, false, 0x0002, 0},
		"4xFDR10": {3, attr.SpeedFields{Base: 7}, false, 0x0002, 0},
		"4xEDR":   {3, attr.SpeedFields{Base: 7, Ext: 3}, true, 0x0002, 2},
		"2xHDR":   {17, attr.SpeedFields{Base: 7, Ext: 7}, true, 0x0032, 4},
		"4xNDR":   {19, attr.SpeedFields{Base: 7, Ext: 15}, true, 0x0432, 4},
		"4xXDR":   {19, attr.SpeedFields{Base: 7, Ext: 15, Ext2: 1}, true, 0x1c32, 4},
	} {
		rate, err := wire.ParseLinkRate(text)
		require.NoError(t, err)
		topology, err := topo.Cables([]string{"s1"}, []topo.Link{{A: "mgr", PortA: 1, B: "s1", PortB: 2, Rate: rate}})
		require.NoError(t, err)
		r := rigOn(t, topology)
		for port := range uint32(3) { // Port 0, one without a cable, and one with.
			info := r.portInfo(toS1, port)
			assert.Equal(t, want.widths, info.WidthSupported, text)
			assert.Equal(t, want.speeds, info.SpeedSupported, text)
			assert.Equal(t, want.speeds, info.SpeedEnabled, text)
		}
		for _, info := range []attr.PortInfo{r.portInfo(toS1, 0), r.portInfo(nil, 0)} {
			assert.Equal(t, want.extended, info.Capabilities&0x4000 != 0, text)
			assert.Equal(t, want.second, info.Capabilities2, text)
		}
		var extended attr.PortInfoExtended
		require.Zero(t, r.get(toS1, wire.AttrPortInfoExtended, 2, &extended))
		assert.Equal(t, want.fec, extended.FECModeActive, text)
		assert.Zero(t, r.set(toS1, wire.AttrPortInfoExtended, 2, &extended), text)
		extended.FECModes[0].Enabled = 2
		assert.Equal(t, wire.StatusInvalidField, r.set(toS1, wire.AttrPortInfoExtended, 2, &extended), text)
	}
}

func TestSetsOfLimitsReachTheDataPath(t *testing.T) {
	r := newSubnet(t)
	info := r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.NeighborMTU, p.OperationalVLs = wire.MTU512, attr.FourVLs })
	assert.Equal(t, attr.FourVLs, info.OperationalVLs)
	r.mustChange(toS1, 2, func(p *attr.PortInfo) { p.NeighborMTU, p.OperationalVLs = 0, 0 })
	assert.Equal(t, wire.MTU512, r.port("s1", 2).MTU())
	assert.Equal(t, 4, r.port("s1", 2).OperationalVLs())
	assert.EqualValues(t, 18, r.port("s1", 2).Node().SwitchLife(), "OpenSM's default")
}

func TestASlowedLinkShowsAtItsSwitch(t *testing.T) {
	r := newSubnet(t)
	before := r.portInfo(toS1, 2)
	r.Fabric().SetLinkRate(r.end("a", 1), wire.LinkRate{Width: 1, Speed: wire.SDR})
	before.SetRate(wire.LinkRate{Width: 1, Speed: wire.SDR})
	assert.Equal(t, before, r.portInfo(toS1, 2), "only the active width and speed change")
	assert.True(t, attr.SwitchInfoOf(r.SMA(r.node("s1"))).PortStateChange)
	assert.False(t, attr.SwitchInfoOf(r.SMA(r.node("s2"))).PortStateChange)
}
