package drill

import (
	"errors"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
)

// file is a umad file, with the names of its agents.
type file struct {
	*umad.File
	name   string
	closed bool
	agents [umad.MaxAgents]string
}

func (f *file) register(a *agent, r mad.Registration) (err error) {
	if r.Service != nil && r.Service.Class == 0 { // In a file's registration, class 0 stands for none.
		r.Service = nil
	}
	if a.slot, err = f.Register(r); err == nil {
		f.agents[a.slot] = a.name
	}
	return err
}

func (n *node) open(vs values) error {
	name := vs["file"].text
	if err := n.files.checkNew("file", name); err != nil {
		return err
	}
	n.files.add(name, &file{File: umad.Open(n.layer, nil), name: name})
	return nil
}

func (n *node) findFile(vs values) (*file, error) {
	f, err := n.files.find(vs, "file")
	if err == nil && f.closed {
		return nil, mistake("file %q is closed", f.name).Remedy("open another under a new name")
	}
	return f, err
}

func (n *node) close(vs values) error {
	f, err := n.findFile(vs)
	if err != nil {
		return err
	}
	n.release()
	f.Close()
	f.closed = true
	return nil
}

func (n *node) write(vs values) error {
	a, err := n.findAgent(vs)
	if err != nil {
		return err
	}
	if a.file == nil {
		return mistake("agent %q has no file", a.name).Remedy("use send in place of write")
	}
	_, bytes, err := n.outbound(vs)
	if err != nil {
		return err
	}
	size := vs.number("size", uint64(len(bytes)))
	if size > uint64(len(bytes)) {
		return vs["size"].wrong().Remedy("the line describes only %d bytes", len(bytes))
	}
	n.succeeded(a.file.Write(a.slot, vs.sendOptions(), bytes[:size]))
	return nil
}

func (n *node) read(vs values) error {
	f, err := n.findFile(vs)
	if err != nil {
		return err
	}
	size := int(vs.number("size", wire.MADSize))
	n.buffer = slices.Grow(n.buffer, size)
	buffer := n.buffer[:size]
	p, err := f.Read(buffer)
	var errno string
	switch {
	case errors.Is(err, umad.ErrShortBuffer):
		errno, buffer = "ENOSPC", buffer[:wire.MADSize]
	case !n.succeeded(err):
		return nil
	case p.TimedOut:
		errno, buffer = "ETIMEDOUT", buffer[:p.Size()]
	default:
		buffer = buffer[:p.Size()]
	}
	n.report("read agent=%s%s size=%d%s", f.agents[p.Agent], nonZero(" errno=%s", errno), p.Size(), n.formatMessage(p.Peer, buffer))
	return nil
}
