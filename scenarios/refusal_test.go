package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
)

const (
	faults = pair + bulk + "faults:\n  - " // The entry is on line 6.
	expect = pair + bulk + "expect:\n  - "
	swept  = pair + "sweep: {n: [1, 2]}\nsteps: [{id: w, do: wait, for: 1s}]\nexpect:\n  - "
	step   = pair + "steps:\n  - " // Line 4.
)

var refusals = []struct {
	text string
	line int
	want string
}{
	{"", 1, "the file is empty"},
	{"# only a comment\n", 1, "the file is empty"},
	{"- a\n- b\n", 1, "not a scenario"},
	{"topology: {star: [a]}\n", 1, `"version" is missing`},
	{"version: 2\nnovelty: 1\n", 1, "reads version 1"},
	{"sweep: {n: {from: 1}}\nversion: 2\nsteps: ${all}\n", 2, "reads version 1"},
	{"version: 1\n", 1, `"topology" is missing`},
	{pair + "---\nversion: 1\n", 3, "a second YAML document"},
	{pair + "stpes: []\n", 3, `did you mean "steps"`},
	{pair + "seed: 1\nseed: 2\n", 4, "first given on line 3"},
	{pair + "seed: 010\n", 3, "leading zero"},
	{pair + "seed: -1\n", 3, "not a whole number"},
	{pair + "limit: 10\n", 3, "has no unit"},
	{pair + "limit: 0s\n", 3, "out of range"},
	{pair + "limit: 1e99s\n", 3, "too large"},
	{pair + "steps:\n\t- {id: a}\n", 4, "spaces, not tabs"},
	{pair + "steps:\n  - {id: w, do: wait, for: 1s", 4, "not valid YAML"},
	{"```yaml\n" + pair + "```\n", 1, "Markdown fence"},
	{"version:\u00a01\ntopology: {star: [a]}\n", 2, "line 1 has a no-break space"},
	{pair + "nodes: [{select: *-1}]\n", 3, "glob that starts with * in quotes"},
	{pair + "steps: {id: w}\n", 3, "expected a list"},
	{pair + "description: caf\xe9\n", 3, "not UTF-8"},

	{"version: 1\ntopology: {}\n", 2, "add one of file, star"},
	{"version: 1\ntopology: fabric.topo\n", 2, "expected a map"},
	{"version: 1\ntopology:\n  star: [a]\n  fat_tree: 4\n", 4, `cannot go with "star"`},
	{"version: 1\ntopology: {fat_tree: 3}\n", 2, "even"},
	{"version: 1\ntopology: {fat_tree: 254}\n", 2, "from 2 to 98"},
	{"version: 1\ntopology: {torus: {dims: [2000000000, 2000000000]}}\n", 2, "limit"},
	{"version: 1\ntopology: {star: [a, a]}\n", 2, `"a"`},
	{"version: 1\ntopology: {star: [a], link: 4xABC}\n", 2, "4xABC"},
	{"version: 1\ntopology: {file: absent.topo}\n", 2, "absent.topo"},
	{"version: 1\ntopology:\n  cables:\n    links:\n      - [a, 1, b, 1]\n      - [a, 1, c, 1]\n", 6, "port 1"},
	{"version: 1\ntopology:\n  cables:\n    links:\n      - [a, 1, b]\n", 5, "is no cable"},

	{pair + "nodes: [{select: c}]\n", 3, `"c"`},
	{pair + "nodes: [{recv_queu: 64}]\n", 3, `did you mean "recv_queue"`},
	{pair + "subnet: {bring_up: instnat}\n", 3, `did you mean "instant"`},

	{step + "{id: w, do: wiat}\n", 4, `did you mean "wait"`},
	{step + "{id: w}\n", 4, `"do" is missing`},
	{step + "{do: wait, for: 1s}\n", 4, `"id" is missing`},
	{step + "{id: w, do: wait, for:1s}\n", 4, "space after the colon"},
	{step + "{id: w, do: wait, for: 1s, size: 1B}\n", 4, `unknown key "size"`},
	{step + "{id: w, do: wait, for: -1s}\n", 4, "out of range"},
	{step + "{id: w, do: wait, for: 1s}\n  - {id: w, do: wait, for: 1s}\n", 5, `another step is called "w"`},
	{step + "{id: w, do: wait, for: 1s, after: x}\n", 4, `unknown step "x"`},
	{step + "{id: w, do: wait, for: 1s, after: x}\n  - {id: x, do: wait, for: 1s, after: w}\n", 4, "waits for its own end"},
	{step + "{id: b, do: rmpp, from: a, to: b, size: 64MB}\n", 4, "64MiB"},
	{step + "{id: b, do: rmpp, from: ca.*, to: b, size: 1B}\n", 4, `"a", "b"`},
	{step + "{id: b, do: rmpp, from: a, to: b, size: 1B, partition: blue}\n", 4, `no partition "blue"`},
	{step + "{id: b, do: rmpp, from: a, to: b, size: 1B, partition: 0x7fff, pkey_index: 0}\n", 4, "cannot go with"},
	{step + "{id: w, do: wait, for: $tmie}\nvars: {time: 1s}\n", 4, `did you mean "$time"`},
	{step + "{id: q, do: sa_query, from: a, record: node}\n", 4, "needs a subnet manager"},

	{pair + "vars: {n: 1}\nsweep: {n: [1]}\n", 4, "both vars and sweep"},
	{pair + "sweep: {seed: [1, 2, x]}\n", 3, "not a whole number"},
	{pair + "sweep: {seed: [1, 2]}\nexpect: [{count: {nod: a}, is: 0, where: {seed: 2}}]\n", 4, `unknown key "nod"`},
	{pair + "sweep: {n: []}\n", 3, "no value to sweep"},
	{pair + "sweep: {n: 1..}\n", 3, "lacks an end"},
	{pair + "sweep: {n: 9..1}\n", 3, "holds nothing"},
	{pair + "sweep: {n: 1KiB..4KiB}\n", 3, "or write a list"},
	{pair + "sweep: {n: 0..100000}\n", 3, "more than the limit of 100000"},
	{pair + "sweep: {n: 0..0xffffffffffffffff}\n", 3, "more than the limit of 100000"},
	{pair + "sweep: {n: 1}\n", 3, "expected a list"},
	{pair + "vars: {n: $n}\nseed: $n\n", 3, "holds itself"},
	{pair + "sweep:\n  time:\n    - 1s\n    - 1x\nlimit: $time\n", 6, `unknown unit "x"`},

	{faults + "{id: f, do: drpo}\n", 6, `did you mean "drop"`},
	{faults + "{id: f, do: drop}\n  - {id: f, do: drop}\n", 7, `another fault is called "f"`},
	{faults + "{id: f, do: drop, match: {rmpp.typ: ack}}\n", 6, `did you mean "rmpp.type"`},
	{faults + "{id: f, do: drop, match: {rmpp.type: akc}}\n", 6, `did you mean "ack"`},
	{faults + "{id: f, do: drop, match: {vl: 16}}\n", 6, "use 0 to 15"},
	{faults + "{id: f, do: drop, match: {psn: 9..1}}\n", 6, "holds nothing"},
	{faults + "{id: f, do: drop, match: {event: rx}}\n", 6, "as they leave"},
	{faults + "{id: f, do: drop, match: {reason: hoq}}\n", 6, "no such field"},
	{faults + "{id: f, do: drop, match: {time: -1ms..}}\n", 6, "cannot foresee"},
	{faults + "{id: f, do: drop, rate: 101%}\n", 6, "out of range"},
	{faults + "{id: f, do: drop, rate: 0.1}\n", 6, "has no unit"},
	{faults + "{id: f, do: drop, times: 0}\n", 6, "out of range"},
	{faults + "{id: f, do: drop, at: 2s, until: 1s}\n", 6, "not after"},
	{faults + "{id: f, do: delay}\n", 6, `"by" is missing`},
	{faults + "{id: f, do: rewrite, set: {}}\n", 6, "no field is given"},
	{faults + "{id: f, do: rewrite, set: {node: a}}\n", 6, `unknown key "node"`},
	{faults + "{id: f, do: link_down, node: switch.first}\n", 6, `"port" is missing`},
	{faults + "{id: f, do: link_down, node: a, port: 2}\n", 6, "no cable in port 2"},

	{expect + "{metrik: bytes, of: bulk, is: 1B}\n", 6, `did you mean "metric"`},
	{expect + "{metric: byts, of: bulk, is: 1B}\n", 6, `did you mean "bytes"`},
	{expect + "{metric: bytes, of: blk, is: 1B}\n", 6, `did you mean "bulk"`},
	{expect + "{metric: bytes, of: bulk}\n", 6, `"is" is missing`},
	{expect + "{metric: bytes, of: bulk, is: 1s}\n", 6, "unknown unit"},
	{expect + "{metric: status, of: bulk, is: timedout}\n", 6, `did you mean "timeout"`},
	{expect + "{metric: port_xmit_wiat, of: a, is: 0}\n", 6, `did you mean "port_xmit_wait"`},
	{expect + "{metric: port_xmit_wait, of: a, port: 2, is: 0}\n", 6, "has no port 2"},
	{expect + "{metric: bytes, count: {}, of: bulk, is: 0}\n", 6, "cannot go with"},
	{expect + "{count: {event: tx, reason: hoq}, is: 0}\n", 6, "only the event drop"},
	{expect + "{count: {node: a, port: 2..}, is: 0}\n", 6, "has no such port"},
	{expect + "{count: {method: get}, is: 0}\n", 6, "mad.method"},
	{expect + "{count: {fault: lost}, is: 0}\n", 6, `unknown fault "lost"`},
	{expect + "{count: {step: blk}, is: 0}\n", 6, `did you mean "bulk"`},
	{expect + "{sequence: []}\n", 6, "the list is empty"},
	{expect + "{sequence: [{event: tx}], is: 1}\n", 6, "has no value"},
	{swept + "{metric: duration, of: w, is: 1s, where: {n: 3}}\n", 6, "fits no declared point"},
	{swept + "{metric: duration, of: w, is: 1s, where: {m: 1}}\n", 6, `unknown variable "m"`},
	{swept + "{metric: duraton, of: w, is: 1s, where: {n: 2}}\n", 6, `did you mean "duration"`},
	{swept + "{metric: duration, of: w, is: 1%, versus: {n: 1..}}\n", 6, "fits 2 values"},
	{swept + "{metric: duration, of: w, is: 1s, versus: {n: 1}}\n", 6, "percentage"},
	{swept + "{metric: status, of: w, is: 1%, versus: {n: 1}}\n", 6, "only a number"},
	{swept + "{metric: duration, of: w, is: 1%, where: {n: 1}, versus: {n: 1}}\n", 6, "only with itself"},
}

func TestBadInputIsRefusedWithItsLine(t *testing.T) {
	for _, tc := range refusals {
		t.Run(tc.want, func(t *testing.T) {
			_, err := scenarios.Parse("test.yaml", []byte(tc.text), scenarios.Options{})
			var placed *input.Error
			require.ErrorAs(t, err, &placed, tc.text)
			assert.Equal(t, input.Position{File: "test.yaml", Line: tc.line}, placed.Position, err.Error())
			assert.ErrorContains(t, err, tc.want)
		})
	}
}

func TestLimitsAreRefused(t *testing.T) {
	bomb := pair + "vars:\n  v0: &v0 [x, x, x, x, x, x, x, x, x, x]\n"
	variableBomb := pair + "vars:\n  v0: [x, x, x, x, x, x, x, x, x, x]\n"
	wide := pair + "sweep:\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("  v%d: &v%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*v%d, ", i-1), 10))
		variableBomb += fmt.Sprintf("  v%d: [%s]\n", i, strings.Repeat(fmt.Sprintf("$v%d, ", i-1), 10))
		wide += fmt.Sprintf("  v%d: [%s]\n", i, strings.Repeat("1, ", 100))
	}
	var many strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&many, "  - {id: s%d, do: wait, for: 1s}\n", i)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"aliases":   {bomb, "more than 500000 values"},
		"variables": {variableBomb + "nodes: $v11\n", "more than 500000 values"},
		"points":    {wide, "more than the limit of 100000"},
		"ranges":    {pair + "sweep: {a: &r 1..99999, b: *r, c: *r, d: *r, e: *r, f: *r}", "more than 500000 values"},
		"depth":     {pair + "nodes: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested more than 32 deep"},
		"size":      {pair + strings.Repeat("# padding\n", 500_000), "larger than"},
		"steps":     {pair + "steps:\n" + many.String(), "more than 10000 steps"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := scenarios.Parse("test.yaml", []byte(tc.text), scenarios.Options{})
			require.ErrorContains(t, err, tc.want)
		})
	}
}

// FuzzParse holds the loader to this: whatever the text, it is loaded or refused with a place.
func FuzzParse(f *testing.F) {
	for _, tc := range refusals {
		f.Add(tc.text)
	}
	for _, text := range libraryTexts() {
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") || strings.Contains(text, "partitions") && !strings.Contains(text, "pkey") {
			t.Skip("it might read any file of this machine")
		}
		if _, err := scenarios.Parse("test.yaml", []byte(text), scenarios.Options{}); err != nil {
			var placed *input.Error
			require.ErrorAs(t, err, &placed)
			require.Equal(t, "test.yaml", placed.Position.File)
		}
	})
}
