package hca_test

import (
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

const (
	anyAccess  = hca.LocalWrite | hca.RemoteWrite | hca.RemoteRead | hca.RemoteAtomic
	memorySize = 1 << 18
	testQKey   = 0x1234
)

// tester is what the rig needs of a test or of a property's run.
type tester interface {
	require.TestingT
	Helper()
}

// rig is two hosts on a switch, each with one QP that is ready to send to the other's.
type rig struct {
	t    tester
	bed  *testbed.Testbed
	a, b *side
}

type side struct {
	t          tester
	hca        *hca.HCA
	context    *hca.Context
	pd         *hca.PD
	cq         *hca.CQ
	qp         *hca.QP
	memory     []byte
	mr         *hca.MR
	ah         *hca.AH
	attributes hca.Attributes
	peer       *side
	events     []hca.EventKind
}

// rigSetup changes what is usual: RC with an MTU of 256, between ConnectX-3s.
type rigSetup struct {
	transport wire.Transport
	seed      sim.Seed
	hca       hca.Config
	cqEntries int
	// paths, if given, puts the hosts on two switches, with a cable of each delay between those and adaptive routing over them.
	paths      []sim.Duration
	qp         func(*hca.QPConfig)
	attributes func(*hca.Attributes)
}

func newRig(t tester, setup rigSetup) *rig {
	t.Helper()
	topology, err := topo.Star("a", "b")
	var adaptive testbed.AdaptiveRouting
	if setup.paths != nil {
		links := []topo.Link{{A: "a", PortA: 1, B: "left", PortB: 1}, {A: "b", PortA: 1, B: "right", PortB: 1}}
		for i, delay := range setup.paths {
			links = append(links, topo.Link{A: "left", PortA: wire.PortNum(2 + i), B: "right", PortB: wire.PortNum(2 + i), Delay: delay})
		}
		topology, err = topo.Cables([]string{"left", "right"}, links)
		adaptive.SLs, setup.hca.Model = wire.AllSLs, hca.ConnectX5
	}
	require.NoError(t, err)
	bed, err := testbed.New(topology, testbed.Options{
		Adaptive: adaptive,
		Fabric:   fabric.Config{Seed: setup.seed, Link: wire.LinkRate{Width: 4, Speed: wire.QDR}},
		Node:     func(_ *topo.Node, c *testbed.NodeConfig) { c.HCA = setup.hca },
	})
	require.NoError(t, err)
	require.NoError(t, bed.BringUp())
	hosts := topology.OfType(wire.CA)
	r := &rig{t: t, bed: bed, a: openSide(t, bed.HCA(hosts[0].Index()), &setup), b: openSide(t, bed.HCA(hosts[1].Index()), &setup)}
	r.a.connect(r.b, &setup)
	r.b.connect(r.a, &setup)
	return r
}

func openSide(t tester, h *hca.HCA, setup *rigSetup) *side {
	s := &side{t: t, hca: h, context: h.Open(), memory: make([]byte, memorySize)}
	s.context.OnEvent(func(e hca.Event) { s.events = append(s.events, e.Kind) })
	var err error
	s.pd, err = s.context.AllocPD()
	require.NoError(t, err)
	s.mr, err = s.pd.RegisterMR(s.memory, anyAccess)
	require.NoError(t, err)
	if setup.cqEntries == 0 {
		setup.cqEntries = 1000
	}
	s.cq, err = s.context.CreateCQ(setup.cqEntries)
	require.NoError(t, err)
	config := hca.QPConfig{
		Transport: setup.transport, SendCQ: s.cq, RecvCQ: s.cq, SignalAll: true,
		Capacity: hca.Capacity{Sends: 100, Receives: 100, SendSGEs: 3, RecvSGEs: 3, Inline: 236},
	}
	if setup.qp != nil {
		setup.qp(&config)
	}
	s.qp, err = s.pd.CreateQP(config)
	require.NoError(t, err)
	return s
}

func (s *side) connect(peer *side, setup *rigSetup) {
	const nearWrap = 1<<24 - 5
	s.peer, s.attributes = peer, hca.Attributes{
		Port: 1, QKey: testQKey, Access: anyAccess, Route: hca.Route{DLID: peer.hca.Node().Port(1).LID()}, MTU: wire.MTU256,
		DestQP: peer.qp.Number(), RecvPSN: nearWrap, SendPSN: nearWrap, RNRTimer: 12, Timeout: 14, Retries: 7, RNRRetries: 7,
	}
	if setup.attributes != nil {
		setup.attributes(&s.attributes)
	}
	require.NoError(s.t, s.qp.Connect(s.attributes))
	var err error
	s.ah, err = s.pd.CreateAH(1, s.attributes.Route)
	require.NoError(s.t, err)
}

// run goes on until nothing is left to happen.
func (r *rig) run() {
	r.bed.Engine().Run(sim.Never)
	r.bed.Fabric().Check()
}

func (r *rig) now() sim.Duration { return sim.Duration(r.bed.Engine().Now()) }

// record returns the list that the events which a matcher selects are added to. Their packets are gone by then.
func (r *rig) record(matcher fabric.Matcher) *[]seen {
	list := new([]seen)
	r.bed.Fabric().Observe(matcher, func(e *fabric.Event) {
		s := seen{at: e.At, reason: e.Reason, method: e.Method}
		if e.Packet != nil {
			s.Headers, s.size = e.Packet.Headers, e.Packet.Len()
		}
		*list = append(*list, s)
	})
	return list
}

type seen struct {
	wire.Headers
	at     sim.Time
	size   int
	reason fabric.DropReason
	method fabric.PostMethod
}

// sent matches the packets that a side makes.
func (s *side) sent() fabric.Matcher {
	return fabric.On(fabric.Tx).Where(fabric.NodeField, uint64(s.hca.Node().Index()))
}

func (r *rig) inject(name string, fault fabric.PacketFault) *fabric.Fault {
	added, err := r.bed.Fabric().AddFault(name, fault)
	require.NoError(r.t, err)
	added.Start()
	return added
}

// lose drops so many of the packets that match, or with 0 all, after letting some through.
func (r *rig) lose(matcher fabric.Matcher, skip, times uint64) {
	r.inject("loss", fabric.PacketFault{Harm: fabric.Lose, Match: matcher, Skip: skip, Times: times, Rate: sim.Certain})
}

// request returns one whose local and remote memory are both at an offset.
func (s *side) request(opcode hca.Opcode, offset uint64, size uint32) hca.SendRequest {
	return hca.SendRequest{
		ID: offset, Opcode: opcode, List: []hca.SGE{s.mr.SGE(offset, size)},
		RemoteAddress: s.peer.mr.Address() + offset, RKey: s.peer.mr.RKey(), AH: s.ah, RemoteQP: s.peer.qp.Number(), QKey: testQKey,
	}
}

func (s *side) inline(opcode hca.Opcode, offset uint64, size uint32) hca.SendRequest {
	request := s.request(opcode, offset, size)
	request.Flags |= hca.Inline
	return request
}

func (s *side) post(requests ...hca.SendRequest) {
	s.t.Helper()
	require.NoError(s.t, s.qp.PostSend(requests...))
}

func (s *side) receive(offset uint64, size uint32) {
	s.t.Helper()
	require.NoError(s.t, s.qp.PostRecv(hca.RecvRequest{ID: offset, List: []hca.SGE{s.mr.SGE(offset, size)}}))
}

func (s *side) poll() []hca.Completion {
	completions := make([]hca.Completion, s.cq.Capacity()+1)
	return completions[:s.cq.Poll(completions)]
}

// statuses polls the CQ.
func (s *side) statuses() (statuses []hca.Status) {
	for _, c := range s.poll() {
		statuses = append(statuses, c.Status)
	}
	return statuses
}

// scramble fills the side's memory with bytes that no other has.
func (s *side) scramble() {
	random := sim.NewRand(0, s.hca.Node().Spec().String())
	for i := range s.memory {
		s.memory[i] = byte(random.Uint64())
	}
}
