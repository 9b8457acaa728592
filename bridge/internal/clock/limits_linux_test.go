package clock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
	"github.com/ibfab/ibfab/sim"
)

func TestProgramThatHoldsTimeStillIsStoppedAndNamed(t *testing.T) {
	calls := compile(t, "calls")
	for _, tc := range []struct {
		name, named string
		command     []string
	}{
		{"on the clock", "calls spin`", []string{calls, "spin"}},
		{"on poll", "calls spin-polling`", []string{calls, "spin-polling"}},
		{"in a script's child", "calls spin`, started by `sh -c", []string{"sh", "-c", "sleep 1; $0 spin; true", calls}},
		{"by short programs", "while :", []string{"sh", "-c", "while :; do /bin/true; done"}},
		{"on a named pipe", "`cat fifo`", []string{"sh", "-c", "mkfifo fifo; exec cat fifo"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1)
			r.Patience = time.Second
			bystander := r.start(nil, "sleep", "5")
			got := r.run(tc.command...)
			require.ErrorContains(t, got.Err(), tc.named)
			require.ErrorContains(t, got.Err(), "stopped after 1s of wall time")
			assert.Equal(t, 128+9, got.status)
			assert.Equal(t, seconds(5), bystander.at)
			assert.Empty(t, r.processes)
		})
	}
}

func TestInputFromOutsideTakesNoSimulatedTime(t *testing.T) {
	read, write, err := os.Pipe()
	require.NoError(t, err)
	r := newRig(t, 1)
	got := r.start(read, "sh", "-c", "sleep 1; cat")
	require.NoError(t, read.Close())
	time.AfterFunc(200*time.Millisecond, func() {
		_, _ = write.WriteString("late\n")
		_ = write.Close()
	})
	r.Engine.Run(seconds(100))
	assert.Equal(t, "late\n", got.output())
	assert.Equal(t, seconds(1), got.at)
}

func TestStaticBinaryIsRefusedInAScript(t *testing.T) {
	static := compile(t, "calls", "-static")
	got := newRig(t, 1).run("sh", "-c", "echo before; $0 random; echo after", static)
	require.ErrorContains(t, got.Err(), static+" cannot run on simulated time: it is a static binary")
	assert.Equal(t, "before\n", got.output())
}

func TestWaitWithoutEndIsStopped(t *testing.T) {
	r := newRig(t, 1)
	got := r.run("sleep", "infinity")
	assert.False(t, r.AwaitOutside())
	r.StopStalled()
	assert.ErrorContains(t, got.Err(), "`sleep infinity` was stopped")
}

// handles returns a pidfd for each process, which tells of its death even once its number is reused.
func (r *rig) handles() (fds []unix.PollFd) {
	for _, p := range r.processes {
		fd, err := unix.PidfdOpen(p.real, 0)
		require.NoError(r.t, err)
		r.t.Cleanup(func() { socket.Close(fd) })
		fds = append(fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return fds
}

func countDead(handles []unix.PollFd) int {
	for {
		if dead, err := unix.Poll(handles, 0); err == nil {
			return dead
		}
	}
}

func TestNoProcessOutlivesAnInterruptedRun(t *testing.T) {
	r := newRig(t, 1)
	ctx, interrupt := context.WithCancel(t.Context())
	r.SetContext(ctx)
	r.start(nil, "sh", "-c", "trap '' TERM INT; setsid sleep 100 & sleep 100 & sleep 1; while :; do :; done")
	r.Engine.Run(seconds(1) - 1)
	time.AfterFunc(100*time.Millisecond, interrupt)
	r.Engine.Run(sim.Never)
	require.ErrorIs(t, r.halted, context.Canceled)

	handles := r.handles()
	require.GreaterOrEqual(t, len(handles), 3)
	r.killIf(func(*process) bool { return true })
	assert.Equal(t, len(handles), countDead(handles))
}

// The simulator's death closes its descriptors, as this test does.
func TestLifelineKillsAProcessThatIsNotListening(t *testing.T) {
	r := newRig(t, 1)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	r.start(nil, "sh", "-c", "sleep 1; while :; do :; done")
	r.Engine.Run(seconds(1) - 1)
	r.SetContext(ctx)
	r.Engine.Run(sim.Never)

	handles := r.handles()[:1]
	require.Zero(t, countDead(handles))
	shell := r.processes[0].conn
	socket.Close(shell.killPipe, shell.watchlist)
	shell.killPipe = -1
	assert.Eventually(t, func() bool { return countDead(handles) == 1 }, time.Minute, time.Millisecond)
}

func TestEndOfAProgramKillsItsGroupButNotADaemon(t *testing.T) {
	got := newRig(t, 1).run("sh", "-c", "(sleep 2; echo left) & setsid sh -c 'sleep 3; echo daemon' & sleep 1")
	assert.Equal(t, "daemon\n", got.output())
	assert.Equal(t, seconds(1), got.at)
}

func TestKillNodeSparesOtherNodes(t *testing.T) {
	r, down := newRig(t, 1), errors.New("down")
	var script strings.Builder
	for node := 1; node <= 2; node++ {
		fmt.Fprintf(&script, "IBFAB_NODE=%d sh -c 'sleep 2; uname -n' & ", node)
	}
	r.Engine.At(seconds(1), func() { r.KillNode(1, down) })
	r.Engine.At(seconds(5), func() { r.KillNode(0, down) })
	got := r.run("sh", "-c", script.String()+"wait 2>/dev/null; sleep 100")
	assert.Equal(t, "host2\n", got.output())
	assert.Equal(t, seconds(5), got.at)
	assert.Equal(t, down, got.Err())
}

func TestPatienceVariable(t *testing.T) {
	for text, want := range map[string]time.Duration{"": defaultPatience, "5min": 5 * time.Minute, "1.5s": 1500 * time.Millisecond, "0s": 0, "30": 0} {
		t.Setenv(patienceVariable, text)
		got, err := Patience()
		assert.Equal(t, want, got, text)
		assert.Equal(t, want == 0, err != nil, text)
	}
}
