//go:build linux

package bridge

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// requireConfigured checks what a clean log does not show: that every link is active, and leads everywhere.
func (r *rig) requireConfigured() {
	r.tb.Helper()
	assert.Empty(r.tb, linesWith(r.openSMLog.String(), "ERR"))
	topology := r.bed.Topology()
	for cable := range topology.Cables() {
		for _, end := range []topo.Endpoint{cable.A, cable.B} {
			require.Equal(r.tb, wire.PortActive, r.bed.Fabric().Port(end).State(), "%v port %d", topology.Node(end.Node), end.Port)
		}
	}
	cas := topology.OfType(wire.CA)
	for i, ca := range cas {
		for _, other := range []*topo.Node{cas[0], cas[(i+1)%len(cas)]} {
			r.do(fmt.Sprintf("Route %d %d", r.bed.LID(r.bed.EndPort(ca.Index())), r.bed.LID(r.bed.EndPort(other.Index()))))
		}
	}
}

func TestOpenSMBringsUpAFatTreeWithEachEngine(t *testing.T) {
	for _, engine := range []string{"minhop", "updn", "ftree"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, fatTree(t, 6)).byOpenSM(OpenSM{Args: []string{"-R", engine}})
			assert.Contains(t, r.openSMLog.String(), engine+" tables configured on all switches")
			r.requireConfigured()
		})
	}
}

func TestOpenSMSetsQoSTables(t *testing.T) {
	t.Parallel()
	r := newRig(t, fatTree(t, 4)).byOpenSM(OpenSM{Args: []string{"-Q"}})
	r.requireConfigured()
	// OpenSM's documented default is 0,1,...,14,7.
	assert.Contains(t, r.tool("smpquery sl2vl", r.lidOf("core-0-0"), "2"), "ports: in  1, out  2: | 0| 1| 2| 3| 4| 5| 6| 7| 8| 9|10|11|12|13|14| 7|")
	assert.Contains(t, r.tool("smpquery vlarb", r.lidOf("core-0-0"), "2"), "WEIGHT: |0x4 |0x0 |")
}

func TestOpenSMBringsUpRealFabricsAndIbnetdiscoverFindsThemAgain(t *testing.T) {
	dir := testenv.Shared(t, "real", "topologies")
	files, err := filepath.Glob(filepath.Join(dir, "*.[nt][eo]*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			topology, err := topo.ReadFile(file)
			require.NoError(t, err)
			r := newRig(t, topology).byOpenSM(OpenSM{Args: []string{"-R", "minhop"}})
			r.requireConfigured()
			assert.Equal(t, inventory(topology), inventory(readTopology(t, r.tool("ibnetdiscover"))))
		})
	}
}

// inventory lists a topology's nodes and cables by their GUIDs.
func inventory(topology *topo.Topology) (lines []string) {
	for node := range topology.Nodes() {
		lines = append(lines, fmt.Sprintf("%v %v of %v, %d ports, %q",
			node.GUID(), node.Type(), node.SystemGUID(), node.NumPorts(), node.Description()))
		for port, far := range node.Peers() {
			cable, _ := topology.CableAt(topo.Endpoint{Node: node.Index(), Port: port})
			lines = append(lines, fmt.Sprintf("%v[%d] %v to %v[%d] at %v", node.GUID(), port, node.PortGUID(port),
				topology.Node(far.Node).GUID(), far.Port, cable.RateOr(wire.LinkRate{Width: 4, Speed: wire.EDR})))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestIbnetdiscoverFindsEveryRate(t *testing.T) {
	t.Parallel()
	var links []topo.Link
	for speed := wire.SDR; speed <= wire.NDR; speed++ {
		for _, width := range []wire.Width{1, 2, 4, 8, 12} {
			rate := wire.LinkRate{Width: width, Speed: speed}
			links = append(links, topo.Link{A: "host " + rate.String(), PortA: 1, B: "hub", PortB: wire.PortNum(len(links) + 1), Rate: rate})
		}
	}
	topology, err := topo.Cables([]string{"hub"}, links)
	require.NoError(t, err)
	assert.Equal(t, inventory(topology), inventory(readTopology(t, newRig(t, topology).tool("ibnetdiscover"))))
}

func TestSAQueryGetsWholeTablesInSegments(t *testing.T) {
	t.Parallel()
	tshark := testenv.Program(t, "tshark", "tshark")
	r := newRig(t, fatTree(t, 4)).byOpenSM(OpenSM{})
	var file bytes.Buffer
	packets := capture.New(&file, r.bed.Fabric(), capture.Options{Match: fabric.On(fabric.Tx).Where(fabric.MADClassField, uint64(wire.ClassSA))})
	assert.Len(t, linesWith(r.tool("saquery NR"), "NodeRecord dump"), 36)
	assert.Len(t, linesWith(r.tool("saquery LR"), "LinkRecord dump"), 96)
	require.NoError(t, packets.Close())

	dissect := exec.Command(tshark, "-r", "-", "-Y", "infiniband.rmpp.rmpptype != 0", "-T", "fields",
		"-e", "infiniband.mad.attributeid", "-e", "infiniband.rmpp.rmpptype", "-e", "infiniband.rmpp.segmentnumber")
	dissect.Stdin = &file
	frames, err := dissect.Output()
	require.NoError(t, err)
	// A segment has room for 200 bytes. 36 records of 112 bytes take 21, and 96 of 8 take 4.
	// The first segment is acknowledged alone, which opens the window, and then the last.
	var want []string
	for _, table := range []struct{ attribute, segments int }{{0x11, 21}, {0x20, 4}} {
		for segment := 1; segment <= table.segments; segment++ {
			want = append(want, fmt.Sprintf("0x%04x\t0x01\t0x%08x", table.attribute, segment))
			if segment == 1 || segment == table.segments {
				want = append(want, fmt.Sprintf("0x%04x\t0x02\t0x%08x", table.attribute, segment))
			}
		}
	}
	assert.Equal(t, want, strings.Split(strings.TrimSpace(string(frames)), "\n"))
}

// OpenSM ignores some of osmtest's requests, so it passes only if sends time out. It sleeps for seconds, hence the virtual clock.
func TestOsmtestPasses(t *testing.T) {
	t.Parallel()
	r := newRigWith(t, fatTree(t, 4), testbed.Options{}, Options{Clock: Virtual}).byOpenSM(OpenSM{})
	inventory := filepath.Join(t.TempDir(), "inventory")
	for _, flow := range [][2]string{{"c", "Create Inventory"}, {"v", "Validate Inventory"}, {"a", "All Validations"}} {
		assert.Contains(t, r.tool("osmtest -t 300 -l stdout -i", inventory, "-f", flow[0]), fmt.Sprintf("OSMTEST: TEST %q PASS", flow[1]))
	}
}

func TestDisablingAPortRaisesATrapAndOpenSMReroutes(t *testing.T) {
	t.Parallel()
	r := newRig(t, fatTree(t, 4)).byOpenSM(OpenSM{Args: []string{"--sweep", "0"}}) // Only a trap can make it sweep.
	r.disableAndEnableAnUplink(func() bool {
		_, since, _ := strings.Cut(r.openSMLog.String(), "num:128")
		_, since, _ = strings.Cut(since, "tables configured")
		return strings.Contains(since, "SUBNET UP")
	})
	// The trap of one end may be routed over the very link that is down.
	assert.Regexp(t, `num:128 .* from LID:(`+r.lidOf("edge-1-0")+`|`+r.lidOf("agg-1-0")+`) `, r.openSMLog.String())
}

func (r *rig) edgeUsesPort3() bool {
	return regexp.MustCompile(`(?m)^0x\w{4} 003 `).MatchString(r.tool("ibroute", r.lidOf("edge-1-0")))
}

// disableAndEnableAnUplink has ibportstate do so in a fat tree, and the other tools see what the subnet manager makes of it.
func (r *rig) disableAndEnableAnUplink(rerouted func() bool) {
	t, edge := r.tb, r.lidOf("edge-1-0")
	require.True(t, r.edgeUsesPort3())

	r.tool("ibportstate", edge, "3 disable")
	r.until(rerouted)
	assert.Subset(t, fieldsOf(r.tool("ibportstate", edge, "3 query")), map[string]string{"LinkState": "Down", "PhysLinkState": "Disabled"})
	assert.Equal(t, "1", fieldsOf(r.tool("perfquery", edge, "3"))["LinkDownedCounter"])
	assert.False(t, r.edgeUsesPort3())
	assert.Contains(t, r.tool("ibtracert", r.lidOf("host-1-0-0"), r.lidOf("ca.first")), `"agg-1-1"`)

	r.tool("ibportstate", edge, "3 enable")
	r.until(func() bool {
		return r.bed.Fabric().Port(topo.Endpoint{Node: r.port("edge-1-0").Node, Port: 3}).State() == wire.PortActive
	})
	assert.Subset(t, fieldsOf(r.tool("ibportstate", edge, "3 query")), map[string]string{"LinkState": "Active", "PhysLinkState": "LinkUp"})
	assert.Contains(t, r.tool("smpquery -c nd", edge, "0,3"), "agg-1-0")
}

func TestOpenSMTakesOverAnInstantFabricAndConfiguresNewLinks(t *testing.T) {
	t.Parallel()
	r := newRig(t, fatTree(t, 4)).instantly().byOpenSM(OpenSM{})
	port := r.bed.Fabric().Port(r.port("ca.last"))
	r.do("Unlink ca.last")
	r.do("ReLink ca.last")
	assert.Equal(t, wire.PortInit, port.State(), "only the SM may activate it now")
	r.until(func() bool { return port.State() == wire.PortActive })
	assert.Contains(t, r.tool("sminfo"), "SMINFO_MASTER")
}

func TestOpenSMThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "opensm", "opensm")
	r := newRig(t, fatTree(t, 4))
	err := r.StartOpenSM(r.ctx, OpenSM{Args: []string{"-g", "0x1234"}})
	require.ErrorContains(t, err, "before the subnet was up; its log ends:")
	require.ErrorContains(t, err, "0x1234")

	r.do("Unlink ca.first")
	require.ErrorContains(t, r.StartOpenSM(r.ctx, OpenSM{}), "SM port is down")
	assert.Empty(t, r.processes)
}

func TestBuiltInSMGivesTheKeysThatOpenSMGives(t *testing.T) {
	topology := fatTree(t, 4)
	guid := func(selector string) wire.GUID {
		end, err := topology.SelectPort(selector)
		require.NoError(t, err)
		return topology.PortGUID(end)
	}
	t.Run("own", func(t *testing.T) {
		t.Parallel()
		keys := compareKeys(t, topology, fmt.Appendf(nil, "Default=0x7fff : ALL, SELF=full;\n"+
			"blue=0x10 : %v=full, %v;\nred=0x20, defmember=full : ALL_CAS, %v=limited;\ngreen=0x30 : ALL_SWITCHES=full;\n",
			guid("ca.3"), guid("ca.4"), guid("ca.3")))
		assert.Equal(t, []wire.PKey{0x0020, 0x7fff, 0x8010}, keys["host-0-1-1[1]"])
		assert.Equal(t, []wire.PKey{0x7fff, 0x8030}, keys["core-0-0[0]"])
	})
	t.Run("real", func(t *testing.T) {
		files, err := filepath.Glob(filepath.Join(testenv.Shared(t, "real", "partitions"), "*.conf"))
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				compareKeys(t, topology, text)
			})
		}
	})
}

// compareKeys returns the keys that both managers give, by port. The order of a table is each manager's own.
func compareKeys(t *testing.T, topology *topo.Topology, conf []byte) map[string][]wire.PKey {
	t.Helper()
	keysOf := func(r *rig) map[string][]wire.PKey {
		keys := map[string][]wire.PKey{}
		for node := range topology.Nodes() {
			for number := range wire.PortNum(node.NumPorts() + 1) {
				if port := r.bed.Fabric().Node(node.Index()).Port(number); port != nil {
					valid := slices.DeleteFunc(slices.Clone(port.PKeys()), func(key wire.PKey) bool { return !key.Valid() })
					keys[fmt.Sprintf("%s[%d]", node.ID(), number)] = slices.Sorted(slices.Values(valid))
				}
			}
		}
		return keys
	}
	partitions, err := route.ReadPartitions("partitions.conf", bytes.NewReader(conf))
	require.NoError(t, err)
	builtIn := newRigWith(t, topology, testbed.Options{Route: route.Options{Partitions: partitions}}, Options{}).byBuiltInSM(sm.Config{})
	byOpenSM := newRig(t, topology).byOpenSM(OpenSM{Partitions: conf})
	if len(partitions.Warnings()) == 0 {
		byOpenSM.requireConfigured()
	}
	assert.Equal(t, keysOf(byOpenSM), keysOf(builtIn))
	return keysOf(byOpenSM)
}
