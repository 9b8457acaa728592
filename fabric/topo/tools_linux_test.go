package topo_test

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

var mostCables = flag.Int("cables", 2, "the most cables of a real fabric that the real tools are to list")

// listedByRealTools has OpenSM bring a simulated fabric up, and returns what each program then writes about it.
func listedByRealTools(t *testing.T, fabric *topo.Topology) map[string]string {
	t.Helper()
	testenv.Program(t, "gcc", "gcc")
	testenv.Program(t, "opensm", "opensm")
	testenv.Program(t, "iblinkinfo", "infiniband-diags")
	server := must(bridge.New(must(testbed.New(fabric, testbed.Options{})), bridge.Options{Clock: bridge.Virtual}))
	defer func() { assert.NoError(t, server.Close()) }()
	dir := t.TempDir()
	require.NoError(t, server.StartOpenSM(t.Context(), bridge.OpenSM{Args: []string{"-D", "0x43", "--dump_files_dir", dir}}))
	status, err := server.Run(t.Context(), bridge.Program{Dir: dir, Command: []string{"sh", "-ec",
		"ibnetdiscover -s >records; ibnetdiscover -s -p >ports; iblinkinfo >linkinfo; iblinkinfo -l -p >lines"}})
	require.NoError(t, err)
	require.Zero(t, status)
	texts := make(map[string]string)
	for _, name := range []string{"records", "ports", "linkinfo", "lines", "opensm-subnet.lst"} {
		texts[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
	}
	return texts
}

// assertFormsAgree holds each form to the plain output of ibnetdiscover, and that to the fabric that was simulated.
func assertFormsAgree(t *testing.T, fabric *topo.Topology) {
	t.Helper()
	texts := listedByRealTools(t, fabric)
	records := must(read(texts["records"]))
	assert.Empty(t, records.Warnings())
	assert.ElementsMatch(t, cablesByGUID(fabric), cablesByGUID(records))
	for name, text := range texts {
		listed, err := read(text)
		require.NoError(t, err, name)
		want := strings.Join(cabling(records), "\n")
		if strings.Contains(text, "SPD=??") { // OpenSM 3.3.23 has no name for NDR.
			want = strings.ReplaceAll(want, "4xNDR", wire.LinkRate{}.String())
		}
		assert.Equal(t, want, strings.Join(cabling(listed), "\n"), name)
	}
}

func TestWhatRealToolsListReadsBackAsTheFabric(t *testing.T) {
	t.Parallel()
	assertFormsAgree(t, must(topo.ReadFile("testdata/lab.topo")))
	assertFormsAgree(t, must(topo.FatTree(4))) // Its CAs and switches have no LIDs in advance.
}

func TestWhatRealToolsListOfRealFabricsReadsBack(t *testing.T) {
	t.Parallel()
	files := realTopologies(t)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if files[path].cables <= *mostCables {
			t.Run(filepath.Base(path), func(t *testing.T) { assertFormsAgree(t, must(topo.ReadFile(path))) })
		}
	}
}
