//go:build linux

package bridge

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// byOpenSMWith brings the subnet up with these lines as OpenSM's configuration file.
func (r *rig) byOpenSMWith(lines ...string) *rig {
	r.tb.Helper()
	path := filepath.Join(r.tb.TempDir(), "opensm.conf")
	require.NoError(r.tb, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return r.byOpenSM(OpenSM{Node: "ca.first", Args: []string{"-F", path}})
}

func TestAgentsKeepOutWhoeverLacksOpenSMsMKey(t *testing.T) {
	r := newRig(t, fatTree(t, 4)).byOpenSMWith("m_key 0x1234", "m_key_protection_level 2")
	assert.Empty(t, linesWith(r.openSMLog.String(), "ERR"))

	_, status := r.launch("ca.last", "smpquery", "-t", "20", "ni", r.lidOf("core-0-0")).finish()
	assert.NotZero(t, status)
	r.until(func() bool { return strings.Contains(r.openSMLog.String(), "num:256") })

	fields := fieldsOf(r.tool("smpquery -y 0x1234 -K pi", r.lidOf("core-0-0"), "0"))
	assert.Equal(t, "0x0000000000001234", fields["Mkey"])
	assert.Equal(t, "2", fields["ProtectBits"])
	assert.NotEqual(t, "0", fields["MkeyViolations"])
}

func TestAgentsTakeOpenSMsLessUsualSettings(t *testing.T) {
	r := newRig(t, fatTree(t, 4)).byOpenSMWith("lmc 2", "max_op_vls 2", "qos TRUE", "use_optimized_slvl TRUE",
		"qos_sl2vl 1,0,1,0,1,0,1,0,1,0,1,0,1,0,1,15", "qos_high_limit 6", "force_link_speed_ext 1",
		"sweep_interval 1") // Fewer lanes make it take the links down, and it finds them again at its next sweep.
	host := r.port("host-1-0-0")
	edge, _ := r.bed.Fabric().Port(host).Peer()
	for _, end := range []topo.Endpoint{host, edge} {
		info := attr.PortInfoOf(r.bed.SMA(end.Node), end.Port)
		assert.Equal(t, wire.PortActive, info.State)
		assert.Equal(t, attr.TwoVLs, info.OperationalVLs)
		assert.EqualValues(t, 6, info.VLHighLimit)
		assert.EqualValues(t, 1, info.SpeedEnabled.Ext)
		assert.Equal(t, wire.SLToVL{1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 15}, r.bed.Fabric().Port(end).SLToVL(3))
	}
	assert.EqualValues(t, 2, r.bed.Fabric().Port(host).LMC())
	assert.Contains(t, r.tool("smpquery nd", strconv.Itoa(int(r.lid("host-1-0-0"))+3)), "host-1-0-0")
}

func TestAgentsShowFDR10ToToolsWithoutADeviceID(t *testing.T) {
	r := newRig(t, readTopology(t, `Hca 1 "a"
[1] "s"[1] # 4xFDR10

Switch 2 "s"
[1] "a"[1] # 4xFDR10
`)).instantly()
	assert.Len(t, linesWith(r.tool("ibnetdiscover"), "4xFDR10"), 2)
}
