//go:build linux

package bridge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/fabric/wire/attr"
)

func TestACrashLeavesNothingOfANodesSoftware(t *testing.T) {
	probe := buildProbe(t)
	onBothClocks(t, func(t *testing.T, r *rig) {
		t.Helper()
		r.instantly()
		agent := r.bed.SMA(r.port("asker").Node)
		server := r.launch("asker", probe, "serve", "0")
		sleeper := r.script("sh", "printf renamed > $D; cat $D; exec sleep 100000")
		bystander := r.launch("mgr", "sh", "-c", "echo here; exec sleep 100000")
		bystander.awaitOutput("here")
		sleeper.awaitOutput("renamed")
		r.until(func() bool {
			return attr.PortInfoOf(agent, 1).Capabilities&attr.CapIsSM != 0 && len(r.descriptors) >= 2
		})

		r.do("node_down asker")
		assert.Empty(t, r.descriptors)
		assert.Zero(t, attr.PortInfoOf(agent, 1).Capabilities&attr.CapIsSM)
		assert.Equal(t, "asker", agent.Description())
		for _, program := range []*job{server, sleeper} {
			_, status := program.finish()
			assert.Equal(t, map[Clock]int{Real: 128 + 15, Virtual: 128 + 9}[r.options.Clock], status)
		}
		output, status := r.launch("asker", "smpquery", "-D", "nd", "0").finish()
		assert.NotZero(t, status)
		assert.Regexp(t, `ibfab: the program's node, .*asker.*, is down`, output)

		r.do("node_up asker")
		r.launch("asker", "sh", "-c", "stdbuf -oL "+probe+" serve 0").awaitOutput("serving") // The class is free again.
		assert.False(t, bystander.ended)
	})
}

func TestOnTheRealClockACrashSparesAScriptThatNamesNoNode(t *testing.T) {
	t.Parallel()
	r := newRig(t, readTopology(t, twoSwitches)).instantly()
	script := r.launch("", "sh", "-c", `SIM_HOST=mgr sh -c 'echo started; exec sleep 1000'; echo "ended with $?"`)
	script.awaitOutput("started")
	r.do("node_down mgr")
	assert.Contains(t, script.succeed(), "ended with 143")
}
