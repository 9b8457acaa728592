//go:build linux

package bridge

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/scenarios/testbed/testbedtest"
)

var recordStart = regexp.MustCompile(`(?m)^\S`)

// recordsOf splits saquery's output into its records, whose order is the SA's to choose.
func recordsOf(output string) (records []string) {
	starts := append(recordStart.FindAllStringIndex(output, -1), []int{len(output)})
	for i := 1; i < len(starts); i++ {
		records = append(records, output[starts[i-1][0]:starts[i][0]])
	}
	slices.Sort(records)
	return records
}

// OpenSM takes the fabric over from the built-in manager and keeps its LIDs, so that the two SAs describe the same subnet.
func TestBuiltInSAAnswersAsOpenSMDoes(t *testing.T) {
	topology, err := topo.Cables([]string{"s1", "s2"}, []topo.Link{
		{A: "mgr", PortA: 1, B: "s1", PortB: 1, Rate: wire.LinkRate{Width: 4, Speed: wire.HDR}},
		{A: "store", PortA: 1, B: "s1", PortB: 2, Rate: wire.LinkRate{Width: 1, Speed: wire.QDR}},
		{A: "store", PortA: 2, B: "s2", PortB: 5},
		{A: "s1", PortA: 3, B: "s2", PortB: 1, Rate: wire.LinkRate{Width: 4, Speed: wire.FDR}},
		{A: "hidden", PortA: 1, B: "s2", PortB: 2},
		{A: "asker", PortA: 1, B: "s2", PortB: 3},
	})
	require.NoError(t, err)
	guid := func(node string) wire.GUID {
		end, err := topology.SelectPort(node)
		require.NoError(t, err)
		return topology.PortGUID(end)
	}
	conf := fmt.Sprintf("Default=0x7fff : ALL_SWITCHES=full;\ndisks=0x20 : ALL_CAS, %v=full;\n", guid("store"))
	partitions, err := route.ReadPartitions("conf", strings.NewReader(conf))
	require.NoError(t, err)
	r := newRigWith(t, topology, testbed.Options{Route: route.Options{Partitions: partitions}}, Options{})
	home := r.port("mgr")
	manager, err := testbedtest.BringUpByManager(r.bed, home, sm.Config{})
	require.NoError(t, err)

	// Switch ports that face limited members are left out: OpenSM hides them, even from those members.
	pair := "PR --slid " + r.lidOf("asker") + " --dlid " + r.lidOf("mgr")
	queries := []string{
		"NR", "NR " + r.lidOf("s1"), "NR " + r.lidOf("hidden"), "-O " + r.lidOf("store"), "-G store", "--list", "-s",
		"LR " + r.lidOf("s1"), "LR " + r.lidOf("s2") + "/1", "PIR " + r.lidOf("s1"), "PIR " + r.lidOf("asker"),
		"PIR " + r.lidOf("s2") + "/1", "SWIR", "LFTR", "SR", "IIR", "MFTR", "PKTR",
		"--smkey 1 PKTR " + r.lidOf("asker") + "/1/0", "--smkey 1 PKTR " + r.lidOf("s1") + "/1/0",
		"PR", "--src-to-dst " + r.lidOf("asker") + ":" + r.lidOf("store"), "PR --pkey 0x8020", "PR --pkey 0x7fff",
		pair + " --mtu 0x44", pair + " --mtu 0x83", pair + " --mtu 0x05", pair + " --rate 0x43", pair + " --rate 0x83", pair + " --rate 0x8c",
		pair + " --pkt_lifetime 0x4a", pair + " --pkt_lifetime 0x13", pair + " --sl 3",
	}
	ask := func() (answers [][]string) {
		for _, query := range queries {
			output, status := r.launch("asker", append([]string{"saquery"}, strings.Fields(query)...)...).finish()
			answers = append(answers, append(recordsOf(output), fmt.Sprint("status ", status)))
		}
		return answers
	}
	builtIn := ask()
	assert.Len(t, builtIn[0], 5+1, "the asker shares no partition with two of the seven ports")
	assert.Contains(t, r.tool("sminfo"), fmt.Sprintf("sm lid %d sm guid %#x, activity count ", r.lid("mgr"), uint64(guid("mgr"))))
	assert.Contains(t, r.tool("sminfo -D 0,1,1,1"), "priority 0 state 3 SMINFO_MASTER")
	assert.Equal(t, r.lidOf("mgr"), fieldsOf(r.tool("smpquery portinfo", r.lidOf("asker")))["SMLid"])
	assert.Contains(t, r.tool("ibstat"), "SM lid: "+r.lidOf("mgr"))

	manager.Stop()
	r.bed.SMA(home.Node).SetIsSM(home.Port, false)
	r.byOpenSM(OpenSM{Node: "mgr", Partitions: []byte(conf)})
	// OpenSM's first sweep leaves MulticastFDBTop at 0.
	r.managers[0].signal(unix.SIGHUP)
	r.until(func() bool { return strings.Count(r.openSMLog.String(), "SUBNET UP") > 1 })
	for i, want := range ask() {
		assert.Equal(t, strings.Join(want, ""), strings.Join(builtIn[i], ""), "saquery %s", queries[i])
	}
}

func TestOsmtestValidatesTheBuiltInSA(t *testing.T) {
	testenv.Program(t, "osmtest", "opensm")
	r := newRigWith(t, fatTree(t, 4), testbed.Options{}, Options{Clock: Virtual}).byBuiltInSM(sm.Config{})
	dir := t.TempDir()
	for _, flow := range []string{"c", "v"} {
		assert.Contains(t, r.tool("osmtest -f", flow, "-i", filepath.Join(dir, "inventory"), "-l", filepath.Join(dir, "log")), `Inventory" PASS`)
	}
}

func TestDisablingAPortRaisesATrapAndTheBuiltInSMReroutes(t *testing.T) {
	t.Parallel()
	r := newRig(t, fatTree(t, 4)).byBuiltInSM(sm.Config{SweepInterval: -1}) // Only a trap can make it sweep.
	sweeps := 0
	r.bed.Fabric().Observe(fabric.On(fabric.SubnetUp), func(*fabric.Event) { sweeps++ })
	r.disableAndEnableAnUplink(func() bool { return sweeps > 0 })
	assert.True(t, r.edgeUsesPort3(), "the routes are spread again")
}
