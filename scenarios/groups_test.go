package scenarios_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios"
)

// Real programs keep a run to one thread, so the point with OpenSM is left to the test of its folder.
func TestGroupsHaveOneDigestOnAnyNumberOfThreads(t *testing.T) {
	for _, name := range []string{"testdata/programs/broadcast.yaml", "join-sm-restart", "join-storm"} {
		s, err := scenarios.Load(name, scenarios.Options{})
		require.NoError(t, err)
		for _, point := range s.Points()[:min(2, len(s.Points()))] {
			digests := map[string]bool{}
			for _, threads := range []int{0, 1, 2, 5} {
				result, err := point.Run(t.Context(), scenarios.RunOptions{Threads: threads, AllowExec: true})
				require.NoError(t, err)
				requirePassed(t, result)
				digests[result.Digest] = true
			}
			assert.Len(t, digests, 1, name)
		}
	}
}

func TestBadGroupsAreRefusedAtTheirLine(t *testing.T) {
	for step, want := range map[string]string{
		`do: join, from: a, group: brodcast`:                   `test.yaml:3: group: "brodcast" is not an MGID; write it as an IPv6 address, such as ff12::1, or write broadcast`,
		`do: join, from: a, group: 224.0.0.1`:                  `is not an MGID`,
		`do: leave, from: a, group: "fe80::1"`:                 `test.yaml:3: group: fe80::1 is not a multicast GID; write one that begins with ff`,
		`do: join, from: a, group: []`:                         `test.yaml:3: group: the list is empty`,
		`do: join, from: a, group: broadcast, state: ful`:      `did you mean "full"`,
		`do: mad, from: a, to: b, component_mask: 1`:           `only a MAD for the SA has this field; add class: sa`,
		`do: join, from: a, group: broadcast, partition: blue`: `there is no partition "blue"`,
	} {
		_, err := scenarios.Parse("test.yaml", []byte(pair+"steps: [{id: x, "+step+"}]"), scenarios.Options{})
		assert.ErrorContains(t, err, want, step)
	}
}

func warningsOfRunning(t *testing.T, s *scenarios.Scenario) string {
	t.Helper()
	var warnings []error
	requirePassed(t, runAll(t, s, scenarios.RunOptions{Warn: func(warning error) { warnings = append(warnings, warning) }}).Runs...)
	return fmt.Sprint(warnings)
}

func TestMoreGroupsThanASwitchHolds(t *testing.T) {
	var mgids []string
	for n := range 1030 {
		mgids = append(mgids, fmt.Sprintf("ff12::%x", n+1))
	}
	for _, bringUp := range []string{"instant", "sm"} {
		s := parse(t, pair+"subnet: {bring_up: "+bringUp+"}\nsteps: [{id: all, do: join, from: b, group: ['"+strings.Join(mgids, "', '")+"']}]\n"+
			"expect: [{metric: refusals, of: all, is: 7}]", scenarios.Options{})
		assert.Contains(t, warningsOfRunning(t, s), "join the group ff12::400 (status 0x0100): the switches hold no more groups")
	}
	conf := filepath.Join(t.TempDir(), "partitions.conf")
	require.NoError(t, os.WriteFile(conf, []byte("Default=0x7fff :\n mgid="+strings.Join(mgids, "\n mgid=")+"\n ALL=full;\n"), 0o600))
	s := parse(t, pair+fmt.Sprintf("subnet: {partitions: %q}", conf), scenarios.Options{})
	assert.Contains(t, fmt.Sprint(s.Warnings()), "a switch holds 1024 multicast groups, so the last 6 that the partitions call for are not made")
}

func TestARefusalNamesWhatThePortLacks(t *testing.T) {
	s, err := scenarios.Load("join-slow-port", scenarios.Options{})
	require.NoError(t, err)
	assert.Contains(t, warningsOfRunning(t, s),
		`step ipoib: the SA does not let "slow" join the group ff12:401b:ffff::ffff:ffff (status 0x0200): the port's link is slower than the group's rate`)
}

// With a queue of 256, sources that all retried in the same microsecond would get about 300 requests through in each round.
func TestManySourcesDoNotRetryTogether(t *testing.T) {
	const network = `version: 1
topology: {leaf_spine: {leaves: 8, spines: 1, hosts: 128}}
nodes: [{select: ca.first, recv_queue: 256}]
subnet: {bring_up: sm}
`
	for name, text := range map[string]string{
		"joins": `steps: [{id: s, do: join, from: ca.*, group: broadcast, retries: 1}]
expect: [{metric: responses, of: s, is: 1024}, {metric: timeouts, of: s, is: 1..768}]`,
		"paths for connections": `steps: [{id: s, do: stream, pattern: shift, connect: cm, size: 1B, count: 1}]
expect: [{metric: connect_time, of: s, is: 200ms..399ms}] # One round of retries.`,
	} {
		t.Run(name, func(t *testing.T) {
			requirePassed(t, runAll(t, parse(t, network+text, scenarios.Options{}), scenarios.RunOptions{}).Runs...)
		})
	}
}
