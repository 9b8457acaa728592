package steps_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/scenarios"
)

func bulkMetric(tb testing.TB, result *scenarios.Result, name string) int {
	tb.Helper()
	step, _ := result.Step("bulk")
	value, ok := step.Metric(name)
	require.True(tb, ok, name)
	return int(value)
}

func TestMistakesInMADAndRMPPSteps(t *testing.T) {
	for keys, want := range map[string]string{
		"do: rmpp, to: b, size: 1B, reply: 1B":  "reply: a send without a timeout waits for no reply; add one",
		"do: rmpp, to: b, size: 1B, class: 4":   "class: class 0x04 has no RMPP; use vendor",
		"do: rmpp, to: b, size: 3GiB":           "out of range",
		"do: mad":                               "add one of to, route",
		"do: mad, to: b, route: [1]":            `route: it cannot go with "to"`,
		"do: mad, to: b, class: subn_directed":  "to: a directed route does not go by LID",
		"do: mad, route: [1], class: perf":      "class: only an SMP can take a directed route",
		"do: mad, route: [2]":                   "has no cable in port 2",
		"do: mad, to: b, class: perf, mkey: 1":  "mkey: only an SMP has an M_Key",
		"do: mad, to: b, data: " + hexBytes(65): "data: 65 bytes do not fit a MAD of this class; give at most 64",
		"do: mad, route: [" + ones(64) + "]":    "route: it has 64 hops",
		"do: mad, to: b, outstanding: 0":        "out of range",
	} {
		_, err := parseOnStar("steps: [{id: x, from: a, " + keys + "}]")
		require.ErrorContains(t, err, "test.yaml:4: ")
		require.ErrorContains(t, err, want)
	}
}

func hexBytes(n int) string { return strings.Repeat("ff", n) }

func ones(n int) string { return "1" + strings.Repeat(",1", n-1) }

func TestOdditiesInMADAndRMPPStepsAreWarnedOf(t *testing.T) {
	for keys, want := range map[string]string{
		"do: rmpp, size: 1B, timeout: 1s":     "a reply that never comes",
		"do: mad, class: sa, attr: port_info": "port_info is not an attribute of class 0x03",
	} {
		s, err := parseOnStar("steps: [{id: x, from: a, to: b, " + keys + "}]")
		require.NoError(t, err)
		require.Len(t, s.Warnings(), 1)
		require.ErrorContains(t, s.Warnings()[0], want)
	}
}

const lossyCall = `
steps: [{id: bulk, do: rmpp, from: a, to: b, class: sa, size: 100KiB, reply: 30KiB, timeout: 1min, retries: 7}]
faults: [{id: noise, do: drop, match: {rmpp.type: data}, rate: 1%}]
`

func TestSnoopingChangesNoDigest(t *testing.T) {
	const snooping = `
nodes: [{snoop: [posted_sends, rmpp_sends, send_completions, rmpp_send_completions, recvs, rmpp_recvs]}]
expect: [{count: {event: snoop}, is: 2000..}]`
	unwatched, watched := runOnStar(t, lossyCall, scenarios.RunOptions{}), runOnStar(t, lossyCall+snooping, scenarios.RunOptions{})
	assert.Equal(t, unwatched.Digest, watched.Digest)
	assert.Equal(t, unwatched.Steps, watched.Steps)
}

func TestTsharkCountsTheSegmentsAndAcksThatAreReported(t *testing.T) {
	tshark := testenv.Program(t, "tshark", "tshark")
	var capture bytes.Buffer
	result := runOnStar(t, `
steps: [{id: bulk, do: rmpp, from: a, to: b, class: sa, size: 100KiB}]
faults: [{id: lost, do: drop, match: {rmpp.type: ack, rmpp.seg: 129}, times: 1}]`, scenarios.RunOptions{Capture: &capture})
	path := filepath.Join(t.TempDir(), "sa.pcapng")
	require.NoError(t, os.WriteFile(path, capture.Bytes(), 0o600))

	listing, err := exec.CommandContext(t.Context(), tshark, "-n", "-r", path, "-T", "fields", "-E", "separator=,",
		"-e", "infiniband.mad.mgmtclass", "-e", "infiniband.rmpp.rmpptype", "-e", "_ws.malformed", "-e", "infiniband.rmpp.segmentnumber").Output()
	require.NoError(t, err)
	packets, segments := map[string]int{}, map[string]bool{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, ",")
		kind := fmt.Sprintf("class %s type %s%s", fields[0], fields[1], fields[2])
		packets[kind]++
		if fields[1] == "0x01" {
			segments[fields[3]] = true
		}
	}
	assert.Equal(t, map[string]int{
		"class 0x03 type 0x01": bulkMetric(t, result, "segments") + bulkMetric(t, result, "retransmits"),
		"class 0x03 type 0x02": bulkMetric(t, result, "acks"),
	}, packets)
	assert.Len(t, segments, bulkMetric(t, result, "segments"))
	assert.Len(t, segments, 100<<10/200)
}
