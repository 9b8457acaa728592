package scenarios_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
	"github.com/ibfab/ibfab/scenarios/series"
)

var allPairs = flag.Bool("all-pairs", false, "try each condition alone with real programs too, and not only all conditions together")

// capability is what one capability adds to a scenario on two leaves and two spines. Each text is a list of entries in YAML.
// Hosts 0 to 2 are on one leaf, and hosts 3 to 5 on the other. Host 1 sends data to host 3, from the time $start.
type capability struct {
	name                                 string
	subnet, nodes, steps, faults, expect string
	// program is the real one that it runs, if any, and debian the package of that.
	program, debian string
	// reliable is set for traffic that goes by RC, and for a condition that needs such traffic.
	reliable bool
	// adapts is set for traffic that adaptive routing may divert, and bytes is what its flows deliver if they are counted.
	adapts bool
	bytes  int64
}

// fromHost1 matches the packets that host 1 sends, but for its MADs.
const fromHost1 = "event: tx, node: host-1, qp: 2.."

// What each kind of traffic expects holds under every condition.
var kindsOfTraffic = []capability{{
	name: "multicast",
	steps: `{id: join, at: 10ms, do: join, from: ca.1..4, group: broadcast},
		{id: work, at: $start, do: stream, from: host-1, group: broadcast, size: 1KiB, count: 10},`,
	expect: "{metric: refusals, of: join, is: 0}, {metric: messages, of: work, is: 30},",
}, {
	name: "stream by CM", reliable: true, adapts: true, bytes: 8 << 16,
	steps:  "{id: work, at: $start, do: stream, from: host-1, to: host-3, connect: cm, qps: 2, count: 8},",
	expect: "{metric: messages, of: work, is: 8}, {count: {event: tx, mad.attr: rtu}, is: 2},",
}, {
	name: "collective by CM", reliable: true, adapts: true, bytes: 12 << 16,
	steps:  "{id: work, at: $start, do: collective, op: alltoall, ranks: ca.1..4, size: 256KiB, connect: cm},",
	expect: "{count: {event: tx, mad.attr: rtu}, is: 12}, {metric: connect_time, of: work, is: 933us..3ms},",
}, {
	name: "replay by CM", reliable: true, adapts: true, bytes: 262244,
	steps:  "{id: work, at: $start, do: replay, file: testdata/pairs/exchange.goal, ranks: [host-1, host-3], connect: cm},",
	expect: "{metric: bytes, of: work, is: 262244B}, {count: {event: tx, mad.attr: rtu}, is: 2},",
}, {
	name: "perftest", program: "ib_write_bw", debian: "perftest", reliable: true, adapts: true,
	steps: `{id: server, do: exec, node: host-3, command: [ib_write_bw, -n, "20"]},
		{id: work, at: $start, do: exec, node: host-1, command: [ib_write_bw, -n, "20", host-3]},`,
	expect: "{output: '^ 65536 +20 ', of: work, is: 1}, {count: {event: rx, node: host-3, opcode: rc_write_last}, is: 20..40},",
}, {
	name: "librdmacm", program: "rping", debian: "rdmacm-utils", reliable: true, adapts: true,
	steps: `{id: server, do: exec, node: host-3, command: [rping, -s, -C, "3", -S, "60000", -V]},
		{id: work, at: $start, do: exec, node: host-1, command: [rping, -c, -a, host-3, -C, "3", -S, "60000", -V]},`,
	expect: "{count: {event: rx, node: host-1, opcode: rc_write_last}, is: 3..},",
}}

// Each condition expects a sign that it has acted on the traffic.
var conditions = []capability{{
	name: "partitions", subnet: "partitions: testdata/pairs/blue.conf,",
	expect: "{count: {" + fromHost1 + ", pkey: 0x8020}, is: 5..}, {count: {" + fromHost1 + ", pkey: 0xffff}, is: 0},",
}, {
	name: "QoS", subnet: "qos: {sl2vl: [2, 2]},",
	expect: "{count: {" + fromHost1 + ", vl: 2}, is: 5..}, {count: {" + fromHost1 + ", vl: 0}, is: 0},",
}, {
	name: "LMC", subnet: "lmc: 2,",
	expect: "{count: {" + fromHost1 + ", slid: 4..}, is: 5..},",
}, {
	name: "adaptive routing", subnet: "adaptive_routing: true,",
	// No sweep follows before the traffic. An SA that knew of the slow link would give connections its rate, and no queue would form.
	faults: "{id: slow, do: link_rate, at: 14900ms, node: spine-0, port: 2, link: 2xEDR},",
	expect: "{metric: port_xmit_diverted, of: leaf-0, is: $diverted},",
}, {
	name: "congestion control", reliable: true, subnet: "congestion_control: true,",
	faults: "{id: mark, do: rewrite, match: {node: host-1, qp: 2..}, set: {fecn: true}, skip: 3, times: 5},",
	expect: "{metric: becn_received, of: host-1, is: 1..},",
}, {
	name: "loss", reliable: true,
	faults: "{id: loss, do: drop, match: {node: host-1, opcode: [rc_write_middle, rc_read_response_middle]}, skip: 2, times: 1},",
	expect: "{count: {event: drop, fault: loss}, is: 1},",
}, {
	name: "profile", nodes: "{profile: testdata/random/card.profile},",
}, {
	name:   "crash of a bystander",
	faults: "{id: crash, do: node_down, node: host-5, at: $start},",
}}

// Under a subnet manager, the traffic starts after that has been lost and replaced.
var bringUps = []capability{{
	name: "instant",
}, {
	name: "SM restart", subnet: "bring_up: sm,",
	faults: "{id: restart, do: node_down, node: host-0, at: 1s, until: 2s},",
	expect: "{count: {event: subnet_up, time: 2s..}, is: 1..},",
}, {
	name: "OpenSM", program: "opensm", debian: "opensm", subnet: "bring_up: opensm,",
	faults: "{id: flap, do: node_down, node: spine-1, at: 1s, until: 2s},",
}}

// Every kind of traffic does its work under every bring-up and condition, alone or together, while links and flows are sampled.
func TestCapabilitiesWorkTogether(t *testing.T) {
	for _, traffic := range kindsOfTraffic {
		suitable := slices.DeleteFunc(slices.Clone(conditions), func(c capability) bool { return c.reliable && !traffic.reliable })
		for _, bringUp := range bringUps {
			try := func(name string, conditions ...capability) {
				t.Run(traffic.name+"/"+bringUp.name+"/"+name, func(t *testing.T) {
					t.Parallel()
					tryTogether(t, traffic, slices.Concat([]capability{traffic, bringUp}, conditions))
				})
			}
			try("all conditions", suitable...)
			for _, condition := range suitable {
				if *allPairs || traffic.program == "" && bringUp.program == "" {
					try(condition.name, condition)
				}
			}
		}
	}
}

func tryTogether(t *testing.T, traffic capability, parts []capability) {
	t.Helper()
	var all capability
	for _, c := range parts {
		if c.program != "" {
			needRealPrograms(t)
			testenv.Program(t, c.program, c.debian)
		}
		all.subnet, all.nodes, all.steps = all.subnet+c.subnet, all.nodes+c.nodes, all.steps+c.steps
		all.faults, all.expect, all.program = all.faults+c.faults, all.expect+c.expect, all.program+c.program
	}
	diverted := "0"
	if traffic.adapts {
		diverted = "1.."
	}
	text := fmt.Sprintf("version: 1\ntopology: {leaf_spine: {leaves: 2, spines: 2, hosts: 3}}\nvars: {start: 15s, diverted: %s}\n"+
		"subnet: {%s}\nnodes: [%s]\nsteps: [%s]\nfaults: [%s]\nexpect: [%s]\n", diverted, all.subnet, all.nodes, all.steps, all.faults, all.expect)
	s := parse(t, strings.ReplaceAll(text, "\t", " "), scenarios.Options{})

	sampled := runAll(t, s, scenarios.RunOptions{AllowExec: true, Series: &series.Options{Flows: true, Paths: true}}).Runs[0]
	requirePassed(t, sampled)
	if traffic.bytes > 0 {
		var delivered int64
		for _, flow := range sampled.Series.Flows {
			delivered += flow.Bytes
		}
		assert.Equal(t, traffic.bytes, delivered)
	}
	if all.program == "" {
		assert.Equal(t, sampled.Digest, runAll(t, s, scenarios.RunOptions{Threads: 3}).Runs[0].Digest)
	}
}

// A connection learns its SL from the SA only after its flow has been opened.
func TestPathOfAFlowFollowsTheSLThatTheCMHasFound(t *testing.T) {
	for _, step := range []string{"stream, from: ca.0, to: ca.1, op: read, count: 8", "collective, op: alltoall, size: 1MiB"} {
		paths := func(connect string) (paths []string) {
			s := parse(t, "version: 1\ntopology: {leaf_spine: {leaves: 2, spines: 2}}\n"+
				"subnet: {partitions: testdata/pairs/blue.conf, qos: {sl2vl: [0, 1]}, adaptive_routing: {sls: 1}}\n"+
				"steps: [{id: work, connect: "+connect+", do: "+step+"}]\n", scenarios.Options{})
			for _, flow := range runAll(t, s, scenarios.RunOptions{Series: &series.Options{Flows: true, Paths: true}}).Runs[0].Series.Flows {
				paths = append(paths, flow.Path)
			}
			return paths
		}
		found := paths("cm")
		assert.Equal(t, paths("instant"), found)
		require.Regexp(t, `spine-0.*spine-1`, found[0])
	}
}
