package steps

import (
	"bytes"
	"errors"
	"io"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
	"github.com/ibfab/ibfab/rmpp"
)

// madClient is an agent in the kernel or behind a umad file.
type madClient interface {
	id() mad.AgentID
	// send sends a message with the headers of a MAD: by RMPP or, if the agent has none, as one plain MAD.
	send(header *wire.MAD, data payload, o mad.SendOptions) error
}

// plainMAD returns a message as one MAD.
func plainMAD(header *wire.MAD, data payload) (*wire.MAD, error) {
	var m wire.MAD
	room := m[copy(m[:], header[:header.Class().DataOffset()]):]
	if data.size > int64(len(room)) {
		return nil, errors.New("the data does not fit one MAD, and the node has rmpp: false")
	}
	m.SetRMPP(wire.RMPPHeader{})
	_, err := io.ReadFull(data.reader(), room[:data.size])
	return &m, err
}

type kernelClient struct {
	agent *mad.Agent
}

func newKernelClient(layer *mad.Layer, r mad.Registration) (madClient, error) {
	agent, err := layer.Register(r)
	return kernelClient{agent}, err
}

func (k kernelClient) id() mad.AgentID { return k.agent.ID() }

func (k kernelClient) send(header *wire.MAD, data payload, o mad.SendOptions) error {
	if !k.agent.StackRMPP() {
		m, err := plainMAD(header, data)
		if err == nil {
			_, err = k.agent.Send(m, o)
		}
		return err
	}
	_, err := k.agent.SendMessage(rmpp.NewComputedMessage(header, data.size, data.pattern.fill), o)
	return err
}

// fileClient is a program that reads its file as soon as it can.
type fileClient struct {
	file    *umad.File
	agent   umad.AgentID
	stack   bool
	receive func(mad.Received)
}

func newFileClient(layer *mad.Layer, r mad.Registration) (madClient, error) {
	f := &fileClient{stack: r.RMPPVersion != 0, receive: r.Receive}
	f.file, r.Receive = umad.Open(layer, f.read), nil
	var err error
	f.agent, err = f.file.Register(r)
	return f, err
}

func (f *fileClient) id() mad.AgentID { return f.file.LayerID(f.agent) }

func (f *fileClient) read() {
	if p, err := f.file.Next(); err == nil && !p.TimedOut { // The end of the write has told of a timeout already.
		f.receive(mad.Received{From: p.Peer, MAD: &p.MAD, Message: p.Message})
	}
}

func (f *fileClient) send(header *wire.MAD, data payload, o mad.SendOptions) error {
	if !f.stack {
		m, err := plainMAD(header, data)
		if err != nil {
			return err
		}
		return f.file.Write(f.agent, o, m[:])
	}
	m := *header
	m.SetRMPP(wire.RMPPHeader{Flags: wire.RMPPActive})
	return f.file.WriteFrom(f.agent, o, io.MultiReader(bytes.NewReader(m[:m.Class().DataOffset()]), data.reader()))
}
