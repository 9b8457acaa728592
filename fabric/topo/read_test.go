package topo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

func read(text string) (*topo.Topology, error) { return topo.Read("f", strings.NewReader(text)) }

func chassisText() string { return string(must(os.ReadFile("testdata/chassis.topo"))) }

// describe lists all that a topology holds, in order of nodes.
func describe(t *topo.Topology) []string {
	var lines []string
	for n := range t.Nodes() {
		lines = append(lines, fmt.Sprintf("%v %s %q %d ports, %x in %x, %x:%x, enhanced %t", n.Type(), n.ID(), n.Description(),
			n.NumPorts(), uint64(n.GUID()), uint64(n.SystemGUID()), uint32(n.VendorID()), n.DeviceID(), n.EnhancedPort0()))
		for port, far := range n.Peers() {
			cable, _ := t.CableAt(topo.Endpoint{Node: n.Index(), Port: port})
			lines = append(lines, fmt.Sprintf("[%d] %x to %s[%d] %v", port, uint64(n.PortGUID(port)), t.Node(far.Node).ID(), far.Port, cable.Rate))
		}
	}
	return lines
}

// realTopologies returns the counts that each of other people's files should give, by path.
func realTopologies(t *testing.T) map[string]counts {
	t.Helper()
	files := make(map[string]counts)
	for folder, table := range map[string]string{"topologies": "expected.tsv", "sites": "SOURCES.tsv"} {
		dir := testenv.Shared(t, "real", folder)
		header, rows, _ := strings.Cut(string(must(os.ReadFile(filepath.Join(dir, table)))), "\n")
		require.NotEmpty(t, rows)
		for row := range strings.Lines(rows) {
			cells := strings.Split(row, "\t")
			count := func(column string) (n int) {
				if i := slices.Index(strings.Split(header, "\t"), column); i >= 0 {
					n = must(strconv.Atoi(cells[i]))
				}
				return n
			}
			if filepath.Ext(cells[0]) != ".lfts" {
				files[filepath.Join(dir, cells[0])] = counts{count("switches"), count("cas"), count("routers"), count("links")}
			}
		}
	}
	return files
}

func TestReadsRealFiles(t *testing.T) {
	for path, want := range realTopologies(t) {
		fabric, err := topo.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, want, countsOf(fabric), path)
	}
}

func TestReadsChassisRoutersAndSplitPorts(t *testing.T) {
	fabric := must(read(chassisText()))
	assert.Empty(t, fabric.Warnings())
	assert.Equal(t, []string{
		`switch S-0200000000000a10 "MF0;director:CS8500/S01/U1" 41 ports, 200000000000a10 in 200000000000a00, 2c9:d2f0, enhanced true`,
		`[1] 200000000000a10 to S-0200000000000a20[81] 4xXDR`,
		`switch S-0200000000000a20 "MF0;director:CS8500/L01/U1" 81 ports, 200000000000a20 in 200000000000a00, 2c9:d2f0, enhanced false`,
		`[1] 200000000000a21 to H-0200000000000b00[1] 2xHDR`,
		`[2] 200000000000a21 to H-0200000000000b00[2] 2xHDR`,
		`[3] 200000000000a21 to R-0200000000000c00[1] 4xFDR10`,
		`[81] 200000000000a21 to S-0200000000000a10[1] 4xXDR`,
		`ca H-0200000000000b00 "node1 mlx5_0" 2 ports, 200000000000b00 in 200000000000b00, 2c9:101b, enhanced false`,
		`[1] 200000000000b01 to S-0200000000000a20[1] 2xHDR`,
		`[2] 200000000000b77 to S-0200000000000a20[2] 2xHDR`,
		`router R-0200000000000c00 "gateway \"east\" #2 rows=9" 2 ports, 200000000000c00 in 200000000000c00, 2c9:c738, enhanced false`,
		`[1] 200000000000c01 to S-0200000000000a20[3] 4xFDR10`,
	}, describe(fabric))
}

func TestReadsAFileHoweverItWasSaved(t *testing.T) {
	text := chassisText()
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		return must(unicode.UTF16(order, bom).NewEncoder().String(text))
	}
	for name, saved := range map[string]string{
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":              "\uFEFF" + text,
		"UTF-16":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"tabs lost":        strings.ReplaceAll(text, "\t", ""),
		"indented":         strings.ReplaceAll(text, "\n", "\n    "),
		"from a web page":  strings.ReplaceAll(text, "\t", "\u00a0"),
		"no blank lines":   strings.ReplaceAll(text, "\n\n", "\n"),
		"no final newline": strings.TrimSpace(text),
	} {
		fabric, err := read(saved)
		require.NoError(t, err, name)
		assert.Equal(t, describe(must(read(text))), describe(fabric), name)
		assert.Empty(t, fabric.Warnings(), name)
	}
}

func TestPassesOverAPastedPromptWithAWarning(t *testing.T) {
	for _, prompt := range []string{
		"[root@head ~]# ibnetdiscover", `[root@head ~]# ssh a "ibnetdiscover"`, "$ sudo ibnetdiscover -g", "root@head:~# ibnetdiscover",
		"=~=~=~= terminal log =~=~=~=", "ca01:~ # ibnetdiscover", "switch-1$", "do2:~$ ibnetdiscover", "ibwarn: [4711] mad_rpc: _do_madrpc failed", "```",
	} {
		fabric, err := read(prompt + "\n" + chassisText() + prompt)
		require.NoError(t, err, prompt)
		assert.Equal(t, counts{2, 1, 1, 4}, countsOf(fabric))
		assert.Empty(t, fabric.Commands())
		require.Len(t, fabric.Warnings(), 2, prompt)
		assert.ErrorContains(t, fabric.Warnings()[0], "f:1: ignored a line")
	}
}

func TestKeepsLIDsAndThePortOfDiscovery(t *testing.T) {
	const text = `# Initiated from node 00000000000000b0 port 00000000000000b2
		Switch 8 "S-00000000000000a0" # "lid 77" base port 0 lid 9 lmc 0
		[1] "H-00000000000000b0"[1](b1) # "host" lid 20 4xEDR
		[2] "H-00000000000000b0"[2](b2) # "host" lid 0 4xEDR
		Ca 2 "H-00000000000000b0" # "host"
		[1](b1) "S-00000000000000a0"[1] # lid 20 lmc 2 "lid 77" lid 9 4xEDR
		[2](b2) "S-00000000000000a0"[2] # "lid 77" lid 9 4xEDR`
	for _, fabric := range []*topo.Topology{must(read(text)), must(read(export(must(read(text)), edr)))} {
		address := func(node topo.NodeIndex, port wire.PortNum) string { return fmt.Sprint(fabric.Node(node).LID(port)) }
		assert.Equal(t, []string{"9 0", "9 0", "20 2", "0 0"}, []string{address(0, 0), address(0, 2), address(1, 1), address(1, 2)})
		assert.Equal(t, "2 true", fmt.Sprint(fabric.LMC()))
		end, _ := fabric.InitiatedFrom()
		assert.Equal(t, topo.Endpoint{Node: 1, Port: 2}, end)
	}
	_, named := must(read(strings.Replace(text, "port 00000000000000b2", "port 00000000000000f1", 1))).InitiatedFrom()
	assert.False(t, named, "the file lacks that port")
}

func TestNamesEachFileThatWasReadOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"top": "Ca 1 \"a\"\ninclude \"part\"\ninclude \"part\"", "part": `include "empty"`, "empty": ""} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	assert.Equal(t, []string{"top", "empty", "part"}, must(topo.ReadFile("top")).Files())
	assert.Equal(t, []string{"empty"}, must(read("Ca 1 \"a\"\ninclude \"empty\"")).Files())
}

func TestCountsWarningsBeyondTheFirstTwenty(t *testing.T) {
	warnings := must(read(strings.Repeat("noise\n", 50) + `Ca 1 "a"`)).Warnings()
	require.Len(t, warnings, 21)
	assert.ErrorContains(t, warnings[20], "f:21: 30 more warnings")
}

func TestNamesTheLineCauseAndRemedyOfAnError(t *testing.T) {
	const hub = "Switch 8 \"s\"\n[1] \"a\"[1]\n"
	for _, tc := range []struct{ text, want string }{
		{hub + `Ca 1 "a"`, `^f:2: .* listed at one end only; add the line \[1\] "s"\[1\] to the record at f:3`},
		{hub + `[1] "b"[1]`, `^f:3: port 1 of "s" is used twice: line 2 lists it too; remove`},
		{hub + "Ca 1 \"a\"\n[1] \"s\"[1]\nCa 1 \"b\"\n[1] \"s\"[1]", `^f:6: port 1 of "s" is used twice: .*f:2.*; correct`},
		{hub, `^f:2: .*"a", which has no record: the file is cut short.*; copy`},
		{hub + `Ca 1 "a`, `^f:3: the file is cut short in the middle of this line; copy`},
		{hub + "vendid=0x2c9\n", `^f:3: the file is cut short: .*; copy`},
		{hub + "Ca 1 \"A\"\n[1] \"s\"[1]", `^f:2: .*no record; did you mean "A"\?`},
		{hub + "Ca 1 \"a\"\n[2] \"s\"[1]", `^f:4: "a" has no port 2; use a port from 1 to 1`},
		{hub + `Swich 8 "t"`, `^f:3: "Swich" is not a kind of node; did you mean "Switch"\?`},
		{hub + `Ca 1 "s"`, `^f:3: "s" already has a record, at f:1; remove`},
		{hub + "[2] \"b\"[1] # 4xZDR\n", `^f:3: "4xZDR" is not a link rate; write`},
		{"caguid=0x10\nCa 1 \"a\"\ncaguid=0x10\nCa 1 \"b\"", `^f:4: node "b" has the GUID 0x0+10 of "a"; give`},
		{"Ca 1 \"a\"\n[1] \"b\" w=1\nCa 1 \"b\"\n[1] \"a\" w=2", `^f:2: .*no width or no speed in common.*f:4; give`},
		{`Switch 300 "s"`, `^f:1: node "s" has 300 ports; give it from 1 to 254`},
		{`[1] "a"[1]`, `^f:1: this port belongs to no node; put a header`},
		{"# nothing\n", `^f: the file has no Switch, Ca or Rt record; give`},
		{"\x1f\x8b\x08\x00\x00", `^f:1: .*not text; unpack`},
	} {
		_, err := read(tc.text)
		require.Error(t, err, tc.text)
		assert.Regexp(t, tc.want, err.Error())
	}
}

func TestAFileCutShortNeverPassesForAnotherFabric(t *testing.T) {
	text := chassisText()
	whole := describe(must(read(text)))
	// Before its first port line, the file is a valid one of a lone switch.
	for end := strings.Index(text, "[1]") + 1; end < len(text); end++ {
		fabric, err := read(text[:end])
		if err != nil {
			require.ErrorContains(t, err, "cut short", "after %q", text[end-30:end])
		} else if !assert.ObjectsAreEqual(whole, describe(fabric)) {
			require.NotEmpty(t, fabric.Warnings(), "after %q", text[end-30:end])
		}
	}
}

func TestRateOfACableFromItsTwoEnds(t *testing.T) {
	for _, tc := range []struct {
		head, near, far, want string
		warnings              int
	}{
		{"", "# lid 3 4xSDR", "# lid 3 1xSDR", "1xSDR", 1},
		{"", "# 4xNDR", "", "4xNDR", 0},
		{"", "w=3 s=7", "w=2 s=3", "4xDDR", 0},
		{"", "w=8", "w=8", "12xSDR", 1},
		{"width=2\nspeed=7\nextspeed=3\n", "", "", "4xEDR", 0},
		{"", `# "s" lid 1 4xEDR s=0 w=2 v=4 e=2`, "# 4xEDR", "4xEDR", 0},
		{"", `# "rows=9 2xHDR" lid 1`, "", wire.LinkRate{}.String(), 0},
	} {
		fabric := must(read(fmt.Sprintf("%sCa 1 \"a\"\n[1] \"b\" %s\nCa 1 \"b\"\n[1] \"a\" %s\n", tc.head, tc.near, tc.far)))
		cable, _ := fabric.CableAt(topo.Endpoint{Port: 1})
		assert.Equal(t, tc.want, cable.Rate.String(), "%+v", tc)
		assert.Len(t, fabric.Warnings(), tc.warnings, "%+v", tc)
	}
}
