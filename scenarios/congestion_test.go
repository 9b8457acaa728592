package scenarios_test

import (
	"flag"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios"
)

var allFabrics = flag.Bool("all-fabrics", false, "try the derived settings of congestion control on large fabrics too, which takes minutes")

func metricOf(t *testing.T, result *scenarios.Result, step, name string) float64 {
	t.Helper()
	found, ok := result.Step(step)
	require.True(t, ok, step)
	value, ok := found.Metric(name)
	require.True(t, ok, "%s of %s", name, step)
	return value
}

// An incast is a fabric in which some senders share the link of ca.0. The victim sends to another host, and shares the
// first link after its leaf with the first sender.
type incast struct {
	topology, routing, link string
	// Hosts is how many the fabric has. Those from perLeaf on are the victim's neighbours, and it sends to victimTo.
	hosts, perLeaf, victimTo int
	senders                  int
	duration                 string
	large                    bool
}

// scenario has the senders spread evenly over the hosts. With none, the victim is alone.
func (f incast) scenario(control bool, senders int, duration string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "version: 1\ntopology: {%s, link: %s}\nsubnet: {routing: %s, congestion_control: %t}\nsteps:\n",
		f.topology, f.link, f.routing, control)
	stream := func(id string, from, to, depth int) {
		fmt.Fprintf(&text, "  - {id: %s, do: stream, from: ca.%d, to: ca.%d, depth: %d, for: %s}\n", id, from, to, depth, duration)
	}
	stream("victim", f.perLeaf+1, f.victimTo, 8)
	candidates := []int{f.perLeaf}
	for host := 1; host < f.hosts; host++ {
		if host/f.perLeaf != 1 && host != f.victimTo {
			candidates = append(candidates, host)
		}
	}
	for i := range senders {
		stream(fmt.Sprint("s", i), candidates[i*len(candidates)/senders], 0, 2)
	}
	return text.String()
}

func leafSpine(link string, leaves, perLeaf, senders int, duration string, large bool) incast {
	topology := fmt.Sprintf("leaf_spine: {leaves: %d, spines: %d, hosts: %d}", leaves, perLeaf, perLeaf)
	return incast{topology, "ftree", link, leaves * perLeaf, perLeaf, 2 * perLeaf, senders, duration, large}
}

// fatTree has three levels. The victim's destination is reached by the same way up as ca.0.
func fatTree(link string, radix, senders int, duration string, large bool) incast {
	return incast{fmt.Sprint("fat_tree: ", radix), "ftree", link, radix * radix * radix / 4, radix / 2, radix * radix / 4, senders, duration, large}
}

// TestDerivedCongestionSettings prints the figures of docs/congestion.md, with -v and -all-fabrics.
func TestDerivedCongestionSettings(t *testing.T) {
	const twoSwitches = `cables: {switches: [s, t], links: [[a, 1, s, 1], [b, 1, s, 2], [c, 1, s, 3], [d, 1, s, 4],
  [e, 1, t, 1], [f, 1, t, 2], [g, 1, t, 3], [h, 1, t, 4], [s, 5, t, 5, 4xQDR]]}`
	for _, f := range []incast{
		{twoSwitches, "minhop", "4xDDR", 8, 4, 3, 3, "100ms", false},
		fatTree("4xQDR", 4, 12, "50ms", false),
		leafSpine("4xFDR", 8, 4, 16, "50ms", false),
		leafSpine("4xEDR", 8, 8, 16, "25ms", false),
		leafSpine("4xNDR", 4, 4, 10, "6ms", false),
		fatTree("4xHDR", 8, 32, "100ms", true),
		leafSpine("4xEDR", 16, 16, 238, "400ms", true),
		leafSpine("4xDDR", 32, 32, 16, "200ms", true),
		leafSpine("4xFDR", 32, 32, 32, "100ms", true),
		leafSpine("4xEDR", 32, 32, 64, "100ms", true),
		fatTree("4xHDR", 16, 16, "100ms", true),
		fatTree("4xNDR", 16, 128, "100ms", true),
	} {
		t.Run(fmt.Sprintf("%s, %d hosts, %d senders", f.link, f.hosts, f.senders), func(t *testing.T) {
			if f.large && !*allFabrics {
				t.Skip("it needs -all-fabrics")
			}
			t.Parallel()
			victim := func(result *scenarios.Result) float64 { return metricOf(t, result, "victim", "throughput") }
			lone := victim(run(t, f.scenario(false, 0, "1ms")))
			assert.InEpsilon(t, lone, victim(run(t, f.scenario(true, 0, "1ms"))), 0.01, "a lone flow")
			without := victim(run(t, f.scenario(false, f.senders, "2ms"))) / lone
			assert.Less(t, without, 0.5, "it is no victim without congestion control")

			result := run(t, f.scenario(true, f.senders, f.duration))
			requirePassed(t, result)
			var sum, squares float64
			for i := range f.senders {
				rate := metricOf(t, result, fmt.Sprint("s", i), "throughput")
				sum, squares = sum+rate, squares+rate*rate
			}
			with, busy, jain := victim(result)/lone, sum/lone, sum*sum/squares/float64(f.senders)
			t.Logf("| %s | %d | %d | %s | %.0f%% | %.0f%% | %.0f%% | %.3f |", f.link, f.hosts, f.senders, f.duration, 100*without, 100*with, 100*busy, jain)
			assert.GreaterOrEqual(t, with, 0.8, "the victim")
			assert.GreaterOrEqual(t, busy, 0.8, "the hot link")
			assert.GreaterOrEqual(t, jain, 0.95, "Jain's index")
		})
	}
}

// A packet of 4,096 bytes in the middle of a write has 26 of headers and CRCs, and 4xEDR carries 100 Gb/s.
const edrPayloadRate = 100e9 * 4096 / (4096 + 26)

func TestRateAtEachFixedIndex(t *testing.T) {
	table := []struct{ shift, multiplier int }{{3, 1}, {2, 1}, {3, 5}, {0, 1}, {1, 5}, {0, 9}, {3, 1001}, {0, 16383}}
	var entries []string
	for _, entry := range table {
		entries = append(entries, fmt.Sprintf("%d:%d", entry.shift, entry.multiplier))
	}
	for index, entry := range table {
		slowdown := 1 + float64(entry.multiplier)/float64(int(1)<<entry.shift)
		for _, work := range []string{"op: write", "op: read", "transport: uc", "transport: ud, size: 4KiB, count: 1024"} {
			if !strings.Contains(work, "size") {
				work += ", size: 1MiB, count: 4"
			}
			result := run(t, fmt.Sprintf(pair+"subnet: {congestion_control: {cct: '%s', ccti_min: %d}}\nsteps: [{id: f, do: stream, from: a, to: b, timeout: 0s, %s}]",
				strings.Join(entries, ","), index, work))
			assert.InEpsilon(t, edrPayloadRate/slowdown, metricOf(t, result, "f", "throughput"), 0.015, "index %d, %s", index, work)
			assert.InEpsilon(t, 100e9/slowdown, metricOf(t, result, "f", "least_rate"), 1e-6, "index %d, %s", index, work)
		}
	}
}

func TestPacingByQPOrBySL(t *testing.T) {
	// At a quarter of the link's rate for each index: two QPs on SL 0, and one on SL 1, which is left out of the map.
	for control, share := range map[string]float64{"qp": 0.25, "sl": 0.125} {
		result := run(t, fmt.Sprintf(`
version: 1
topology: {star: [a, b, c]}
subnet: {congestion_control: {cct: ['0:0', '0:3'], ccti_min: 1, port_control: %s, control_map: 1}}
steps:
  - {id: one, do: stream, from: a, to: b, depth: 2, for: 1ms}
  - {id: two, do: stream, from: a, to: c, depth: 2, for: 1ms}
  - {id: free, after: [one, two], do: stream, from: a, to: b, sl: 1, depth: 2, for: 1ms}
`, control))
		for _, step := range []string{"one", "two"} {
			assert.InEpsilon(t, share*edrPayloadRate, metricOf(t, result, step, "throughput"), 0.02, "%s by %s", step, control)
		}
		assert.Greater(t, metricOf(t, result, "free", "throughput"), 0.97*edrPayloadRate, control)
	}
}

// funnel always has a queue at its switch, since the sender's link is the faster. BECNs do not slow the sender.
const funnel = `
version: 1
topology: {cables: {switches: [s], links: [[a, 1, s, 1, 4xHDR], [b, 1, s, 2, 4xQDR]]}}
subnet: {congestion_control: {ccti_increase: 0, threshold: 15, %s}}
steps: [{id: f, do: stream, from: a, to: b, size: 64KiB, count: 256}]
`

func TestShareMarkedAtEachMarkingRate(t *testing.T) {
	const packets, atTheEnds = 256 * 16, 3 // The first and the last packets have no queue behind them.
	for _, rate := range []int{0, 1, 2, 3, 9, 63} {
		share := 1 / float64(rate+1)
		deviation := math.Sqrt(packets * share * (1 - share))
		marks := metricOf(t, run(t, fmt.Sprintf(funnel, fmt.Sprint("marking_rate: ", rate))), "f", "marks")
		assert.InDelta(t, packets*share, marks, 4*deviation+atTheEnds, "marking rate %d", rate)
	}
}

func TestPacketSizeSparesSmallerPackets(t *testing.T) {
	// The packets have 4,122 or 4,138 bytes, which is 65 credits.
	assert.Positive(t, metricOf(t, run(t, fmt.Sprintf(funnel, "packet_size: 65")), "f", "marks"))
	assert.Zero(t, metricOf(t, run(t, fmt.Sprintf(funnel, "packet_size: 66")), "f", "marks"))
}

func TestCongestionControlOnAnyNumberOfThreads(t *testing.T) {
	s := parse(t, `
version: 1
topology: {fat_tree: 8}
sweep: {control: [qp, sl]}
subnet: {congestion_control: {port_control: $control, ccti_timer: 5, ccti_increase: 4, threshold: 12}, qos: {sl2vl: [0, 1]}}
steps:
  - {id: mix, do: stream, pattern: uniform, to: ca.0..15, size: 16KiB, count: 6, timeout: 500us}
  - {id: reads, do: stream, from: ca.40, to: ca.64..79, op: read, count: 32, timeout: 500us}
  - {id: datagrams, do: stream, to: ca.20, transport: ud, sl: 1, count: 12}
faults: [{id: noise, do: drop, rate: 0.2%}]
expect:
  - {metric: marks, of: mix, is: 100..}
  - {metric: least_rate, of: datagrams, is: ..90Gb/s}
`, scenarios.Options{})
	reference := runAll(t, s, scenarios.RunOptions{}).Runs
	requirePassed(t, reference...)
	for _, threads := range []int{1, 3} {
		for i, result := range runAll(t, s, scenarios.RunOptions{Threads: threads}).Runs {
			assert.Equal(t, reference[i].Digest, result.Digest, "%d threads", threads)
			assert.Equal(t, reference[i].Steps, result.Steps, "%d threads", threads)
		}
	}
}

func TestBadCongestionSettingsAreRefused(t *testing.T) {
	long := func(entry string, count int) string { return "'" + strings.Repeat(entry+",", count-1) + entry + "'" }
	for settings, want := range map[string]string{
		"on":                              "write true, false or a map",
		"[true]":                          "write true, false or a map",
		"{threshold: 16}":                 "use 0 to 15",
		"{marking_rate: 65536}":           "use 0 to 65535",
		"{cc_threshold: 3}":               `did you mean "threshold"`,
		"{port_control: 2}":               "port control",
		"{victim_mask: 30}":               "write ports such as [1, 2]",
		"{victim_mask: 0xfg}":             "write ports such as [1, 2]",
		"{victim_mask: [255]}":            "use 1 to 254",
		"{cct: []}":                       "give at least one item",
		"{cct: '0:0,4:1'}":                "a shift from 0 to 3",
		"{cct: ['0:16384']}":              "a multiplier from 0 to 16383",
		"{cct: [8]}":                      "as in 3:8",
		"{cct: " + long("0:1", 129) + "}": "give at most 128",
		"{cct: '0:0,0:1', ccti_min: 2}":   "use 0 to 1, or give a longer cct",
		"{trigger_threshold: 200}":        "or give a longer cct",
		"{cct: " + long("3:16383", 128) + "}, bring_up: opensm": "give fewer entries",
		"true, bring_up: opensm, args: [-F, own.conf]":          "move the settings into that file",
	} {
		_, err := scenarios.Parse("test.yaml", []byte(pair+"subnet: {congestion_control: "+settings+"}\n"+bulk), scenarios.Options{})
		var refusal *input.Error
		if assert.ErrorAs(t, err, &refusal, settings) {
			assert.Equal(t, 3, refusal.Position.Line, settings)
			assert.ErrorContains(t, err, want, settings)
		}
	}
}

func TestManagerNeedsTheCCKeyOfAPortThatHasOne(t *testing.T) {
	for key, rate := range map[int]float64{7: edrPayloadRate / 2, 8: edrPayloadRate / 4} {
		// The host is given the key 7 and a slower table. Then its link bounces, so that the manager sets it up again.
		result := run(t, fmt.Sprintf(pair+`
subnet: {bring_up: sm, smp_attempts: 2, sweep_interval: 5ms, congestion_control: {cct: '0:1', key: %d}}
steps:
  - {id: table, do: mad, from: a, to: b, class: congestion, method: set, attr: congestion_control_table, data: '0000 0000 0003'}
  - {id: key, after: table, do: mad, from: a, to: b, class: congestion, method: set, attr: congestion_key_info, data: '0000 0000 0000 0007'}
  - {id: flow, at: 40ms, do: stream, from: b, to: a, count: 32}
faults: [{id: bounce, do: link_down, node: b, port: 1, at: 1ms, until: 10ms}]
`, key))
		requirePassed(t, result)
		assert.InEpsilon(t, rate, metricOf(t, result, "flow", "throughput"), 0.02, "key %d", key)
	}
}
