package topo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

var edr = wire.LinkRate{Width: 4, Speed: wire.EDR}

func export(t *topo.Topology, fallback wire.LinkRate) string {
	var text strings.Builder
	if err := t.Export(&text, fallback); err != nil {
		panic(err)
	}
	return text.String()
}

func ownTopologies() map[string]*topo.Topology {
	return map[string]*topo.Topology{
		"chassis":   must(read(chassisText())),
		"fat tree":  must(topo.FatTree(4)),
		"torus":     must(topo.Torus([]int{3, 2}, 2)),
		"dragonfly": must(topo.Dragonfly(3, 2, 1)),
		"star":      must(topo.Star("a", "rows=9 w=1", "é")),
	}
}

func TestExportReadsBackTheSame(t *testing.T) {
	for name, fabric := range ownTopologies() {
		again := must(read(export(fabric, wire.LinkRate{})))
		assert.Equal(t, describe(fabric), describe(again), name)
		assert.Empty(t, again.Warnings(), name)
	}
}

func TestExportNamesWhatItDrops(t *testing.T) {
	long := strings.Repeat("n", 130)
	losses := must(topo.Cables(nil, []topo.Link{{A: "a#1", PortA: 1, B: long, PortB: 1, Delay: 1000}})).ExportLosses()
	require.Len(t, losses, 3)
	for i, want := range []string{`delays of cables \(1\)`, `ids .* \(2\)`, `from descriptions \(1\)`} {
		assert.Regexp(t, want, losses[i].Error())
	}
	assert.Len(t, must(read("Ca 1 \"a\"\ndo Dump")).ExportLosses(), 1)
	assert.Empty(t, must(read(chassisText())).ExportLosses())
}

func TestExportOfRealFilesReadsBackTheSame(t *testing.T) {
	for path := range realTopologies(t) {
		fabric := must(topo.ReadFile(path))
		assert.Equal(t, describe(fabric), describe(must(read(export(fabric, wire.LinkRate{})))), path)
	}
}

// startIbsim returns once ibsim has loaded the text, with the limits that its header gives.
func startIbsim(tb testing.TB, text string) *testenv.IBSim {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "net")
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	limits := strings.Fields(regexp.MustCompile(`ibsim limits: (.*)`).FindStringSubmatch(text)[1])
	return testenv.StartIBSim(tb, path, limits...)
}

// cablesByGUID lists the cables in a form that depends on neither ids nor order.
func cablesByGUID(t *topo.Topology) (cables []string) {
	for n := range t.Nodes() {
		for port, far := range n.Peers() {
			cables = append(cables, fmt.Sprintf("%v %v[%d] to %v[%d]", n.Type(), n.GUID(), port, t.Node(far.Node).GUID(), far.Port))
		}
	}
	return cables
}

// discovered returns what the real ibnetdiscover finds in ibsim, once that has loaded the export.
func discovered(t *testing.T, fabric *topo.Topology) *topo.Topology {
	t.Helper()
	s := startIbsim(t, export(fabric, edr))
	defer s.Stop()
	return must(topo.Read("ibnetdiscover", strings.NewReader(s.Run(fabric.Node(0).ID(), "ibnetdiscover", "infiniband-diags"))))
}

func TestIbsimHoldsTheFabricThatWasExported(t *testing.T) {
	t.Parallel()
	for name, fabric := range ownTopologies() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.ElementsMatch(t, cablesByGUID(fabric), cablesByGUID(discovered(t, fabric)))
		})
	}
}

func TestIbsimLoadsTheExportOfRealFiles(t *testing.T) {
	t.Parallel()
	for path := range realTopologies(t) {
		startIbsim(t, export(must(topo.ReadFile(path)), edr)).Stop()
	}
}

func FuzzRead(f *testing.F) {
	f.Add(chassisText())
	for _, text := range savedListings() {
		f.Add(text)
	}
	f.Add("module=\"m\"\nwidth=3\nSwitch 8 \"s\" # hub\n[1] \"a\" w=2 s=7\n@[2] \"up\"\ncaguid+16\nHca 2 \"a\"\n[1] \"s\"[1]\n[2] \"m@up\"\ndo Dump")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it would read whatever file the text names")
		}
		fabric, err := read(text)
		if err != nil {
			require.Regexp(t, `(?s)^f(:\d+)?: .+; .+`, err.Error(), "an error has a place, a cause and a remedy")
			return
		}
		again, err := read(export(fabric, wire.LinkRate{}))
		require.NoError(t, err)
		require.Equal(t, cablesByGUID(fabric), cablesByGUID(again))
	})
}

// BenchmarkReadFatTree reads 13,284 nodes, and reports its time as a share of the processor time that ibsim needs.
func BenchmarkReadFatTree(b *testing.B) {
	text := export(must(topo.FatTree(36)), edr)
	path := filepath.Join(b.TempDir(), "net")
	require.NoError(b, os.WriteFile(path, []byte(text), 0o600))
	theirs := startIbsim(b, text).Stop()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		must(topo.ReadFile(path))
	}
	b.ReportMetric(theirs.Seconds(), "ibsim-s")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/theirs.Seconds(), "of-ibsim")
}
