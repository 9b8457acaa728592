package draw_test

import (
	"encoding/xml"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/cmd/internal/draw"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// picture is what an XML parser finds in an SVG.
type picture struct {
	elements map[string][]xml.StartElement
	texts    []string
}

func parseSVG(t *testing.T, svg string) picture {
	t.Helper()
	assert.NotContains(t, svg, "NaN")
	p, within := picture{elements: make(map[string][]xml.StartElement)}, ""
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return p
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			within = token.Name.Local
			p.elements[within] = append(p.elements[within], token)
		case xml.EndElement:
			within = ""
		case xml.CharData:
			if within == "text" {
				p.texts = append(p.texts, string(token))
			}
		}
	}
}

// rowsOfSwitches counts the switches at each height.
func (p picture) rowsOfSwitches() (counts []int) {
	rows := make(map[string]int)
	for _, rect := range p.elements["rect"][1:] { // The first is the background.
		rows[rect.Attr[1].Value]++
	}
	for _, count := range rows {
		counts = append(counts, count)
	}
	return counts
}

var awkwardNames = []string{`<script>alert(1)</script>`, `a" shape="star`, `\N \`, `&lt; ]]>`, "bell\a"}

var awkwardNamesShown = []string{`<script>alert(1)</script>`, `a" shape="star`, `\N \`, `&lt; ]]>`, `bell\a`}

func awkwardHosts() *topo.Topology {
	var b topo.Builder
	for i, name := range awkwardNames {
		must(b.AddNode(topo.NodeSpec{Type: wire.CA, GUID: wire.GUID(i + 1), NumPorts: 1, Description: name}))
	}
	return must(b.Build())
}

func TestNamesStayTextInSVG(t *testing.T) {
	p := parseSVG(t, draw.Topology(awkwardHosts(), draw.AnyWidth, nil))
	assert.Equal(t, awkwardNamesShown, p.texts)
	assert.Empty(t, p.elements["script"])
}

func TestNamesStayTextInGraphviz(t *testing.T) {
	dot := exec.Command(testenv.Program(t, "dot", "graphviz"), "-Tsvg")
	dot.Stdin = strings.NewReader(draw.DOT(awkwardHosts()))
	assert.ElementsMatch(t, awkwardNamesShown, parseSVG(t, string(must(dot.Output()))).texts)
}

func TestFatTreeIsDrawnInItsLevels(t *testing.T) {
	p := parseSVG(t, draw.Topology(must(topo.FatTree(4)), draw.AnyWidth, nil))
	assert.ElementsMatch(t, []int{8, 8, 4}, p.rowsOfSwitches())
	assert.Len(t, p.elements["circle"], 16)
	assert.Len(t, p.texts, 36)
}

func TestManyHostsAreDrawnBySwitch(t *testing.T) {
	p := parseSVG(t, draw.Topology(must(topo.FatTree(16)), draw.AnyWidth, nil))
	assert.Len(t, p.elements["circle"], 128)
	assert.Contains(t, p.texts, "8 hosts")
}

func TestSpinesWithAnAggregationNodeAreStillSpines(t *testing.T) {
	fabric := must(topo.ReadFile(testenv.Shared(t, "real", "topologies", "dgx-ndr-2025.topo")))
	assert.ElementsMatch(t, []int{31, 9}, parseSVG(t, draw.Topology(fabric, draw.AnyWidth, nil)).rowsOfSwitches())
}

func TestEveryShapeShowsAllItsSwitches(t *testing.T) {
	for _, fabric := range []*topo.Topology{
		must(topo.Ring(1, 0)), must(topo.Ring(6, 0)), must(topo.Torus([]int{4, 4}, 2)), must(topo.Dragonfly(9, 4, 2)),
		must(topo.Cables(nil, []topo.Link{{A: "a", PortA: 1, B: "b", PortB: 1}})),
	} {
		p := parseSVG(t, draw.Topology(fabric, 1000, nil))
		assert.Len(t, p.elements["rect"], 1+len(fabric.OfType(wire.Switch)))
	}
}
