package scenarios_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

func TestAFailureNamesItsCause(t *testing.T) {
	const twoWays = `version: 1
topology: {ring: {switches: 4}}
steps: [{id: flow, do: stream, from: ca.0, to: ca.1, count: 1000, timeout: 1ms}]
faults: [{id: cut, do: link_down, node: switch.0, port: $port, at: 5us}]
`
	for _, tc := range []struct{ name, text, seen, unsaid string }{
		{
			name: "an RMPP abort", // The specification's status 122 is "NewWindowLast too small".
			text: pair + bulk + "faults: [{id: f, do: rewrite, match: {rmpp.type: ack}, set: {rmpp.win: 0}}]",
			seen: "aborted: RMPP status 122: an ACK's window ended before its own segment",
		},
		{
			name: "a cut link with no manager",
			text: strings.Replace(twoWays, "$port", "2", 1),
			seen: `with bring_up "instant" nothing reroutes`, unsaid: "queueing",
		},
		{
			name: "plain loss",
			text: pair + "steps: [{id: flow, do: stream, from: a, to: b, count: 1}]\nfaults: [{id: f, do: drop}]",
			seen: "drops took", unsaid: "reroutes",
		},
		{
			// A packet of 4 KiB takes 16 µs at 1xSDR, so the last of 15 senders waits far longer than its two tries.
			name: "an incast",
			text: `version: 1
topology: {fat_tree: 4, link: 1xSDR}
steps: [{id: flow, do: stream, to: ca.0, size: 4KiB, count: 1, timeout: 32us, retries: 1}]`,
			seen: `none of its packets was dropped on the way, so queueing outlasted "timeout"`,
		},
		{
			name: "a fault that waits for the subnet that it keeps down",
			text: pair + "limit: 1min\nsubnet: {bring_up: sm}\nfaults: [{id: cut, do: link_down, node: a, until: 1s}]",
			seen: `fault cut has acted since power-on, and its "until" can never come`,
		},
		{
			name: "a crash of the source",
			text: pair + "steps: [{id: ask, do: mad, from: a, to: b, count: 1000}]\nfaults: [{id: f, do: node_down, node: a, at: 100us}]",
			seen: `"a" crashed`, unsaid: "reroutes",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			seen := onlyFailure(t, run(t, tc.text)).Seen
			assert.Contains(t, seen, tc.seen)
			if tc.unsaid != "" {
				assert.NotContains(t, seen, tc.unsaid)
			}
		})
	}
}

func TestAStepThatDeliversNothingFailsUnlessLossesAreExpected(t *testing.T) {
	const lossy = "faults: [{id: f, do: drop}]\n"
	for _, step := range []string{"stream, transport: ud", "stream, transport: uc", "pingpong, transport: ud", "pingpong, transport: uc"} {
		text := pair + "steps: [{id: flow, from: a, to: b, count: 3, do: " + step + "}]\n"
		t.Run(step, func(t *testing.T) {
			failure := onlyFailure(t, run(t, text+lossy))
			assert.Equal(t, "step flow to deliver something", failure.Text)
			assert.Contains(t, failure.Seen, "the first for fault")
			onlyFailure(t, run(t, text+lossy+"expect: [{metric: port_xmit_packets, of: a, is: 1..}, {count: {node: a}, is: 1..}]"))

			requirePassed(t, run(t, text+"faults: [{id: f, do: drop, match: {node: a}, times: 1}]"))
			for _, expectation := range []string{
				"{metric: status, of: flow, is: ok}", "{count: {event: rx, step: flow}, is: 0}", "{count: {event: drop}, is: 1..}",
				"{sequence: [{reason: fault}]}", "{metric: port_xmit_discards, of: a, is: 0..}",
			} {
				requirePassed(t, run(t, text+lossy+"expect: ["+expectation+"]"))
			}
		})
	}
}

func TestAPKeyChangeGivesTheIndexAndBothKeys(t *testing.T) {
	var trace strings.Builder
	s := parse(t, pair+`subnet: {bring_up: sm, partitions: {blue: {pkey: 0x20, full: [a, b]}}}
steps: [{id: demote, do: set_partition, partition: blue, full: [a], limited: [b]}]`, scenarios.Options{})
	requirePassed(t, runAll(t, s, scenarios.RunOptions{Trace: &trace, Match: "event: pkey_change, time: 0s.."}).Runs...)
	assert.Contains(t, trace.String(), "pkey_change b[1] index=1 old=0x8020 new=0x0020")
}

func TestAResultSaysWhenASlotIsSlowerThanItsLink(t *testing.T) {
	assert.Empty(t, run(t, pair).Notes)
	notes := run(t, pair+"nodes: [{select: ca.*, pcie: 3x8}]").Notes // Eight lanes of 8 GT/s cannot carry 100 Gb/s.
	require.Len(t, notes, 1)
	assert.Regexp(t, `^on "a" and 1 more, .*PCIe 3x8 slot .* 4xEDR link$`, notes[0])
}

func TestAFabricWithTooFewLIDsIsRefusedAtLoad(t *testing.T) {
	_, err := scenarios.Parse("test.yaml", []byte("version: 1\ntopology: {fat_tree: 60}\n"), scenarios.Options{})
	assert.ErrorContains(t, err, "needs 58500 LIDs") // k³/4 hosts and 5k²/4 switches.
}
