package topo_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// savedListings returns what the real programs wrote about testdata/lab.topo, by the name of each file.
func savedListings() map[string]string {
	listings := make(map[string]string)
	for _, name := range []string{"lab.ports", "lab.linkinfo", "lab.lines", "lab.lst"} {
		listings[name] = string(must(os.ReadFile("testdata/" + name)))
	}
	return listings
}

// cabling lists what every form says about a fabric, in a way that depends on neither ids nor order.
func cabling(t *topo.Topology) (lines []string) {
	for n := range t.Nodes() {
		for port, far := range n.Peers() {
			cable, _ := t.CableAt(topo.Endpoint{Node: n.Index(), Port: port})
			lid, _ := n.LID(port)
			kind := "an end node"
			if n.Type() == wire.Switch {
				kind = fmt.Sprintf("a switch of %d ports", n.NumPorts())
			}
			lines = append(lines, fmt.Sprintf("%v[%d] LID %d on %q, %s, to %v[%d] at %v",
				n.PortGUID(port), port, lid, n.Description(), kind, t.PortGUID(far), far.Port, cable.Rate))
		}
	}
	slices.Sort(lines)
	return lines
}

func labCabling() []string { return cabling(must(topo.ReadFile("testdata/lab.topo"))) }

func TestAListingGivesTheFabricAndSaysWhatItLacks(t *testing.T) {
	for name, want := range map[string]struct {
		counts counts
		lacks  string
	}{
		"lab.ports":    {counts{2, 4, 1, 8}, "f: ibnetdiscover -p does not say which ports share a card"},
		"lab.linkinfo": {counts{2, 3, 1, 8}, "f: iblinkinfo does not say node and system GUIDs"},
		"lab.lines":    {counts{2, 5, 0, 8}, "f: iblinkinfo -l does not say what kind a node is"},
		"lab.lst":      {counts{2, 3, 1, 8}, "f: opensm-subnet.lst does not say which switches have an enhanced port 0"},
	} {
		fabric, err := read(savedListings()[name])
		require.NoError(t, err, name)
		assert.Equal(t, labCabling(), cabling(fabric), name)
		assert.Equal(t, want.counts, countsOf(fabric), name)
		require.Len(t, fabric.Warnings(), 1, name)
		assert.ErrorContains(t, fabric.Warnings()[0], want.lacks)
	}
}

func TestReadsAListingHoweverItWasSaved(t *testing.T) {
	for name, text := range savedListings() {
		for way, saved := range map[string]string{
			"from PowerShell":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))),
			"indented":         strings.ReplaceAll("\n"+text, "\n", "\n\t"),
			"from a web page":  strings.ReplaceAll(text, "  ", "\u00a0 "),
			"spaces squeezed":  regexp.MustCompile(` +`).ReplaceAllString(text, " "),
			"with a prompt":    "[root@head ~]# iblinkinfo\n" + text + "ca01:~ # ",
			"no final newline": strings.TrimSpace(text),
		} {
			fabric, err := read(saved)
			require.NoError(t, err, "%s, %s", name, way)
			assert.Equal(t, labCabling(), cabling(fabric), "%s, %s", name, way)
		}
	}
}

func TestAListingCutShortNeverPassesSilentlyForFewerCables(t *testing.T) {
	whole := len(labCabling())
	for name, text := range savedListings() {
		for end := range len(text) {
			if fabric, err := read(text[:end]); err == nil && fabric.NumCables() > 0 && len(cabling(fabric)) != whole {
				if name != "lab.lst" { // Its first rows may be the whole list of a smaller fabric.
					require.Contains(t, fmt.Sprint(fabric.Warnings()), "cut short", "%s after %q", name, text[max(0, end-30):end])
				}
			} else if err != nil && end > strings.Index(text, "\n") && topo.Recognize([]byte(text[:end])) {
				require.ErrorContains(t, err, "cut short", "%s after %q", name, text[max(0, end-30):end])
			}
		}
	}
}

func TestNamesTheLineCauseAndRemedyOfAnErrorInAListing(t *testing.T) {
	const (
		up      = "CA 1 1 0x00000000000000b1 4x EDR - SW 3 1 0x00000000000000a0 ( 'a' - 's' )\n"
		down    = "SW 3 1 0x00000000000000a0 4x EDR - CA 1 1 0x00000000000000b1 ( 's' - 'a' )\n"
		heading = "Switch: 0x00000000000000a%d s:\n"
		noLIDs  = "0 1[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> 0 1[ ] \"s\" ( )\n"
	)
	for _, tc := range []struct{ text, want string }{
		{up, `^f:1: .* is listed at one end only: the file is cut short, or lines were filtered out; give`},
		{up + down + up, `^f:3: port 1 of 0x0+b1 is used twice: line 1 lists it too; keep the output of one run`},
		{up + "SW 3 1 0x00000000000000a0 4x SDR 's'\n", `^f:1: this line cables .* but line 2 does not; correct`},
		{up + strings.Replace(down, "SW 3 1", "SW 3 255", 1), `^f:2: expected a port number from 1 to 254, found "255 .*; write it like CA 2 1`},
		{up + "SW 1 2 0x00000000000000b1 4x SDR 'a'\n", `^f:2: 0x0+b1 is a switch here and a ca on line 1; give`},
		{"CA: a\n" + noLIDs, `^f:1: the line ends before ":"; write`},
		{noLIDs, `^f:1: this port belongs to no node; put back`},
		{fmt.Sprintf(heading+noLIDs+heading+noLIDs, 0, 1), `^f:4: this cable cannot be told from the one on line 2.*; give .* iblinkinfo -l`},
		{fmt.Sprintf(heading, 0) + strings.Replace(noLIDs, `"s"`, `"a"`, 1), `^f:2: .* or iblinkinfo was told to show only some`},
	} {
		_, err := read(tc.text)
		require.Error(t, err, tc.text)
		assert.Regexp(t, tc.want, err.Error())
	}
}

func TestAPortWhosePeerIsSilentOrWhoseRateIsUnknownIsAWarning(t *testing.T) {
	fabric := must(read(`Switch: 0x00000000000000a0 s:
		3 1[ ] ==( 4X undefined (8) Active/ LinkUp)==> 3 2[ ] "s" ( )
		3 2[ ] ==( 4X 10.0 Gbps (FDR10) Active/ LinkUp)==> 3 1[ ] "s" ( Could be 14.0625 Gbps)
		3 3[ ] ==( 4X 2.5 Gbps Initialize/ LinkUp)==> "Port not available"`))
	cable, _ := fabric.CableAt(topo.Endpoint{Port: 1})
	assert.Equal(t, "4xFDR10", cable.Rate.String())
	require.Len(t, fabric.Warnings(), 4)
	require.ErrorContains(t, fabric.Warnings()[1], "f:2: the program that wrote the file did not know this cable's rate")
	require.ErrorContains(t, fabric.Warnings()[2], "f:4: the node behind this port did not answer")
}

func TestRecognizeKnowsTheStartOfEveryForm(t *testing.T) {
	for name, text := range savedListings() {
		assert.True(t, topo.Recognize([]byte(text[:len(text)*3/4])), name)
	}
	assert.True(t, topo.Recognize([]byte(chassisText())))
	for _, text := range []string{"", "time,node,port\n1,a,2\n", `{"version": 1}`, "Jan 05 10:00:00 123 [AB] 0x03 -> OpenSM 3.3.23\n"} {
		assert.False(t, topo.Recognize([]byte(text)), text)
	}
}
