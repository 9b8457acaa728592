//go:build linux

package bridge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

func TestErrorLosesPacketsThatPassAPort(t *testing.T) {
	t.Parallel()
	r := newRig(t, readTopology(t, twoSwitches)).instantly()
	lost := func(query string) {
		_, status := r.launch("asker", strings.Fields("smpquery -t 20 "+query)...).finish()
		assert.NotZero(t, status, query)
	}
	r.do(`Error "near"[3] 100 0x11`)
	lost("ni " + r.lidOf("near"))
	lost("-D ni 0,1,2")
	r.tool("smpquery si", r.lidOf("near")) // Another attribute.
	r.tool("smpquery ni", r.lidOf("mgr"))  // These only pass through.
	r.tool("smpquery -D ni 0,1,2,1")

	r.do(`Error "near"[3] 100`)
	lost("pi " + r.lidOf("mgr"))
	r.do(`Error "near" 0`)
	r.tool("smpquery pi", r.lidOf("mgr"))
	assert.NotZero(t, r.bed.SMA(r.port("near").Node).Counter(3, wire.PerfRcvErrors))
}

func TestCommandsInANetFileRunInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, readTopology(t, twoSwitches+"\ndo Unlink \"far\"[4]\ndo Wait 10ms\ndo Link \"far\"[3] \"server\"[2]\ndo Verbose 1\n"))
	var output strings.Builder
	require.NoError(t, r.Configure(r.ctx, &output))
	assert.Equal(t, "simulator verbose level is 1\n", output.String())
	assert.GreaterOrEqual(t, r.bed.Engine().Now(), sim.Time(10*sim.Millisecond))
	assert.Contains(t, r.tool("smpquery -D nd 0,1,3"), "server")

	r = newRig(t, readTopology(t, "Hca 1 \"a\"\n\ndo Unlink \"a\"[1]\n"))
	require.ErrorContains(t, r.Configure(r.ctx, &output), `test.net:3: Unlink: "a"[1] is not linked`)
}

func TestOpenSMFollowsARecabledNodeWithANewGUID(t *testing.T) {
	t.Parallel()
	r := newRig(t, readTopology(t, twoSwitches)).byOpenSM(OpenSM{})
	for _, line := range []string{`Clear "asker"`, `Guid "asker" 0xf0`, `Guid "asker"[1] 0xf1`, `Link "asker"[1] "near"[4]`} {
		r.do(line)
	}
	r.until(func() bool { return r.bed.Fabric().Port(r.port("asker")).State() == wire.PortActive })
	assert.Subset(t, fieldsOf(r.tool("saquery NR", r.lidOf("asker"))), map[string]string{"node_guid": "0x00000000000000f0", "port_guid": "0x00000000000000f1"})
	assert.Contains(t, r.tool("smpquery -D nd 0,1"), "near")
}
