package scenarios_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/scenarios"
)

// grammar gives the choices for each <word> of a random scenario.
var grammar = map[string][]string{
	"scenario": {`version: 1
seed: <small>
limit: <limit>
topology: {<topology>, link: <link>}
nodes: [{<setting>}, {select: <ca>, <setting>}]
subnet: {bring_up: <bringup>, <subnet>}
steps:
  - {id: a, <step>}
  - {id: b, <step>, <start>}
faults:
  - {id: f, <fault>}
  - {id: g, <fault>}
expect:
  - {count: {<match>}, is: ..<small>}
  - sequence: [{<match>}, {event: drop, step: [a, b]}]
`},
	"limit":    {"30us", "5ms", "3s", "3s", "25s"},
	"topology": {"star: [p, q, r]", "ring: {switches: 4}", "torus: {dims: [2, 2]}", "cables: {switches: [s], links: [[p, 1, s, 1], [p, 2, s, 4], [q, 1, s, 2, 1xSDR], [r, 1, s, 3]]}"},
	"link":     {"4xEDR", "1xSDR", "4xXDR"},
	"setting": {
		"firmware: mended", "firmware: openib-2005", "recv_queue: 64", "rmpp: false", "pkey_cache: false", "pkey_cache_lag: 1ms", "vl15_buffer: 1",
		"adapter: cx3", "driver: kernel-2012", "blueflame_split: 50%", "completion_time: 20us", "snoop: [recvs, posted_sends]", "pkeys: [0x7fff, 0x8010]",
	},
	"bringup": {"instant", "instant", "sm", "sm", "none"},
	"subnet":  {"routing: updn", "lmc: 1", "qos: {sl2vl: [0, 1, 15]}", "switch_enforcement: false", "partitions: {blue: {pkey: 0x10, full: [ca.first], limited: [ca.1, ca.2]}}"},
	"start":   {"at: <time>", "after: a", "after: a, at: <time>"},
	"step": {
		"do: wait, for: <time>",
		"do: rmpp, from: <ca>, to: <node>, size: <size>, <lane>",
		"do: rmpp, from: <node>, to: <ca>, size: <size>, reply: <size>, timeout: 1s, via: <via>, class: <class>",
		"do: mad, from: ca.*, to: <node>, class: <madclass>, count: <small>, outstanding: <small>, <lane>",
		"do: mad, from: <node>, route: [1, <port>], attr: port_info, method: <method>, timeout: 1ms",
		"do: pingpong, from: ca.0, to: ca.2, <work>, count: <small>, <lane>",
		"do: stream, <work>, pattern: <pattern>, count: 20, depth: <small>, <lane>",
		"do: stream, <work>, from: ca.1, for: 50us, every: 1us",
		"do: sa_query, from: <node>, record: <record>",
		"do: set_partition, partition: 0x10, full: [<ca>]",
	},
	"work":     {"op: send, size: <size>", "op: write, size: <size>", "op: read, size: <size>", "op: atomic", "transport: uc, size: <size>", "transport: ud, size: 100B"},
	"lane":     {"sl: 0", "sl: 0", "sl: 1", "sl: 2", "partition: 0x10", "pkey_index: 1"},
	"via":      {"kernel", "umad"},
	"class":    {"vendor", "sa"},
	"madclass": {"subn", "perf", "sa"},
	"method":   {"get", "set"},
	"pattern":  {"all", "permutation", "shift", "uniform"},
	"record":   {"node", "path", "link"},
	"fault": {
		"do: <harm>, match: {<match>}, times: <small>", "do: <harm>, match: {<match>}, rate: 10%, <span>",
		"do: rewrite, match: {<match>}, set: {<rewritten>}, skip: <small>, times: <small>, <span>",
		"do: <outage>, node: <node>, <span>", "do: <linkfault>, node: <node>, port: 1, <span>",
	},
	"harm":      {"drop", "corrupt", "duplicate", "delay, by: 3us", "delay, by: 100ms"},
	"outage":    {"stall", "node_down", "node_up"},
	"linkfault": {"link_down", "link_up", "link_rate, link: <link>", "bit_errors, rate: 1e-5"},
	"rewritten": {
		"dlid: <small>", "slid: <small>", "sl: 2", "pkey: 0x10", "qp: <port>", "psn: <small>", "opcode: <opcode>", "mad.class: <madclass>", "mad.method: <method>",
		"mad.attr: 0x15", "mad.status: 4", "mad.tid: 1", "rmpp.type: <small>", "rmpp.seg: <small>", "rmpp.win: <small>",
	},
	"opcode": {"0", "2", "4", "0x0a", "0x0c", "0x10", "0x11", "0x14", "0x24", "0x64", "0xff"},
	"span":   {"at: <time>", "until: 2ms", "at: 0s, until: 20us", "at: 5us, until: 300ms"},
	"match":  {"node: <node>", "step: a", "step: b", "time: 0s..", "rmpp.type: ack", "vl: 15", "psn: 2..", "node: switch.*"},
	"node":   {"<ca>", "<ca>", "switch.first"},
	"ca":     {"ca.0", "ca.1", "ca.2"},
	"port":   {"0", "1", "2"},
	"small":  {"1", "2", "3", "7"},
	"size":   {"1B", "216B", "5000B", "40KiB"},
	"time":   {"0s", "1ps", "3us", "20us", "1ms"},
}

var grammarWord = regexp.MustCompile(`<\w+>`)

func expand(t *rapid.T, text string) string {
	return grammarWord.ReplaceAllStringFunc(text, func(word string) string {
		return expand(t, rapid.SampledFrom(grammar[strings.Trim(word, "<>")]).Draw(t, word))
	})
}

// Whatever a scenario that loads may do to the fabric, no invariant breaks, and the number of threads does not show.
func TestRandomScenariosRunAlikeOnAnyEngine(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := expand(r, "<scenario>")
		s, err := scenarios.Parse("random.yaml", []byte(text), scenarios.Options{})
		if err != nil {
			r.Skip(err.Error())
		}
		var results [3]*scenarios.Result
		for threads := range results {
			results[threads], err = s.Points()[0].Run(t.Context(), scenarios.RunOptions{Threads: threads})
			require.NoError(r, err, text)
			results[threads].Host = scenarios.Host{}
			require.Equal(r, results[0], results[threads], "on %d threads:\n%s", threads, text)
		}
	})
}
