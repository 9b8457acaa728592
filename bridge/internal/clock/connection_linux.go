package clock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/socket"
)

const socketFile = "clock.sock"

// connection comes from one image of a process: exec closes it, and the new image makes another.
type connection struct {
	clock *Clock
	fd    int
	// peer is the real id of the process.
	peer int
	// killPipe is a pipe whose closing makes the kernel kill the process, so that none outlives the simulator.
	killPipe int
	// watchlist is an epoll set of what the idle process waits on. Copies of the descriptors themselves would not do:
	// a fork by another run of this program could keep a pipe open for a moment longer.
	watchlist int
	// memory is that of the image, once it has asked whether it spins or has waited for a word to change.
	memory  *os.File
	hello   *hello
	process *process
}

// hello is the first request on a connection.
type hello struct {
	// newImage is set after exec, and not after fork.
	newImage bool
	selector string
}

// Socket returns the value for [Variable].
func (c *Clock) Socket() string { return filepath.Join(c.Folder, socketFile) }

func (c *Clock) listen() error {
	folder, err := os.Open(c.Folder)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if c.listener, err = socket.Listen(folder, socketFile, unix.SOCK_SEQPACKET); err != nil {
		return err
	}
	if err := c.Loop.Watch(c.listener, c.accept); err != nil {
		socket.Close(c.listener)
		return fmt.Errorf("cannot wait for programs: %w", err)
	}
	return nil
}

func (c *Clock) accept() {
	fd, peer, err := socket.Accept(c.listener)
	if socket.OutOfDescriptors(err) {
		c.fail(err)
	}
	if err == nil {
		c.addConnection(fd, peer)
	}
}

func (c *Clock) addConnection(fd, peer int) {
	conn := &connection{clock: c, fd: fd, peer: peer, killPipe: -1, watchlist: -1}
	if c.Loop.Watch(fd, conn.receive) != nil {
		socket.Close(fd)
		return
	}
	c.unclaimed = append(c.unclaimed, conn)
}

func (c *Clock) fail(cause error) {
	if c.err == nil {
		c.err = fmt.Errorf(`cannot follow %d processes: %w; run fewer at once, or raise "ulimit -n"`, len(c.processes)+1, cause)
	}
}

func (conn *connection) receive() {
	c := conn.clock
	n, controlSize, flags, _, err := unix.Recvmsg(conn.fd, c.in, c.control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return
	}
	fds := socket.Descriptors(c.control[:controlSize])
	if flags&unix.MSG_CTRUNC != 0 {
		c.fail(unix.EMFILE)
	}
	if n >= requestSize {
		r := decodeRequest(c.in[:n])
		if r.fds = fds; conn.handle(r) {
			return
		}
	}
	socket.Close(fds...)
	if n > 0 || conn.process == nil {
		conn.close()
	} else {
		conn.hangUp() // It is ending or changing its image, and must not be killed for that.
	}
}

// handle reports whether the request keeps to the protocol. If so its descriptors are taken.
func (conn *connection) handle(r request) bool {
	c := conn.clock
	if conn.hello != nil {
		hasTurn := conn.process != nil && conn.process == c.turn
		if hasTurn && (r.op == opSpin || r.op == opIdle) && len(r.fds) == 1 && conn.memory == nil {
			conn.memory, r.fds = os.NewFile(uintptr(r.fds[0]), "memory"), nil
		}
		return hasTurn && len(r.fds) == 0 && conn.process.serve(r)
	}
	if r.op != opHello || len(r.fds) != helloFDs {
		return false
	}
	conn.killPipe, conn.watchlist, conn.hello = r.fds[0], r.fds[1], &hello{newImage: r.flags&newImage != 0, selector: string(r.tail)}
	if p := c.findReal(conn.peer); p != nil {
		p.attach(conn)
	} else {
		c.runSoon() // If no parent claims it, it has joined from outside.
	}
	return true
}

func (conn *connection) send(r reply) {
	c := conn.clock
	c.out = r.append(c.out[:0], c.Engine.Now())
	if conn.fd >= 0 {
		_ = unix.Send(conn.fd, c.out, unix.MSG_NOSIGNAL) // If the process has died, its end will be seen.
	}
}

func (conn *connection) hangUp() {
	if conn.fd >= 0 {
		conn.clock.Loop.Unwatch(conn.fd)
		socket.Close(conn.fd)
		conn.fd = -1
	}
}

// close kills the process, if it still has the image that made the connection.
func (conn *connection) close() {
	conn.hangUp()
	if conn.killPipe >= 0 {
		socket.Close(conn.killPipe, conn.watchlist)
		conn.killPipe, conn.watchlist = -1, -1
	}
	_ = conn.memory.Close() // It fails only if there is none.
	conn.clock.removeUnclaimed(conn)
}

func (c *Clock) removeUnclaimed(conn *connection) {
	c.unclaimed = slices.DeleteFunc(c.unclaimed, func(other *connection) bool { return other == conn })
}

// findUnclaimed returns the first unclaimed connection that has said hello and fits, or nil.
func (c *Clock) findUnclaimed(fits func(*connection) bool) *connection {
	if i := slices.IndexFunc(c.unclaimed, func(conn *connection) bool { return conn.hello != nil && fits(conn) }); i >= 0 {
		return c.unclaimed[i]
	}
	return nil
}
