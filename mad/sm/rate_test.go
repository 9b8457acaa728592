package sm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

func TestTheSAReportsALinksNewRateAfterTheNextSweep(t *testing.T) {
	const rate40, rate100 = 7, 16
	for name, port := range map[string]wire.PortNum{"the manager's": 1, "a host's": 2, "between switches": 3} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, must(topo.Cables([]string{"s1", "s2"}, []topo.Link{
				{A: "mgr", PortA: 1, B: "s1", PortB: 1}, {A: "a", PortA: 1, B: "s1", PortB: 2},
				{A: "s1", PortA: 3, B: "s2", PortB: 1}, {A: "b", PortA: 1, B: "s2", PortB: 2},
			})), testbed.Options{})
			slow := wire.LinkRate{Width: 4, Speed: wire.QDR}
			fast := r.Fabric().SetLinkRate(r.at("s1", port), slow) // The manager first reads both ends while the link is slow.
			c := r.bringUp("mgr", sm.Config{}).client("b")
			near := map[wire.PortNum]string{1: "mgr", 2: "a", 3: "a"}[port]
			assertRate := func(want attr.PathRate) {
				for _, pair := range [][2]string{{near, "b"}, {"b", near}} {
					asked := attr.PathRecord{SGID: c.gid(pair[0]), DGID: c.gid(pair[1])}
					assert.Equal(t, want, table(c, wire.AttrPathRecord, attr.PathSGID|attr.PathDGID, asked)[0].Rate, pair)
				}
			}
			c.Fabric().SetLinkRate(c.at("s1", port), fast)
			assertRate(rate40)
			c.RunFor(11 * sim.Second)
			assertRate(rate100)
			c.Fabric().SetLinkRate(c.at("s1", port), slow)
			c.RunFor(11 * sim.Second)
			assertRate(rate40)
		})
	}
}
