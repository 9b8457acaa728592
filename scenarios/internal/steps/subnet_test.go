package steps_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

const managed = "subnet: {bring_up: sm, partitions: {blue: {pkey: 1, full: a}}}\nsteps:\n  - "

func TestMistakesInSubnetKeysAndSteps(t *testing.T) {
	for text, want := range map[string]string{
		"subnet: {routing: updown}":                                    `did you mean "updn"`,
		"subnet: {routing: updn, roots: a}":                            `test.yaml:4: roots: "a" is not a switch`,
		"subnet: {sm: ca.*}":                                           "fits 2 nodes",
		"subnet: {partitions: none.conf}":                              "none.conf",
		"subnet: {partitions: testdata/subnet/records.yaml}":           "records.yaml:2: ",
		"subnet: {partitions: {x: {full: a}}}":                         `"pkey" is missing`,
		"subnet: {partitions: {x: {pkey: 0x8000}}}":                    "the key of no partition",
		"subnet: {partitions: {x: {pkey: 1}, y: {pkey: 0x8001}}}":      `"x" has the key 0x0001 too`,
		"subnet: {partitions: {x: {pkey: 1, limited: [c]}}}":           `"c"`,
		"subnet: {qos: {low: [0, 64]}}":                                "write a list of [VL, WEIGHT]",
		"subnet: {qos: {high: [[15, 1]]}}":                             "14",
		"subnet: {qos: {sl2vl: [0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}}":  "give at most 16",
		"steps: [{id: s, do: sa_query, from: a, record: node}]":        "needs a subnet manager",
		"steps: [{id: s, do: set_partition, partition: 1, full: a}]":   "needs a subnet manager",
		managed + "{id: s, do: sa_query, from: a, record: nodes}":      `did you mean "node"`,
		managed + "{id: s, do: sa_query, from: a, record: multi_path}": "needs destinations",

		managed + "{id: s, do: set_partition, partition: bleu, full: a}":          `did you mean "blue"`,
		managed + "{id: s, do: set_partition, partition: blue}":                   "names no members",
		managed + "{id: s, do: set_partition, partition: blue, pkey: 2, full: a}": `"blue" has the key 0x0002 here, and 0x0001 before`,
		managed + "{id: s, do: set_partition, partitions: {}, full: a}":           `cannot go with "partitions"`,
	} {
		_, err := parseOnStar(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnEngineThatCannotRouteIsAnErrorAtLoad(t *testing.T) {
	_, err := scenarios.Parse("test.yaml", []byte("version: 1\ntopology: {ring: {switches: 4, hosts: 1}}\nsubnet:\n  bring_up: sm\n  routing: ftree\n"), scenarios.Options{})
	assert.ErrorContains(t, err, "test.yaml:5: ftree needs a fat tree")
}

func TestWarningsAboutSubnetKeys(t *testing.T) {
	for text, want := range map[string]string{
		"subnet: {roots: switch-0}": "minhop has no use for roots",
		"subnet: {sa_queue: 5}":     `sa_queue: it has no effect with bring_up "instant"`,
		"sweep: {seed: 1..2, lmc: [0, 1]}\nsubnet: {routing: ftree, lmc: $lmc, tables: none.lfts}": "ftree has no use for tables",
		"subnet: {qos: {sl2vl: [0, 1], low: [[0, 64]]}}":                                           "SL 1 uses VL 1, which has no weight",
	} {
		s, err := parseOnStar(text)
		require.NoError(t, err, text)
		require.Len(t, s.Warnings(), 1, text)
		assert.ErrorContains(t, s.Warnings()[0], want)
	}
}

// starTables is what dump_fts prints for the fabric of parseOnStar.
const starTables = `Unicast lids [0x0-0x3] of switch DR path slid 0; dlid 0; 0,1 guid 0x0200000300000000 (switch-0):
  Lid  Out   Destination
       Port     Info
0x0001 001 : (Channel Adapter portguid 0x0200000100000001: 'a')
0x0002 002 : (Channel Adapter portguid 0x0200000100000101: 'b')
0x0003 000 : (Switch portguid 0x0200000300000000: 'switch-0')
3 valid lids dumped
`

func TestAKeyThatOnePointUsesDrawsNoWarning(t *testing.T) {
	tables := filepath.Join(t.TempDir(), "star.lfts")
	require.NoError(t, os.WriteFile(tables, []byte(starTables), 0o600))
	for _, text := range []string{
		fmt.Sprintf("sweep: {v: [file, ftree]}\nsubnet: {routing: $v, tables: %q}", tables),
		"sweep: {v: [minhop, updn]}\nsubnet: {routing: $v, roots: switch-0}",
		"sweep: {v: [instant, sm, opensm, none]}\nsubnet: {bring_up: $v, sa_queue: 5, args: [-p, '1'], congestion_control: true}",
	} {
		s, err := parseOnStar(text)
		require.NoError(t, err, text)
		assert.Empty(t, s.Warnings(), text)
	}
}
