package clock

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/sim"
)

// A case's output is what it prints on Linux's own clock, less the time that computing takes there.
type expected struct {
	name, output string
	status       int
	end          sim.Time
}

func (want expected) check(t *testing.T, command ...string) {
	t.Helper()
	t.Run(want.name, func(t *testing.T) {
		for seed := range sim.Seed(3) {
			got := newRig(t, seed).run(command...)
			require.NoError(t, got.Err())
			assert.Equal(t, want.output, got.output(), "seed %d", seed)
			assert.Equal(t, want.status, got.status, "seed %d", seed)
			assert.Equal(t, want.end, got.at, "seed %d", seed)
		}
	})
}

func TestThreadsAndLocksKeepTheirMeaning(t *testing.T) {
	program := compile(t, "threads")
	for _, want := range []expected{
		{"mutex", "4\n", 0, seconds(4)},
		{"rwlock", "0s read\n0s read\n0s read\n5s write\n", 0, seconds(10)},
		{"barrier", "3s all here\n", 0, seconds(3)},
		{"once", strings.Repeat("2s ready\n", 4), 0, seconds(2)},
		{
			"waits", "1s Connection timed out\n3s Success\n4s Connection timed out\n6s posted\n9s woken\n10s Connection timed out\n11s Connection timed out\n",
			0, seconds(11),
		},
		{"kinds", "0s Resource deadlock avoided\n0s Success\n", 0, 0},
		{"cancel", "1s wait\n1s cancelled\n2s poll\n2s cancelled\n", 0, seconds(2)},
		{"signals", "1s User defined signal 1\n2s User defined signal 1\n", 0, seconds(2)},
		{"try-loops", "1s mutex\n2s reading\n3s writing\n4s spin\n5s semaphore\n", 0, seconds(5)},
		{"try-joins", "0s Device or resource busy\n2s Success\n2s returned\n3s joined\n", 0, seconds(3)},
		{"main-exits", "7s last\n", 0, seconds(7)},
	} {
		want.check(t, program, want.name)
	}
}

func TestC11ThreadsAndLocksKeepTheirMeaning(t *testing.T) {
	program := compile(t, "c11")
	for _, want := range []expected{
		{"mutex", "4\n", 0, seconds(4)},
		{"once", strings.Repeat("2s ready\n", 4), 0, seconds(2)},
		{"results", "2s destroyed\n2s success\n-7\n4s destroyed\n4s success\n42\n4s error\n", 0, seconds(4)},
		{"tries", "1s busy\n2s timed out\n3s success\n3s error\n3s success\n", 0, seconds(3)},
		{"conditions", "1s success\n2s success\n2s success\n3s timed out\n3s busy\n", 0, seconds(3)},
		{"sleeps", "-1 with 3s left\n2s refused\n", 0, seconds(2)},
		{"yields", "", 0, sim.Time(25 * sim.Microsecond)}, // Each of the 25 takes a nap of 1 µs.
		{"main-exits", "3s last\n", 0, seconds(3)},
	} {
		want.check(t, program, want.name)
	}
}

func TestLocksWorkBetweenProcesses(t *testing.T) {
	expected{"each kind", "1 2 3 4 5 6 ", 0, seconds(6)}.check(t, compile(t, "shared"))
}

func TestCallsWaitInSimulatedTime(t *testing.T) {
	program := compile(t, "calls", "-O2", "-D_FORTIFY_SOURCE=2")
	for _, want := range []expected{
		{
			"timeouts", "0.000007 usleep 0\n0.020007 poll 0\n3.020007 select 0\n3.320007 epoll 0\n3.420007 epoll 0\n13.420007 select 1\n13.420007 epoll 1\n",
			0, sim.Time(13_420_007 * sim.Microsecond),
		},
		{
			"alarms", "2.000000 sleep left 8\n3.000000 read 1\n4.000000 pause -1\n7.500000 restarted read 1\n7.500000 alarm left 1\n",
			128 + 14, sim.Time(12_500 * sim.Millisecond),
		},
		{
			"children", "1.000000 system 3\n3.000000 popen 42\n3.000000 pclose 4\n7.000000 same child 1\n7.000000 signal 15\n7.000000 no child 1\n",
			0, seconds(7),
		},
		{"closes-all", "1.000000 sleep 0\n", 0, seconds(1)},
		{"busy", "0.000010 busy 0\n", 0, sim.Time(10 * sim.Microsecond)},
		{"crash", "", 128 + 11, 0},
	} {
		want.check(t, program, want.name)
	}
}

func TestShellScripts(t *testing.T) {
	for _, shell := range []string{"dash", "bash"} {
		path := testenv.Program(t, shell, shell)
		for _, tc := range []struct {
			script string
			expected
		}{
			{"date +%FT%T; sleep 3600; date +%T; exit 5", expected{"sleep", "2025-01-01T00:00:00\n01:00:00\n", 5, seconds(3600)}},
			{"echo $$ $PPID; uname -n; nproc; IBFAB_NODE=7 uname -n", expected{"identity", "5000001 1\nhost0\n4\nhost7\n", 0, 0}},
			{"(sleep 2; echo b) & (sleep 1; echo a) & wait; echo c", expected{"background", "a\nb\nc\n", 0, seconds(2)}},
			{"x=$(sleep 1; echo a); echo $x | while read y; do echo $y$y; done", expected{"substitution", "aa\n", 0, seconds(1)}},
			{"seq 50000 | (sleep 1; sed s/1/2/) | sort -n | awk 'END {print NR}'", expected{"full pipes through stdio", "50000\n", 0, seconds(1)}},
			{"yes | head -n 1; (echo a; sleep 1; echo b) | grep a >/dev/null", expected{"readers that stop early", "y\n", 0, seconds(1)}},
			{"sleep 9 & sleep 1; kill $!; wait $! 2>/dev/null; echo $?", expected{"kill", "143\n", 0, seconds(1)}},
			{"trap 'echo got' USR1; (sleep 2; kill -USR1 $$) & sleep 9 & wait $!; echo $?", expected{"trap", "got\n138\n", 0, seconds(2)}},
			{"timeout 3 sleep 100; echo $?", expected{"timeout", "124\n", 0, seconds(3)}},
			{"(sleep 2; date +%S) & sleep 1; kill -STOP $!; sleep 5; kill -CONT $!; wait", expected{"stop", "06\n", 0, seconds(6)}},
			{"env -i sleep 4", expected{"cleared environment", "", 0, seconds(4)}},
			{"sleep 9 & sleep 1; kill 0", expected{"whole group", "", 128 + 15, seconds(1)}},
		} {
			tc.name = shell + " " + tc.name
			tc.check(t, path, "-c", tc.script)
		}
	}
}

func TestSeedDecidesAndRepeats(t *testing.T) {
	for name, command := range map[string][]string{
		"threads":    {compile(t, "threads"), "race"},
		"C11":        {compile(t, "c11"), "race"},
		"processes":  {"sh", "-c", "for i in 1 2 3 4 5 6; do /bin/echo $i & done; wait"},
		"randomness": {compile(t, "calls"), "random"},
	} {
		t.Run(name, func(t *testing.T) {
			seen := map[string]bool{}
			for seed := range sim.Seed(4) {
				output := newRig(t, seed).run(command...).output()
				for range 3 {
					assert.Equal(t, output, newRig(t, seed).run(command...).output())
				}
				seen[output] = true
			}
			assert.Len(t, seen, 4)
		})
	}
}

func TestSleepLastsExactlyFromAnyPicosecond(t *testing.T) {
	r := newRig(t, 1)
	r.Engine.Run(1234)
	assert.Equal(t, seconds(2)+1234, r.run("sleep", "2").at)
}

func TestKillSparesAProcessThatHasTheRealIDOfOneThatEnded(t *testing.T) {
	const reused = 100
	c := &Clock{real: []int{reused, reused}}
	heir := &process{clock: c, pid: firstPID + 1, real: reused}
	assert.False(t, heir.means(int(firstPID), heir))
	assert.True(t, heir.means(int(firstPID)+1, heir))
}
