package cm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/scenarios/testbed"
	"github.com/ibfab/ibfab/sim"
)

const service wire.ServiceID = 0x1234

// rig is two hosts on a switch, of which b listens. It keeps a transcript of what they send and what they are told.
type rig struct {
	*testbed.Testbed
	tb    testing.TB
	a, b  *host
	lines []string
	last  sim.Duration
}

// host answers each event in the obvious way, unless a test has put a reaction of its own in on.
type host struct {
	*cm.Manager
	rig     *rig
	name    string
	port    topo.Endpoint
	adapter *hca.HCA
	on      map[cm.EventKind]func(cm.Event)
	conn    *cm.Conn // The latest.
	lastQP  wire.QPN
	sent    []wire.MAD
}

func newRig(tb testing.TB, seed sim.Seed) *rig {
	tb.Helper()
	r := &rig{Testbed: must(testbed.New(must(topo.Star("a", "b")), testbed.Options{Fabric: fabric.Config{Seed: seed}})), tb: tb}
	require.NoError(tb, r.BringUp())
	r.a, r.b = r.newHost("a"), r.newHost("b")
	must(r.b.Listen(service, r.b.handle))
	return r
}

func (r *rig) newHost(name string) *host {
	h := &host{rig: r, name: name, port: must(r.Topology().SelectPort(name)), on: map[cm.EventKind]func(cm.Event){}, lastQP: 0x100}
	h.adapter = r.HCA(h.port.Node)
	h.Manager = must(h.adapter.CM())
	must(r.MAD(h.port).Snoop(mad.SnoopRegistration{QP: wire.QP1, Points: mad.SendCompletions, Send: func(seen mad.Snooped) {
		h.sent = append(h.sent, seen.MAD)
	}}))
	return h
}

// transcribe also has each MAD noted as it leaves its host.
func (r *rig) transcribe() {
	r.Fabric().Observe(fabric.Matcher{}.Where(fabric.EventField, uint64(fabric.Post)), func(e *fabric.Event) {
		words := strings.Fields(attr.Describe(e.MAD.Header()))
		r.note("%s>%s", r.Topology().Node(e.Node).Description(), strings.ToUpper(words[2]))
	})
}

// note adds to the transcript, with the time in seconds if a millisecond has passed.
func (r *rig) note(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if now := sim.Duration(r.Engine().Now()) / sim.Millisecond * sim.Millisecond; now != r.last {
		r.last, line = now, fmt.Sprintf("[%.3f] %s", now.Seconds(), line)
	}
	r.lines = append(r.lines, line)
}

func (h *host) offer() cm.Offer {
	h.lastQP++
	return cm.Offer{QP: h.lastQP}
}

func (h *host) handle(e cm.Event) {
	detail := map[cm.EventKind]string{cm.Rejected: fmt.Sprintf(" (%v)", e.Reason), cm.Answered: fmt.Sprintf(" (%v)", e.Status)}
	h.rig.note("%s %v%s", h.name, e.Kind, detail[e.Kind])
	h.conn = e.Conn
	if react, own := h.on[e.Kind]; own {
		react(e)
	} else {
		h.oblige(e)
	}
}

func (h *host) oblige(e cm.Event) {
	var err error
	switch e.Kind {
	case cm.Requested:
		err = e.Conn.Accept(h.offer(), nil)
	case cm.Accepted:
		err = e.Conn.Confirm(nil)
	case cm.DisconnectRequested:
		err = e.Conn.Disconnect(nil)
	case cm.Asked:
		err = e.Conn.Answer(0x77, 0x1234567, nil)
	}
	require.NoError(h.rig.tb, err)
}

func ignore(cm.Event) {}

// request returns what a asks of b.
func (r *rig) request() cm.Request {
	path, _ := r.PathRecord(r.a.port, r.b.port)
	return cm.Request{Service: service, Path: path, Transport: wire.RC, Offer: r.a.offer()}
}

func (r *rig) connect(changes ...func(*cm.Request)) *cm.Conn {
	request, conn := r.request(), r.a.NewConn(r.a.handle)
	for _, change := range changes {
		change(&request)
	}
	require.NoError(r.tb, conn.Connect(request))
	return conn
}

func twoRetries(r *cm.Request) { r.Patience = cm.Patience{Timeout: 20, Retries: 2} }

// harm adds a fault for the first so many messages of a kind, or for all with 0.
func (r *rig) harm(harm fabric.Harm, message wire.Attribute, times uint64, by sim.Duration) {
	match := fabric.Matcher{}.Where(fabric.MADAttrField, uint64(message))
	fault := fabric.PacketFault{Harm: harm, Match: match, Times: times, By: by, Rate: sim.Certain}
	must(r.Fabric().AddFault(fmt.Sprint(harm, message), fault)).Start()
}

func (r *rig) lose(message wire.Attribute, times uint64) { r.harm(fabric.Lose, message, times, 0) }

// forge sends b a MAD from a's port, by an agent of the test's own.
func (r *rig) forge(m wire.MAD) {
	agent := must(r.MAD(r.a.port).Register(mad.Registration{QP: wire.QP1}))
	must(agent.Send(&m, mad.SendOptions{To: mad.Address{LID: r.LID(r.b.port), QP: wire.QP1}}))
	r.RunFor(100 * sim.Microsecond)
}

func (h *host) lastSent() attr.CMMessage { return attr.DecodeCM(&h.sent[len(h.sent)-1]) }
