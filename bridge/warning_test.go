//go:build linux

package bridge

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

// warnedRig returns a named server, and the warnings that it gives.
func warnedRig(t *testing.T) (*rig, *[]error) {
	t.Helper()
	warnings := new([]error)
	options := Options{Name: rand.Text(), Warn: func(warning error) { *warnings = append(*warnings, warning) }}
	return newRigWith(t, readTopology(t, twoSwitches), testbed.Options{}, options), warnings
}

func TestAQueryWithoutAnSASaysSo(t *testing.T) {
	t.Parallel()
	r, warnings := warnedRig(t)
	r.instantly()
	assert.NotContains(t, r.tool("smpquery nd", r.lidOf("mgr")), "ibfab:")
	output, _ := r.launch("asker", "smpquery", "-t", "20", "-D", "nd", "0,1,3").finish()
	assert.Contains(t, output, "failed")
	assert.NotContains(t, output, "ibfab:", "this fails for another cause")
	assert.Empty(t, *warnings)
	for _, command := range [][]string{{"saquery", "-t", "20", "NR"}, {"smpquery", "-t", "20", "-G", "nd", "0xa1"}, {"smpquery", "-t", "20", "-s", r.lidOf("mgr"), "-G", "nd", "0xa1"}} {
		output, status := r.launch("asker", command...).finish()
		assert.NotZero(t, status)
		assert.Len(t, linesWith(output, "ibfab: there is no SA"), 1, output)
	}
	assert.Equal(t, []error{errNoSA}, *warnings)

	r, warnings = warnedRig(t)
	assert.NotContains(t, r.byBuiltInSM(sm.Config{}).tool("saquery NR"), "ibfab:")
	assert.Empty(t, *warnings)
	r.do("node_down mgr")
	output, _ = r.launch("asker", "saquery", "-t", "20", "NR").finish()
	assert.Contains(t, output, "ibfab: there is no SA")
}

func TestLagIsReportedWithItsFactorOnceItIsNoticeable(t *testing.T) {
	var l lag
	start := time.Now()
	at := func(wall time.Duration, simulated sim.Duration) error {
		return l.add(start.Add(wall), sim.Time(simulated))
	}
	require.NoError(t, at(0, 0))
	require.NoError(t, at(400*time.Millisecond, 10*sim.Millisecond), "a burst")
	require.NoError(t, at(60*time.Second, 59*sim.Second), "it has kept up since")
	require.NoError(t, at(60400*time.Millisecond, 59_100*sim.Millisecond))
	require.ErrorContains(t, at(60800*time.Millisecond, 59_200*sim.Millisecond), "runs 4.0 times slower than real time")
}

func TestAFabricThatFallsBehindSaysSoOnce(t *testing.T) {
	t.Parallel()
	r, warnings := warnedRig(t)
	engine := r.bed.Engine()
	node := r.bed.Fabric().Node(0).Sim()
	var timer *sim.Timer
	timer = node.NewTimer(func() { timer.Start(sim.Nanosecond) }) // No machine does 10^9 events a second.
	timer.Start(sim.Nanosecond)
	r.until(func() bool { return len(*warnings) > 0 })
	then := engine.Events()
	r.until(func() bool { return engine.Events() > then+10*eventsPerTurn })
	require.Len(t, *warnings, 1)
	assert.Regexp(t, `fallen behind the wall clock, and runs \d+\.\d times slower`, (*warnings)[0].Error())
}
