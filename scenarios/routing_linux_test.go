package scenarios_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

var (
	randomFabrics = flag.Int("fabrics", 12, "how many random fabrics to route beside OpenSM")
	largeFabrics  = flag.Bool("large-fabrics", false, "route the real fabrics of more than 300 nodes beside OpenSM too")
)

// runWithBringUp runs a scenario that must pass, and returns its fabric as the run has left it.
func runWithBringUp(t *testing.T, text, bringUp string) (bed *testbed.Testbed) {
	t.Helper()
	options := withPrograms
	options.Attach = func(attached *testbed.Testbed) { bed = attached }
	requirePassed(t, runAll(t, parse(t, text, scenarios.Options{BringUp: bringUp}), options).Runs...)
	return bed
}

// exitsAt reads a switch's forwarding table from its SMA. It returns the exit for every LID of every end port,
// in the order of the topology, so that the result does not depend on which LIDs the ports have.
func exitsAt(bed *testbed.Testbed, node *topo.Node) (exits []wire.PortNum) {
	blocks := make(map[wire.LID]*[wire.SMPDataSize]byte)
	for n := range bed.Topology().Nodes() {
		for end := range n.EndPorts() {
			for offset := range wire.LID(1) << bed.Fabric().Port(end).LMC() {
				lid := bed.LID(end) + offset
				number := lid / attr.LIDsPerBlock
				if blocks[number] == nil {
					data, _ := bed.SMA(node.Index()).Get(0, wire.AttrLinearForwardingTable, uint32(number))
					blocks[number] = &data
				}
				exits = append(exits, wire.PortNum(blocks[number][lid%attr.LIDsPerBlock]))
			}
		}
	}
	return exits
}

// requireOpenSMsTables runs a scenario under the real OpenSM and under other bring-ups, and compares every entry of every switch.
func requireOpenSMsTables(t *testing.T, text string, bringUps ...string) {
	t.Helper()
	reference, entries := runWithBringUp(t, text, "opensm"), 0
	for _, bringUp := range bringUps {
		bed := runWithBringUp(t, text, bringUp)
		for _, node := range bed.Topology().OfType(wire.Switch) {
			want, got := exitsAt(reference, node), exitsAt(bed, node)
			if entries += len(want); !slices.Equal(want, got) {
				require.Equal(t, want, got, "the table of %v under %s, for\n%s", node, bringUp, text)
			}
		}
	}
	t.Logf("%d entries are equal", entries)
}

func TestRealFabricsGetOpenSMsTables(t *testing.T) {
	needRealPrograms(t)
	var paths []string
	for _, pattern := range []string{"topologies/*.topo", "topologies/*.net", "sites/*.topo", "sites/*.ports"} {
		found, err := filepath.Glob(filepath.Join(testenv.Shared(t, "real"), pattern))
		require.NoError(t, err)
		require.NotEmpty(t, found)
		paths = append(paths, found...)
	}
	for _, path := range paths {
		fabric, err := topo.ReadFile(path)
		require.NoError(t, err)
		if fabric.Len() > 300 && !*largeFabrics {
			continue
		}
		for _, engine := range []string{"minhop", "updn"} {
			t.Run(filepath.Base(path)+" "+engine, func(t *testing.T) {
				t.Parallel()
				requireOpenSMsTables(t, fmt.Sprintf("version: 1\ntopology: {file: %q}\nsubnet: {routing: %s}\n", path, engine), "instant", "sm")
			})
		}
	}
}

func TestRandomFabricsGetOpenSMsTables(t *testing.T) {
	needRealPrograms(t)
	for seed := range uint64(*randomFabrics) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			fabric := drawFabric(t, random, seed%3)
			var export strings.Builder
			require.NoError(t, fabric.Export(&export, topo.DefaultRate()))
			path := filepath.Join(t.TempDir(), "random.topo")
			require.NoError(t, os.WriteFile(path, []byte(export.String()), 0o600))

			subnet := fmt.Sprintf("lmc: %d", max(random.IntN(6)-2, 0))
			if switches := fabric.OfType(wire.Switch); seed/3%2 == 1 {
				if subnet += ", routing: updn"; random.IntN(2) == 0 {
					subnet += fmt.Sprintf(", roots: [%s, %s]", pick(random, switches).ID(), pick(random, switches).ID())
				}
			}
			text := fmt.Sprintf("version: 1\ntopology: {file: %q}\nsubnet: {%s}\n", path, subnet)
			requireOpenSMsTables(t, text, "instant", "sm")

			// Both managers have had time for a periodic sweep after each change, in case a trap is lost.
			if cable, ok := spareCable(random, fabric); ok {
				until := pick(random, []string{"", "", "", ", until: 12s"})
				text += fmt.Sprintf("limit: 1min\nsteps: [{id: wait, do: wait, for: 24s}]\nfaults: [{id: cut, do: link_down, node: %s, port: %d, at: 1s%s}]\n",
					fabric.Node(cable.A.Node).ID(), cable.A.Port, until)
				requireOpenSMsTables(t, text, "sm")
			}
		})
	}
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

// drawFabric returns a connected fabric of one of three shapes: a tree of three levels that lacks some cables, a ring with a few
// chords, or an irregular tree with cables across it. It has random GUIDs and port numbers, parallel and loopback cables,
// switches that share a chassis, and aggregation nodes.
func drawFabric(t *testing.T, random *rand.Rand, shape uint64) *topo.Topology {
	t.Helper()
	const switchPorts = 64
	var b topo.Builder
	freePorts := make(map[topo.NodeIndex][]int)
	add := func(spec topo.NodeSpec) topo.NodeIndex {
		spec.GUID = wire.GUID(random.Uint64()>>8<<4 | 1<<60)
		node, err := b.AddNode(spec)
		require.NoError(t, err)
		freePorts[node] = random.Perm(spec.NumPorts)
		return node
	}
	take := func(node topo.NodeIndex) topo.Endpoint {
		port := freePorts[node][0]
		freePorts[node] = freePorts[node][1:]
		return topo.Endpoint{Node: node, Port: wire.PortNum(port + 1)}
	}
	connect := func(from, to topo.NodeIndex, cables int) {
		for range cables {
			require.NoError(t, b.Connect(topo.Cable{A: take(from), B: take(to)}))
		}
	}
	few := func() int { return 1 + random.IntN(5)/3 }

	switches := make([]topo.NodeIndex, 6+random.IntN(10))
	for i := range switches {
		switches[i] = add(topo.NodeSpec{Type: wire.Switch, NumPorts: switchPorts, SystemGUID: wire.GUID(random.IntN(4))})
	}
	leaves := switches
	switch shape {
	case 0:
		var middle, top []topo.NodeIndex
		leaves, middle, top = switches[:len(switches)/2], switches[len(switches)/2:len(switches)*5/6], switches[len(switches)*5/6:]
		for _, levels := range [][2][]topo.NodeIndex{{leaves, middle}, {middle, top}} {
			joinMost(random, levels[0], levels[1], func(lower, upper topo.NodeIndex) { connect(lower, upper, few()) })
		}
	case 1:
		for i, node := range switches {
			connect(node, switches[(i+1)%len(switches)], few())
		}
	default:
		for i, node := range switches[1:] {
			connect(node, pick(random, switches[:i+1]), few())
		}
	}
	for range random.Uint64N(1 + 6*shape) {
		connect(pick(random, switches), pick(random, switches), 1)
	}
	for i, leaf := range leaves {
		for range max(random.IntN(6), 2-i) {
			connect(add(topo.NodeSpec{Type: wire.CA, NumPorts: 1}), leaf, 1)
		}
	}
	for _, node := range switches[:len(switches)*random.IntN(2)] {
		connect(add(topo.NodeSpec{Type: wire.CA, NumPorts: 1, Description: "Mellanox Technologies Aggregation Node"}), node, 1)
	}
	fabric, err := b.Build()
	require.NoError(t, err)
	return fabric
}

// joinMost joins most pairs of switches of two levels, and always those that keep the levels connected.
func joinMost(random *rand.Rand, below, above []topo.NodeIndex, join func(lower, upper topo.NodeIndex)) {
	for i, lower := range below {
		for j, upper := range above {
			if i == 0 || j == 0 || random.IntN(5) > 0 {
				join(lower, upper)
			}
		}
	}
}

// spareCable returns a cable between two switches that carries routes, and without which the fabric is still connected.
func spareCable(random *rand.Rand, fabric *topo.Topology) (topo.Cable, bool) {
	plan, err := route.New(fabric, route.Options{})
	if err != nil {
		return topo.Cable{}, false
	}
	loads := plan.Check().Loads
	for _, i := range random.Perm(len(loads)) {
		cable, _ := fabric.CableAt(loads[i].Port)
		reached := []topo.NodeIndex{cable.A.Node}
		for next := 0; next < len(reached); next++ {
			for _, far := range fabric.Node(reached[next]).Peers() {
				if far != cable.B && !slices.Contains(reached, far.Node) {
					reached = append(reached, far.Node)
				}
			}
		}
		if loads[i].Routes > 0 && slices.Contains(reached, cable.B.Node) {
			return cable, true
		}
	}
	return topo.Cable{}, false
}

func TestRoutingUnderEveryBringUp(t *testing.T) {
	needRealPrograms(t)
	requireFolderPasses(t, "testdata/routing")
}

func TestDumpFTsGivesBackASitesTables(t *testing.T) {
	needRealPrograms(t)
	ports, dump := testenv.Shared(t, "real", "sites", "avakas.ports"), testenv.Shared(t, "real", "sites", "avakas.lfts")
	entries := func(path string) map[string]string { // The exit and the port GUID, by switch and LID.
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		found, node := make(map[string]string), ""
		for _, match := range regexp.MustCompile(`(?m) guid (0x\w+) |^(0x\w{4}) (\d{3} ).* portguid (\w+)`).FindAllStringSubmatch(string(text), -1) {
			if node = cmp.Or(match[1], node); match[2] != "" {
				found[node+" "+match[2]] = match[3] + match[4]
			}
		}
		return found
	}
	want := entries(dump)
	require.Len(t, want, 7650)
	for _, bringUp := range []string{"instant", "sm", "opensm"} {
		t.Run(bringUp, func(t *testing.T) {
			t.Parallel()
			again := filepath.Join(t.TempDir(), "again.lfts")
			runWithBringUp(t, fmt.Sprintf("version: 1\ntopology: {file: %q}\nsubnet: {routing: file, tables: %q}\n"+
				"steps: [{id: dump, do: exec, command: [sh, -c, %q]}]\n", ports, dump, "dump_fts > "+again), bringUp)
			require.Equal(t, want, entries(again))
		})
	}
}

func TestOpenSMThatDoesNotDoAsAskedFailsTheRun(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "broken.conf")
	require.NoError(t, os.WriteFile(broken, []byte("no rule;\n"), 0o600))
	for _, tc := range []struct{ name, scenario, want string }{
		{"no fat tree", "topology: {ring: {switches: 5, hosts: 1}}\nsubnet: {routing: ftree", "minhop tables configured"},
		{"with a silent log", "topology: {ring: {switches: 5, hosts: 1}}\nsubnet: {args: [-Rftree, -D, '0']", "fell back from ftree"},
		{"told not to fall back", "topology: {ring: {switches: 5, hosts: 1}}\nsubnet: {args: [-R, 'ftree,no_fallback']", "No routing engine able"},
		{"no such engine", "topology: {fat_tree: 4}\nsubnet: {args: [--routing_engine=updown]", "routing engine 'updown'"},
		{"no tables", "topology: {fat_tree: 4}\nsubnet: {args: [-R, file, -U, absent.lfts]", "absent.lfts"},
		{"no roots", "topology: {fat_tree: 4}\nsubnet: {args: [-R, updn, -a, absent.conf]", "cannot parse root guids file 'absent.conf'"},
		{"bad partitions", "topology: {fat_tree: 4}\nsubnet: {args: [-P, " + broken + "]", "PARSE ERROR"},
		{"after a failure", "topology: {cables: {switches: [l, r], links: [[a, 1, l, 1], [b, 1, l, 2], [c, 1, r, 1], [l, 3, r, 3]]}}\n" +
			"limit: 1min\nsteps: [{id: wait, do: wait, for: 12s}]\nfaults: [{id: cut, do: node_down, node: r, at: 1s}]\n" +
			"subnet: {routing: updn, roots: r", "fell back from updn"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			failure := onlyFailure(t, runPrograms(t, "version: 1\n"+tc.scenario+", bring_up: opensm}\n"))
			assert.Equal(t, "OpenSM to do as it was asked", failure.Text)
			assert.Contains(t, failure.Seen, tc.want)
		})
	}
}
