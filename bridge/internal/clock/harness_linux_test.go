package clock

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/cc"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/sim"
)

type pollLoop map[int]func()

func (l pollLoop) Watch(fd int, handle func()) error {
	l[fd] = handle
	return nil
}

func (l pollLoop) Unwatch(fd int) { delete(l, fd) }

func (l pollLoop) Poll(timeout time.Duration) error {
	var fds []unix.PollFd
	for _, fd := range slices.Sorted(maps.Keys(l)) {
		fds = append(fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	if _, err := unix.Poll(fds, int(timeout.Milliseconds())); errors.Is(err, unix.EINTR) {
		return l.Poll(0)
	}
	// Only one is handled for each look, since a handler may close a descriptor and get its number again.
	if i := slices.IndexFunc(fds, func(fd unix.PollFd) bool { return fd.Revents != 0 }); i >= 0 {
		l[int(fds[i].Fd)]()
		return l.Poll(0)
	}
	return nil
}

// rig is a clock on an engine without a fabric. A node's selector is its number.
type rig struct {
	*Clock
	t       *testing.T
	library string
	halted  error
}

func newRig(t *testing.T, seed sim.Seed) *rig {
	t.Helper()
	testenv.Program(t, "cc", "gcc")
	r := &rig{t: t}
	clock, err := cc.Build("clock", Source(), t.TempDir())
	require.NoError(t, err)
	device, err := cc.Build("device", os.DirFS("../../preload"), t.TempDir())
	require.NoError(t, err)
	r.library = clock + ":" + device
	r.Clock, err = New(Config{
		Engine: sim.NewEngine(1, sim.Nanosecond), Loop: pollLoop{}, Folder: t.TempDir(), Seed: seed, Patience: time.Minute,
		Halted: func(cause error) { r.halted = cause },
		Locate: func(selector string) (int, string) {
			node, _ := strconv.Atoi(selector)
			return node, "host" + strconv.Itoa(node)
		},
	})
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

// outcome is how a program has ended.
type outcome struct {
	*Job
	status int
	at     sim.Time
	path   string
}

func (r *rig) start(stdin *os.File, command ...string) *outcome {
	r.t.Helper()
	dir := r.t.TempDir()
	o := &outcome{path: filepath.Join(dir, "output"), at: sim.Never}
	output, err := os.OpenFile(o.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(r.t, err)
	program := exec.Command(command[0], command[1:]...)
	program.Dir, program.Stdout, program.Stderr = dir, output, output
	if stdin != nil {
		program.Stdin = stdin
	}
	program.Env = []string{"PATH=/usr/bin:/bin", "LD_PRELOAD=" + r.library, "IBFAB_PRELOAD=" + r.library, Variable + "=" + r.Socket(), "TZ=UTC"}
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(r.t, errors.Join(WithFixedAddresses(program.Start), output.Close()))

	o.Job = r.Adopt(program.Process.Pid)
	o.OnEnd(func() {
		_ = program.Wait()
		status, _ := program.ProcessState.Sys().(syscall.WaitStatus)
		if o.status, o.at = status.ExitStatus(), r.Engine.Now(); status.Signaled() {
			o.status = 128 + int(status.Signal())
		}
	})
	return o
}

func (r *rig) run(command ...string) *outcome {
	r.t.Helper()
	o := r.start(nil, command...)
	r.Engine.Run(sim.Time(24 * sim.Hour))
	require.NoError(r.t, r.halted)
	return o
}

func (o *outcome) output() string {
	text, _ := os.ReadFile(o.path)
	return string(text)
}

func compile(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return testenv.Compile(t, "testdata/"+name+".c", flags...)
}

func seconds(n sim.Duration) sim.Time { return sim.Time(n * sim.Second) }
