// Package umad is the file through which programs use a port's MAD layer, behaving as Linux's /dev/infiniband/umadN.
//
// A [File] holds agents. One write is one message of any size, and one read returns one. The only end of a write that
// can be read is a timeout.
//
// Limitations: a file never blocks, and its calls take Go values. The layouts of Linux's ioctls and of the header that
// precedes each message are left to whoever serves real programs.
package umad

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/mad"
)

// MaxAgents is the most agents that a file holds at once.
const MaxAgents = 32

// The errors of a file other than [mad.ErrInvalid] and [mad.ErrNoRoom], after the errno that Linux gives.
var (
	ErrEmpty       = errors.New("umad: nothing to read")          // EAGAIN
	ErrNoAgent     = errors.New("umad: no such agent")            // EIO
	ErrShortBuffer = errors.New("umad: the message does not fit") // ENOSPC
)

// AgentID names an agent within its file. It is the lowest that was free, and not the layer's [mad.AgentID].
type AgentID int

// File is an open umad file.
type File struct {
	layer    *mad.Layer
	readable func()
	agents   [MaxAgents]*mad.Agent
	writes   map[writeKey]int // How many of each are not yet done.
	queue    []*Packet
	closed   bool
}

// Open opens a file on a port. Readable, if not nil, is called each time a packet is queued, and may use the file.
func Open(layer *mad.Layer, readable func()) *File {
	return &File{layer: layer, readable: readable, writes: map[writeKey]int{}}
}

// Register adds an agent whose messages queue on the file, so r.Receive must be nil.
// A crash of the host closes the file, and then calls r.Crashed.
func (f *File) Register(r mad.Registration) (AgentID, error) {
	id := AgentID(slices.Index(f.agents[:], nil))
	switch {
	case f.closed:
		return 0, fmt.Errorf("%w: the file is closed", mad.ErrInvalid)
	case r.Receive != nil:
		return 0, fmt.Errorf("%w: an agent of a file receives by reading", mad.ErrInvalid)
	case id < 0:
		return 0, fmt.Errorf("%w: the file has %d agents", mad.ErrNoRoom, MaxAgents)
	}
	r.Receive = func(received mad.Received) { f.queueReceived(id, received) }
	crashed := r.Crashed
	r.Crashed = func() {
		f.Close()
		if crashed != nil {
			crashed()
		}
	}
	agent, err := f.layer.Register(r)
	if err != nil {
		return 0, err
	}
	f.agents[id] = agent
	return id, nil
}

// Unregister removes an agent and ends its writes. What is queued for it can still be read.
func (f *File) Unregister(id AgentID) error {
	agent := f.agent(id)
	if agent == nil {
		return fmt.Errorf("%w: the file has no agent %d", mad.ErrInvalid, id)
	}
	f.agents[id] = nil
	agent.Unregister()
	return nil
}

// LayerID returns the number that the layer knows an agent by, which is the high half of its requests' TIDs.
// It is 0 if the file has no such agent.
func (f *File) LayerID(id AgentID) mad.AgentID {
	if agent := f.agent(id); agent != nil {
		return agent.ID()
	}
	return 0
}

// Close unregisters every agent and discards what was not read.
func (f *File) Close() {
	agents := f.agents
	f.agents, f.queue, f.closed = [MaxAgents]*mad.Agent{}, nil, true
	for _, agent := range agents {
		if agent != nil {
			agent.Unregister()
		}
	}
}

func (f *File) agent(id AgentID) *mad.Agent {
	if id < 0 || id >= MaxAgents {
		return nil
	}
	return f.agents[id]
}
