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

// line is the connection from one image of a process: exec closes it, and the new image makes another.
type line struct {
	clock *Clock
	fd    int
	// peer is the real id of the process.
	peer int
	// lifeline is a pipe whose closing makes the kernel kill the process, which so cannot outlive the simulator.
	lifeline int
	// watchlist is an epoll set of what the idle process waits on. Copies of the descriptors themselves would not do:
	// a fork by another run of this program could keep a pipe open for a moment longer.
	watchlist int
	hello     *hello
	process   *process
}

type hello struct {
	fresh    bool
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
		c.welcome(fd, peer)
	}
}

func (c *Clock) welcome(fd, peer int) {
	l := &line{clock: c, fd: fd, peer: peer, lifeline: -1, watchlist: -1}
	if c.Loop.Watch(fd, l.receive) != nil {
		socket.Close(fd)
		return
	}
	c.strangers = append(c.strangers, l)
}

func (c *Clock) fail(cause error) {
	if c.err == nil {
		c.err = fmt.Errorf(`cannot follow %d processes: %w; run fewer at once, or raise "ulimit -n"`, len(c.processes)+1, cause)
	}
}

func (l *line) receive() {
	c := l.clock
	n, controlSize, flags, _, err := unix.Recvmsg(l.fd, c.in, c.control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return
	}
	fds := descriptorsIn(c.control[:controlSize])
	if flags&unix.MSG_CTRUNC != 0 {
		c.fail(unix.EMFILE)
	}
	if n >= requestSize {
		r := decodeRequest(c.in[:n])
		if r.fds = fds; l.handle(r) {
			return
		}
	}
	socket.Close(fds...)
	if n > 0 || l.process == nil {
		l.close()
	} else {
		l.hangUp() // It is ending or changing its image, and must not be killed for that.
	}
}

func descriptorsIn(control []byte) []int {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return nil
	}
	fds, _ := unix.ParseUnixRights(&messages[0]) // Nothing else is asked for.
	return fds
}

// handle reports whether the request keeps to the protocol. If so its descriptors are taken.
func (l *line) handle(r request) bool {
	c := l.clock
	if l.hello != nil {
		return len(r.fds) == 0 && l.process != nil && l.process == c.turn && l.process.serve(r)
	}
	if r.op != opHello || len(r.fds) != helloFDs {
		return false
	}
	l.lifeline, l.watchlist, l.hello = r.fds[0], r.fds[1], &hello{fresh: r.flag, selector: string(r.tail)}
	if p := c.findReal(l.peer); p != nil {
		p.attach(l)
	} else {
		c.runSoon() // If no parent claims it, it has joined from outside.
	}
	return true
}

func (l *line) send(r reply) {
	c := l.clock
	c.out = r.append(c.out[:0], c.Engine.Now())
	if l.fd >= 0 {
		_ = unix.Send(l.fd, c.out, unix.MSG_NOSIGNAL) // If the process has died, its end will be seen.
	}
}

func (l *line) hangUp() {
	if l.fd >= 0 {
		l.clock.Loop.Unwatch(l.fd)
		socket.Close(l.fd)
		l.fd = -1
	}
}

// close kills the process, if it still has the image that made the line.
func (l *line) close() {
	l.hangUp()
	if l.lifeline >= 0 {
		socket.Close(l.lifeline, l.watchlist)
		l.lifeline, l.watchlist = -1, -1
	}
	l.clock.forget(l)
}

func (c *Clock) forget(l *line) {
	c.strangers = slices.DeleteFunc(c.strangers, func(other *line) bool { return other == l })
}

// introduced returns the line of the first stranger that has said hello and fits, or nil.
func (c *Clock) introduced(fits func(*line) bool) *line {
	if i := slices.IndexFunc(c.strangers, func(l *line) bool { return l.hello != nil && fits(l) }); i >= 0 {
		return c.strangers[i]
	}
	return nil
}
