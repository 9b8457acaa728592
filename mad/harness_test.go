package mad_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/sim"
)

// posted is a MAD that a layer gave its device.
type posted struct {
	qp  wire.QPN
	to  mad.Address
	mad wire.MAD
}

// port is a layer on a device that a test works by hand.
type port struct {
	*mad.Layer
	engine  *sim.Engine
	pending []posted // Not yet completed.
	buffer  []posted // What pending moves along, so that a benchmark does not measure its growth.
	refuse  bool
	process func(m, reply *wire.MAD) mad.Verdict
	onPost  func()
}

var errRefused = errors.New("refused")

const allPoints = mad.PostedSends | mad.RMPPSends | mad.SendCompletions | mad.RMPPSendCompletions | mad.Recvs | mad.RMPPRecvs

var profiles = []rmpp.Profile{rmpp.Linux(), rmpp.Mended(), rmpp.OpenIB2005()}

func newPort(config mad.Config) *port { return newPortAt(mad.Place{}, config) }

func newPortAt(place mad.Place, config mad.Config) *port {
	return newPortOn(sim.NewEngine(1, sim.Microsecond), place, config)
}

func newPortOn(engine *sim.Engine, place mad.Place, config mad.Config) *port {
	p := &port{engine: engine}
	p.Layer = mad.New(engine.Node(0), p, place, config)
	return p
}

func (p *port) Post(qp wire.QPN, to mad.Address, m *wire.MAD) error {
	if p.refuse {
		return errRefused
	}
	if len(p.pending) == cap(p.pending) {
		p.buffer = slices.Grow(p.buffer[:0], 4*len(p.pending)+4)
		p.pending = append(p.buffer, p.pending...)
	}
	p.pending = append(p.pending, posted{qp, to, *m})
	if p.onPost != nil {
		p.onPost()
	}
	return nil
}

func (p *port) Process(_ mad.Address, m, reply *wire.MAD) mad.Verdict {
	if p.process == nil {
		return mad.Declined
	}
	return p.process(m, reply)
}

// completeOne completes the oldest MAD and returns it.
func (p *port) completeOne() posted {
	oldest := p.pending[0]
	p.pending = p.pending[1:]
	p.Complete(oldest.qp, mad.Completion{})
	return oldest
}

// drain completes every MAD, and those that this causes, and returns them.
func (p *port) drain() (sent []posted) {
	for len(p.pending) > 0 {
		sent = append(sent, p.completeOne())
	}
	return sent
}

func (p *port) wait(d sim.Duration) { p.engine.Run(p.engine.Now().Add(d + sim.Picosecond)) }

func (p *port) register(tb testing.TB, r mad.Registration) *mad.Agent {
	tb.Helper()
	a, err := p.Register(r)
	require.NoError(tb, err)
	return a
}

var peer = mad.Address{LID: 2, QP: wire.QP1}

func newMAD(class wire.Class, method wire.Method, tid wire.TID) *wire.MAD {
	m := new(wire.MAD)
	m.SetHeader(wire.MADHeader{
		BaseVersion: wire.BaseVersion, Class: class, ClassVersion: class.Version(), Method: method, TID: tid, Attribute: wire.AttrNodeInfo,
	})
	return m
}

func directed(tid wire.TID, exits ...wire.PortNum) *wire.MAD {
	m := newMAD(wire.ClassSubnDirected, wire.MethodGet, tid)
	m.SetRoute(wire.PermissiveLID, exits, wire.PermissiveLID)
	return m
}

func saMessage(tid wire.TID, data []byte) *rmpp.Message {
	return rmpp.NewMessage(newMAD(wire.ClassSA, wire.MethodGetMulti, tid), data)
}

func saClient(receive func(mad.Received)) mad.Registration {
	return mad.Registration{QP: wire.QP1, RMPPVersion: 1, Receive: receive}
}

func saServer(receive func(mad.Received)) mad.Registration {
	r := saClient(receive)
	r.Service = &mad.Service{Class: wire.ClassSA, Version: 2, Methods: []wire.Method{wire.MethodGetMulti}}
	return r
}

// answer is a device's agent that answers every Get.
func answer(m, reply *wire.MAD) mad.Verdict {
	if m.Method() != wire.MethodGet {
		return mad.Declined
	}
	*reply = *m
	reply.SetMethod(wire.MethodGetResp)
	return mad.Replied
}

// shuttle carries MADs both ways, at once and without loss, until there are none.
func shuttle(a, b *port) {
	sent := new(posted)
	for len(a.pending)+len(b.pending) > 0 {
		for _, way := range [][2]*port{{a, b}, {b, a}} {
			if len(way[0].pending) > 0 {
				*sent = way[0].completeOne()
				way[1].Receive(sent.qp, peer, &sent.mad)
			}
		}
	}
}
