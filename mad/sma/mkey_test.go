package sma_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

const secret wire.MKey = 0x0123456789abcdef

func (r *rig) protect(route []wire.PortNum, level uint8, lease uint16) {
	r.mustChange(route, 0, func(p *attr.PortInfo) { p.MKey, p.MKeyProtect, p.MKeyLease = secret, level, lease })
}

// The cases are those of the table of protection levels in IBA 14.2.4.1.
func TestMKeyProtectionLevels(t *testing.T) {
	for level, want := range []struct {
		status     wire.MADStatus
		shown      wire.MKey
		violations uint16
	}{{0, secret, 1}, {0, 0, 1}, {silence, 0, 2}, {silence, 0, 2}} {
		for _, route := range [][]wire.PortNum{toA, toS1} {
			r := newSubnet(t)
			r.represses = false // Without the key, that would be one more violation.
			r.protect(route, uint8(level), 0)
			var info attr.PortInfo
			assert.Equal(t, want.status, r.get(route, wire.AttrPortInfo, 0, &info), "level %d", level)
			assert.Equal(t, want.shown, info.MKey, "level %d", level)
			assert.Equal(t, silence, r.set(route, wire.AttrPKeyTable, 0, &attr.PKeyBlock{}), "level %d", level)
			assert.Zero(t, r.get(toB, wire.AttrNodeInfo, 0, nil), "an SMP that only passes is not checked")
			assert.True(t, r.reaches(r.lid("a")), "nor is a MAD of another class")

			r.key = secret
			info = r.portInfo(route, 0)
			assert.Equal(t, secret, info.MKey)
			assert.Equal(t, want.violations, info.MKeyViolations, "level %d", level)
			assert.Zero(t, r.mustChange(route, 0, func(p *attr.PortInfo) { p.MKeyViolations = 0 }).MKeyViolations)
		}
	}
}

func TestLeaseEndsProtectionUnlessTheOwnerIsHeard(t *testing.T) {
	r := newSubnet(t)
	answersAfter := func(wait sim.Duration) bool {
		r.RunFor(wait)
		return r.get(toA, wire.AttrNodeInfo, 0, nil) == 0
	}
	r.protect(toA, 2, 10)
	assert.False(t, answersAfter(sim.Minute), "the lease starts with a violation")

	r.key = secret
	require.True(t, answersAfter(9*sim.Second))
	r.key = 0
	assert.False(t, answersAfter(2*sim.Second), "the owner has stopped it")
	assert.False(t, answersAfter(9*sim.Second))
	assert.True(t, answersAfter(sim.Second), "further violations do not put it off")
	assert.Equal(t, secret, r.portInfo(toA, 0).MKey)
}

func TestEachPortOfACAHasItsOwnMKey(t *testing.T) {
	r := newSubnet(t)
	r.protect([]wire.PortNum{1, 3, 6}, 2, 0)
	assert.Zero(t, r.get(toC, wire.AttrPortInfo, 1, nil))
	assert.Equal(t, silence, r.get(toC, wire.AttrPortInfo, 2, nil))
}

func TestANodesOwnSoftwareNeedsNoMKey(t *testing.T) {
	r := newSubnet(t)
	r.protect(toA, 2, 0)
	agent := r.SMA(r.node("a"))
	info := attr.PortInfoOf(agent, 1)
	assert.Equal(t, secret, info.MKey)
	assert.Zero(t, info.MKeyViolations)
	_, status := agent.Get(1, wire.AttrSwitchInfo, 0)
	assert.Equal(t, wire.StatusUnsupportedAttribute, status)
}
