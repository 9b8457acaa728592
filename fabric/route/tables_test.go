package route_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// site has two switches with two cables between them, and a host on each. The LIDs and the LMC of its hosts are given.
func site(lidA, lidB, lmc int) *topo.Topology {
	return must(topo.Read("site.topo", strings.NewReader(fmt.Sprintf(`
switchguid=0x100(100)
Switch	4 "S-0000000000000100"		# "left" enhanced port 0 lid 1 lmc 0
[1]	"H-00000000000000a0"[1](a1)
[2]	"S-0000000000000200"[2]
[3]	"S-0000000000000200"[3]

switchguid=0x200(200)
Switch	4 "S-0000000000000200"		# "right" enhanced port 0 lid 2 lmc 0
[1]	"H-00000000000000b0"[1](b1)
[2]	"S-0000000000000100"[2]
[3]	"S-0000000000000100"[3]

caguid=0xa0
Ca	1 "H-00000000000000a0"		# "a"
[1](a1) 	"S-0000000000000100"[1]		# lid %d lmc %[3]d "left" lid 1 4xEDR

caguid=0xb0
Ca	1 "H-00000000000000b0"		# "b"
[1](b1) 	"S-0000000000000200"[1]		# lid %[2]d lmc %[3]d "right" lid 2 4xEDR
`, lidA, lidB, lmc))))
}

func TestPortsKeepTheLIDsOfTheFile(t *testing.T) {
	for _, tc := range []struct {
		name    string
		fabric  *topo.Topology
		options route.Options
		a, b    wire.LID
		lmc     uint8
		warning string
	}{
		{"as stated", site(20, 40, 0), route.Options{}, 20, 40, 0, ""},
		{"with their LMC", site(20, 40, 2), route.Options{}, 20, 40, 2, ""},
		{"the same LMC", site(20, 40, 2), route.Options{LMC: 2}, 20, 40, 2, ""},
		{"another LMC", site(20, 40, 2), route.Options{LMC: 1}, 2, 4, 1, ""},
		{"fresh", site(20, 40, 2), route.Options{FreshLIDs: true}, 1, 2, 0, ""},
		{"0 is none", site(0, 3, 0), route.Options{}, 4, 3, 0, ""},
		{"a clash", site(20, 20, 0), route.Options{}, 20, 3, 0, `(b) gets LID 3, since its LID 20 clashes with that of port 1 of "H-00000000000000a0" (a)`},
		{"misaligned", site(20, 42, 2), route.Options{}, 20, 4, 2, "its LID 42 is no multiple of 4"},
		{"multicast", site(20, 0xc000, 0), route.Options{}, 20, 3, 0, "its LID 49152 is no unicast LID"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			plan, a, b := must(route.New(tc.fabric, tc.options)), must(tc.fabric.SelectPort("a")), must(tc.fabric.SelectPort("b"))
			assert.Equal(t, []wire.LID{tc.a, tc.b}, []wire.LID{plan.LID(a), plan.LID(b)})
			assert.Equal(t, tc.lmc, plan.LMC(b))
			assertWarning(t, plan.Warnings(), tc.warning)
		})
	}
}

func assertWarning(t *testing.T, warnings []error, want string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, warnings)
	} else {
		assert.Contains(t, fmt.Sprint(warnings), want)
	}
}

// siteDump is what dump_fts prints for site(20, 40, 0). Its routes take port 3, where every engine would take port 2.
const siteDump = `Unicast lids [0x0-0x28] of switch DR path slid 0; dlid 0; 0,1 guid 0x0000000000000100 (left):
  Lid  Out   Destination
       Port     Info 
0x0001 000 : (Switch portguid 0x0000000000000100: 'left')
0x0002 003 : (Switch portguid 0x0000000000000200: 'right')
0x0014 001 : (Channel Adapter portguid 0x00000000000000a1: 'a')
0x0028 003 : (Channel Adapter portguid 0x00000000000000b1: 'b')
4 valid lids dumped 
Unicast lids [0x0-0x28] of switch Lid 2 guid 0x0000000000000200 (right):
  Lid  Out   Destination
       Port     Info 
0x0001 003 : (Switch portguid 0x0000000000000100: 'left')
0x0002 000 : (Switch portguid 0x0000000000000200: 'right')
0x0014 003 : (Channel Adapter portguid 0x00000000000000a1: 'a')
0x0028 001 : (Channel Adapter portguid 0x00000000000000b1: 'b')
4 valid lids dumped 
`

func edited(pattern, replacement string) string {
	return regexp.MustCompile("(?m)"+pattern).ReplaceAllString(siteDump, replacement)
}

func planFrom(dump string, fabric *topo.Topology, options route.Options) (plan *route.Plan, err error) {
	options.Engine = route.File
	if options.Tables, err = route.ReadTables("site.lfts", strings.NewReader(dump), fabric, options.LMC); err != nil {
		return nil, err
	}
	return route.New(fabric, options)
}

func TestTablesFollowTheirPorts(t *testing.T) {
	byOpenSM := strings.NewReplacer("0x0-0x28", "0-40", ": (", "# ", "')", "'", "4 valid lids", "40 lids").Replace(siteDump)
	multicast := "Multicast mlids [0xc000-0xc3ff] of switch Lid 1 guid 0x0000000000000100 (left):\n     Ports: 0 1 2\n MLid\n0xc000        x\n1 valid mlids dumped\n"
	for name, tc := range map[string]struct {
		dump    string
		fabric  *topo.Topology
		options route.Options
	}{
		"dump_fts":                   {siteDump, site(20, 40, 0), route.Options{}},
		"opensm-lfts.dump":           {byOpenSM, site(20, 40, 0), route.Options{}},
		"the LIDs have changed":      {siteDump, site(40, 20, 0), route.Options{}},
		"no GUIDs":                   {edited(` : \(.*`, " "), site(20, 40, 0), route.Options{}},
		"no GUIDs, and fresh LIDs":   {edited(` : \(.*`, " "), site(20, 40, 0), route.Options{FreshLIDs: true}},
		"ibroute failed at the end":  {edited(`^4 valid.*`, "ibroute: iberror: failed: dump tables"), site(20, 40, 0), route.Options{}},
		"copied from a web page":     {edited(" ", "\u00a0"), site(20, 40, 0), route.Options{}},
		"multicast tables first":     {multicast + siteDump, site(20, 40, 0), route.Options{}},
		"indented, saved on Windows": {"\ufeff" + edited(`^(.*)\n`, "\t$1\r\n"), site(20, 40, 0), route.Options{}},
	} {
		t.Run(name, func(t *testing.T) {
			plan := must(planFrom(tc.dump, tc.fabric, tc.options))
			for node, want := range map[string][]wire.PortNum{"left": {0, 3, 1, 3}, "right": {3, 0, 3, 1}} {
				table := plan.ForwardingTable(must(tc.fabric.SelectOne(node)).Index())
				for i, destination := range []string{"left", "right", "a", "b"} {
					assert.Equal(t, want[i], table[plan.LID(must(tc.fabric.SelectPort(destination)))], "%s to %s", node, destination)
				}
			}
			assert.Empty(t, plan.Warnings())
		})
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	for want, dump := range map[string]string{
		"site.lfts: the file holds no unicast forwarding table":                    "ibwarn: [7] cannot open the port\n",
		`it has no table for "S-0000000000000200" (right)`:                         edited(`(?s)^Unicast[^\n]*Lid 2.*`, ""),
		"site.lfts:9: the table of switch 0x0000000000000200 is cut short: it end": edited(`(?s)^0x0028 001.*`, ""),
		"site.lfts:7: the table of switch 0x0000000000000100 is cut short or was":  edited(`^0x0002 003.*\n`, ""),
		"site.lfts:1: the table of switch 0x0000000000000100 is cut short: it beg": edited(`0x0-`, "0x10-"),
		"site.lfts:9: the table is from another fabric: this one has no switch":    edited(`0200 \(right`, "0300 (right"),
		`site.lfts:7: the table is from another fabric: "S-0000000000000100" (lef`: edited(`0x0028 003`, "0x0028 005"),
		"they have no route to 2 of its 2 ports":                                   edited(`0([ab]1):`, "f$1:"),
		"site.lfts:17: switch 0x0000000000000100 has a table at line 1 already":    siteDump + siteDump,
		"site.lfts:14: LID 20 belongs to port 0x00000000000000b1 here":             edited(`(0x0014 003.*)a1`, "${1}b1"),
		"site.lfts:6: LID 2 is out of order":                                       edited(`0x0014 001`, "0x0002 001"),
		`site.lfts:6: "0x0014 256`:                                                 edited(`0x0014 001`, "0x0014 256"),
		"site.lfts:3: an entry stands outside any table":                           edited(`\AUnicast.*\n`, ""),
		"sends no LID of that switch to its port 0":                                strings.ReplaceAll(edited(` : \(.*`, ""), "0x0002", "0x0003"),
	} {
		_, err := planFrom(dump, site(20, 40, 0), route.Options{})
		require.ErrorContains(t, err, want)
	}
	_, err := planFrom(siteDump, site(20, 40, 1), route.Options{})
	assert.ErrorContains(t, err, "the tables route 1 LIDs of each port, and with LMC 1 a port has 2")
}

func TestTablesThatAreCutAnywhereAreRefusedOrWhole(t *testing.T) {
	fabric := site(20, 40, 0)
	want := must(planFrom(siteDump, fabric, route.Options{})).DumpTables()
	for length := range len(siteDump) {
		if plan, err := planFrom(siteDump[:length], fabric, route.Options{}); err == nil {
			require.Equal(t, want, plan.DumpTables(), "after %d bytes", length)
		}
	}
}

func TestOddTablesDrawWarningsAndFailTheCheck(t *testing.T) {
	for _, tc := range []struct {
		name, dump, warning string
		unreachable         int64
	}{
		{"a prompt", "$ dump_fts\n" + siteDump, `site.lfts:1: "$ dump_fts" is no part of a table`, 0},
		{"no cable", edited(`0x0028 003`, "0x0028 004"), "sends LID 40 by port 4, which has no cable", 2},
		{"a host was replaced", edited(`0b1:`, "0c1:"), `the tables have no route to port 1 of "H-00000000000000b0" (b)`, 1},
		{"a loop", edited(`0x0028 001`, "0x0028 002"), "", 3},
		{"the wrong host", edited(`0x0028 003`, "0x0028 001"), "", 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			fabric := site(20, 40, 0)
			tables := must(route.ReadTables("site.lfts", strings.NewReader(tc.dump), fabric, 0))
			assertWarning(t, tables.Warnings(), tc.warning)
			assert.Equal(t, tc.unreachable, must(route.New(fabric, route.Options{Engine: route.File, Tables: tables})).Check().Unreachable.Count)
		})
	}
}

// Whatever loads can be checked and written, and then loads again as the same tables.
func FuzzReadTables(f *testing.F) {
	fabric := site(20, 40, 1)
	f.Add(siteDump, false)
	f.Add(edited(` : \(.*`, ""), false)
	f.Add(must(route.New(fabric, route.Options{})).DumpTables(), true)
	fabrics := map[bool]*topo.Topology{false: site(20, 40, 0), true: fabric}
	f.Fuzz(func(t *testing.T, dump string, hasLMC bool) {
		plan, err := planFrom(dump, fabrics[hasLMC], route.Options{})
		if err != nil {
			require.ErrorContains(t, err, "site.lfts")
			return
		}
		if found := plan.Check(); found.Unreachable.Count == 0 {
			require.Equal(t, plan.DumpTables(), must(planFrom(plan.DumpTables(), fabrics[hasLMC], route.Options{})).DumpTables())
		}
	})
}
