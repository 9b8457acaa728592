package bridge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// largestFile keeps a program that prints without end from filling the disk before it is stopped.
const largestFile = 1 << 30

// scenarioSettings keep the user's time zone and language out of what programs print. The last has them print each
// line at once, so that none is lost with a program that is killed, and OpenSM's SUBNET UP is seen when it happens.
var scenarioSettings = []string{"TZ=UTC0", "LC_ALL=C", "IBFAB_LINE_BUFFERED=1"}

// Programs runs real programs on the simulated time of a fabric whose engine the caller runs, as a scenario does.
// The engine must be the reference one. Methods are for the director, and callbacks come at stops of their own.
type Programs struct {
	server  *Server
	clock   *virtualClock
	manager *openSM
	reloads []*reload
}

// NewPrograms prepares to run programs. If ctx ends while one computes, or the simulator cannot go on serving them,
// the engine is halted and halted is told why. The result must be closed.
func NewPrograms(ctx context.Context, nodes Nodes, halted func(cause error)) (*Programs, error) {
	server, err := New(nodes, Options{Clock: Virtual})
	if err != nil {
		return nil, err
	}
	clock, _ := server.clock.(*virtualClock)
	clock.SetContext(ctx)
	clock.Halted = halted
	clock.settings = scenarioSettings
	return &Programs{server: server, clock: clock}, nil
}

// Folder returns an empty folder for the programs' files. It is removed by Close, or by the next server if this
// process is killed, unless the caller has moved it. The length of its path does not vary, because that of the
// environment moves a program's stack.
func (ps *Programs) Folder() string { return filepath.Join(ps.server.folder.path, scratchFolder) }

// OnWrite has wrote called with the node and the common header of each message that a program sends.
func (ps *Programs) OnWrite(wrote func(topo.NodeIndex, *wire.MAD)) { ps.server.onWrite = wrote }

// Start starts a program, which first runs at the present simulated time. Ended is given its exit status, or 128 plus
// the signal that ended it, and the reason if the simulator killed it.
// Its Env is added to this process's environment, in which any choice of node is ignored.
func (ps *Programs) Start(program Program, ended func(status int, killed error)) error {
	program.Env = append(unset(os.Environ(), nodeVariable, ibsimNodeVariable), program.Env...)
	p, err := ps.server.start(program)
	if err != nil {
		return err
	}
	if !p.ended {
		_ = unix.Prlimit(p.pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: largestFile, Max: largestFile}, nil) // Unless it is lower.
	}
	ps.onEnd(p, ended)
	return nil
}

func (ps *Programs) onEnd(p *process, ended func(status int, killed error)) {
	job := ps.clock.jobs[p]
	job.OnEnd(func() { ps.soon(func() { ended(p.status, job.Err()) }) })
}

// soon keeps a callback out of the programs' turns, within which the order of things is not fixed.
func (ps *Programs) soon(call func()) { ps.clock.Engine.At(ps.clock.Engine.Now(), call) }

// StartOpenSM starts the one OpenSM that [Programs.SetPartitions] speaks to. Up is called each time that it has
// configured the subnet. Ended is called if it ends for any cause but [Programs.KillNode], with a report for the user.
// If it falls back to another routing engine or cannot use a file that it was given, it is killed, and the report is an [input.Error].
func (ps *Programs) StartOpenSM(config OpenSM, up func(), ended func(status int, report error)) error {
	sm, err := ps.server.startOpenSM(config)
	if err != nil {
		return err
	}
	ps.manager = sm
	sm.onUp = func() {
		ps.soon(up)
		ps.endReloads(nil)
	}
	sm.onFailure = func() { ps.soon(func() { ps.clock.jobs[sm.process].Signal(unix.SIGKILL) }) }
	ps.onEnd(sm.process, func(status int, killed error) {
		sm.readLog()
		ps.endReloads(errOpenSMGone)
		switch {
		case sm.failure != nil:
			ended(status, sm.failure)
		case killed == nil:
			ended(status, fmt.Errorf("OpenSM ended with status %d; its log ends:\n%s", status, strings.Join(sm.recent, "\n")))
		case !errors.Is(killed, errNodeDown):
			ended(status, killed)
		}
	})
	return nil
}

var errOpenSMGone = errors.New("the OpenSM that brought the subnet up is not running")

// reload is a change of partitions that is yet to reach the ports.
type reload struct {
	// opened is an inotify descriptor that becomes readable when OpenSM reads the new file.
	// A sweep that ends before that has set the old keys.
	opened int
	done   func(error)
}

// SetPartitions replaces the text of OpenSM's partitions file and sends it SIGHUP.
// Done is called at the end of the sweep that applies it, or with the reason why none will.
func (ps *Programs) SetPartitions(text []byte, done func(error)) error {
	sm := ps.manager
	if sm == nil || sm.ended {
		ps.soon(func() { done(errOpenSMGone) })
		return nil
	}
	if err := os.WriteFile(sm.partitions, text, 0o600); err != nil {
		return err
	}
	opened, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err == nil {
		if _, err = unix.InotifyAddWatch(opened, sm.partitions, unix.IN_ACCESS); err != nil {
			socket.Close(opened)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot watch OpenSM's partitions file with inotify: %w", err)
	}
	ps.reloads = append(ps.reloads, &reload{opened, done})
	ps.clock.jobs[sm.process].Signal(unix.SIGHUP)
	return nil
}

func (ps *Programs) endReloads(failure error) {
	var waiting []*reload
	for _, r := range ps.reloads {
		if pending, _ := unix.IoctlGetInt(r.opened, unix.TIOCINQ); failure == nil && pending == 0 {
			waiting = append(waiting, r)
			continue
		}
		socket.Close(r.opened)
		ps.soon(func() { r.done(failure) })
	}
	ps.reloads = waiting
}

// KillNode kills every process on a node, as a crash does. See [Server.EndProgramsOn].
func (ps *Programs) KillNode(node topo.NodeIndex) { ps.server.EndProgramsOn(node) }

// Close kills every program that is left, without calling back.
func (ps *Programs) Close() error {
	for _, r := range ps.reloads {
		socket.Close(r.opened)
	}
	ps.reloads = nil
	if ps.manager != nil {
		ps.manager.onUp = nil
	}
	return ps.server.Close()
}
