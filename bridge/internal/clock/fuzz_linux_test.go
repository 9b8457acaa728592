package clock

import (
	"bytes"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/sim"
)

// noProcess is above the id of any real process, and below those of simulated ones.
const noProcess = 4_200_000

// puppet is a sleeping process without the library, for which the test speaks.
type puppet struct {
	*process
	t   *testing.T
	far int
}

func newPuppet(t *testing.T) *puppet {
	t.Helper()
	t.Chdir(t.TempDir())
	c, err := New(Config{
		Engine: sim.NewEngine(1, sim.Nanosecond), Loop: pollLoop{}, Folder: ".", Patience: time.Minute,
		Locate: func(selector string) (int, string) { return 0, selector },
	})
	require.NoError(t, err)
	sleeper := exec.Command(testenv.Program(t, "sleep", "coreutils"), "600")
	require.NoError(t, sleeper.Start())
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() {
		c.Close()
		socket.Close(ends[1])
		assert.ErrorContains(t, sleeper.Wait(), "signal: ")
	})
	c.addConnection(ends[0], sleeper.Process.Pid)
	p := &puppet{c.Adopt(sleeper.Process.Pid).root, t, ends[1]}

	var killPipe [2]int // It also stands for the watchlist.
	require.NoError(t, unix.Pipe2(killPipe[:], unix.O_CLOEXEC))
	defer socket.Close(killPipe[:]...)
	require.NoError(t, unix.Sendmsg(p.far, packet(opHello, 0, 0, 0), unix.UnixRights(killPipe[:]...), nil, 0))
	require.NoError(t, c.Loop.Poll(0))
	require.True(t, p.mayRun())
	return p
}

func packet(op operation, id, signal int32, time nanos, tail ...byte) []byte {
	b := byteOrder.AppendUint32(byteOrder.AppendUint32(byteOrder.AppendUint32(nil, uint32(op)), uint32(id)), uint32(signal))
	return append(appendWords(byteOrder.AppendUint32(b, 0), uint64(time), uint64(time)), tail...)
}

// say gives the puppet the turn, and sends a packet for it.
func (p *puppet) say(packet []byte) {
	p.t.Helper()
	if p.clock.turn == nil && p.mayRun() {
		p.clock.grant(p.process)
	}
	for n := 1; n > 0; {
		n, _ = unix.Read(p.far, make([]byte, 256))
	}
	_ = unix.Send(p.far, packet, unix.MSG_NOSIGNAL) // The clock may have hung up.
	require.NoError(p.t, p.clock.Loop.Poll(0))
}

// confine keeps a packet from naming a process or a file that is not the test's own.
func confine(b []byte) []byte {
	if len(b) < requestSize {
		return b
	}
	b = slices.Clone(b)
	switch r := decodeRequest(b); {
	case r.op == opExec:
		copy(r.tail, bytes.ReplaceAll(r.tail, []byte("/"), []byte("_")))
	case r.op != opChild && r.op != opKill:
	case r.id < 0 && r.id > -noProcess:
		byteOrder.PutUint32(b[4:], uint32(r.id-noProcess))
	case r.id >= 0 && r.id < noProcess:
		byteOrder.PutUint32(b[4:], uint32(r.id+noProcess))
	}
	return b
}

func TestRequestThatBreaksTheProtocolEndsOnlyItsConnection(t *testing.T) {
	for name, broken := range map[string][]byte{
		"short":              packet(opIdle, 0, 0, 0)[:requestSize-1],
		"unknown operation":  packet(99, 0, 0, 0),
		"second hello":       packet(opHello, 0, 0, 0),
		"no such timer":      packet(opTimer, maxTimers, 0, 1),
		"a group as a child": packet(opChild, -noProcess, 0, 0),
	} {
		t.Run(name, func(t *testing.T) {
			p := newPuppet(t)
			p.say(packet(opTimer, 1, 0, 1))
			require.True(t, p.preloaded())
			p.say(broken)
			assert.False(t, p.preloaded())
			assert.NoError(t, p.clock.err)
		})
	}
}

// Whatever a process says, the clock goes on, and wants no stop in the past.
func FuzzRequests(f *testing.F) {
	const pause = "\xfe\xfd"
	f.Add(bytes.Join([][]byte{
		packet(opTimer, 0, int32(unix.SIGCHLD), 1000), packet(opTimer, 0, 0, keepTimer), packet(opIdle, 0, 0, 5000),
		packet(opChild, noProcess, 0, 0), packet(opRealPID, int32(firstPID), 0, 0), packet(opSimulatedPID, 1, 0, 0),
		packet(opExec, 0, 0, 0, []byte("missing")...), packet(opKill, int32(firstPID), int32(unix.SIGCONT), 0),
		packet(opKill, int32(firstPID), int32(unix.SIGKILL), 0),
	}, []byte(pause)))
	f.Fuzz(func(t *testing.T, packets []byte) {
		p := newPuppet(t)
		for packet := range bytes.SplitSeq(packets, []byte(pause)) {
			p.say(confine(packet))
			p.clock.fireTimers()
			require.NoError(t, p.clock.err)
			require.GreaterOrEqual(t, p.clock.nextDeadline(), p.clock.Engine.Now())
		}
	})
}
