package topo_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

type counts struct{ switches, cas, routers, cables int }

func countsOf(t *topo.Topology) counts {
	return counts{len(t.OfType(wire.Switch)), len(t.OfType(wire.CA)), len(t.OfType(wire.Router)), t.NumCables()}
}

// peers lists the cables of a node, as "port:peer[port]".
func peers(t *topo.Topology, selector string) []string {
	var list []string
	for port, far := range must(t.SelectOne(selector)).Peers() {
		list = append(list, fmt.Sprintf("%d:%s[%d]", port, t.Node(far.Node).ID(), far.Port))
	}
	return list
}

func TestGeneratorsHaveTheSizesOfTheirFormulas(t *testing.T) {
	for name, tc := range map[string]struct {
		fabric *topo.Topology
		want   counts
	}{
		"star":                   {must(topo.Star("a", "b", "c")), counts{1, 3, 0, 3}},
		"fat tree":               {must(topo.FatTree(6)), counts{45, 54, 0, 3 * 54}},
		"ring":                   {must(topo.Ring(8, 2)), counts{8, 16, 0, 16 + 8}},
		"ring of one":            {must(topo.Ring(1, 2)), counts{1, 2, 0, 2}},
		"ring of two":            {must(topo.Ring(2, 1)), counts{2, 2, 0, 2 + 1}},
		"torus":                  {must(topo.Torus([]int{3, 4, 5}, 1)), counts{60, 60, 0, 60 + 3*60}},
		"dragonfly":              {must(topo.Dragonfly(9, 4, 2)), counts{36, 72, 0, 72 + 9*(4*3/2) + 9*8/2}},
		"dragonfly of one group": {must(topo.Dragonfly(1, 3, 1)), counts{3, 3, 0, 3 + 3}},
	} {
		assert.Equal(t, tc.want, countsOf(tc.fabric), name)
	}
}

func TestGeneratorsCableAsDocumented(t *testing.T) {
	assert.Equal(t, []string{"1:edge-2-0[4]", "2:edge-2-1[4]", "3:core-1-0[3]", "4:core-1-1[3]"}, peers(must(topo.FatTree(4)), "agg-2-1"))
	assert.Equal(t, []string{"1:host-0[1]", "2:switch-4[3]", "3:switch-8[2]", "4:switch-1[5]", "5:switch-3[4]"},
		peers(must(topo.Torus([]int{3, 4}, 1)), "switch-0"))
	assert.Equal(t, []string{"1:host-2[1]", "2:switch-3[2]", "3:switch-0[3]", "4:switch-7[3]"}, peers(must(topo.Dragonfly(4, 2, 1)), "switch-2"))
}

func TestCablesKeepsRatesAndDelays(t *testing.T) {
	qdr, edr := must(wire.ParseLinkRate("4xQDR")), must(wire.ParseLinkRate("4xEDR"))
	fabric := must(topo.Cables([]string{"s1", "s2"}, []topo.Link{
		{A: "a", PortA: 2, B: "s1", PortB: 1},
		{A: "s1", PortA: 3, B: "s2", PortB: 1, Rate: qdr, Delay: 5 * sim.Microsecond},
	}))
	a, s1, s2 := must(fabric.SelectPort("a")), must(fabric.SelectOne("s1")).Index(), must(fabric.SelectOne("s2")).Index()
	assert.Equal(t, wire.PortNum(2), a.Port)
	short, _ := fabric.CableAt(a)
	assert.Equal(t, edr, short.RateOr(edr))
	long, _ := fabric.CableAt(topo.Endpoint{Node: s2, Port: 1})
	assert.Equal(t, topo.Cable{A: topo.Endpoint{Node: s2, Port: 1}, B: topo.Endpoint{Node: s1, Port: 3}, Rate: qdr, Delay: 5 * sim.Microsecond}, long)
}

func TestCablesNamesTheFaultyLink(t *testing.T) {
	for want, link := range map[string]topo.Link{
		`port 1 of "s" is used twice: it is already cabled to port 1 of "a"`: {A: "b", PortA: 1, B: "s", PortB: 1},
		`"s" has no port 0`:                 {A: "b", PortA: 1, B: "s"},
		`"s" has no port 255`:               {A: "b", PortA: 1, B: "s", PortB: 255},
		`port 2 of "s" is cabled to itself`: {A: "s", PortA: 2, B: "s", PortB: 2},
		"empty name":                        {PortA: 1, B: "s", PortB: 2},
		"negative delay":                    {A: "b", PortA: 1, B: "s", PortB: 2, Delay: -1},
	} {
		_, err := topo.Cables([]string{"s"}, []topo.Link{{A: "a", PortA: 1, B: "s", PortB: 1}, link})
		require.ErrorContains(t, err, want)
		linkErr, ok := errors.AsType[*topo.LinkError](err)
		require.True(t, ok)
		assert.Equal(t, 1, linkErr.Index)
	}
}

func TestGeneratorsRefuseImpossibleSizes(t *testing.T) {
	for _, tc := range []struct {
		err  error
		want string
	}{
		{errOf(topo.Star()), "cannot have 0 hosts"},
		{errOf(topo.Star("a", "a")), `two nodes are called "a"`},
		{errOf(topo.FatTree(5)), "use an even number"},
		{errOf(topo.FatTree(100)), "radix 100"},
		{errOf(topo.Ring(0, 1)), "cannot have 0 switches"},
		{errOf(topo.Ring(4, 253)), "within 254 ports"},
		{errOf(topo.Ring(4, -1)), "cannot have -1 hosts"},
		{errOf(topo.Torus(nil, 1)), "no dimensions"},
		{errOf(topo.Torus([]int{math.MaxInt, math.MaxInt}, 1)), "beyond the limit"},
		{errOf(topo.Dragonfly(math.MaxInt, math.MaxInt, 1)), "beyond the limit"},
		{errOf(topo.Dragonfly(300, 1, 1)), "within 254 ports"},
		{errOf(topo.Cables(nil, nil)), "no nodes"},
	} {
		assert.ErrorContains(t, tc.err, tc.want)
	}
}
