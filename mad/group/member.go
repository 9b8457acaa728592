package group

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// These are the times of Linux 6.1. Its ib_sa allows a join 3 s: it waits a tenth of that for each answer, and retries ten times.
// IPoIB then pauses before it joins again, and doubles that pause after each failure.
const (
	joinTimeout  = 300 * sim.Millisecond
	joinRetries  = 10
	firstBackoff = 2 * sim.Second
	lastBackoff  = 16 * sim.Second
)

// Host is how a [Member] reads its own port.
type Host struct {
	Layer *mad.Layer
	GUID  wire.GUID
	Info  func() attr.PortInfo
	PKeys func() []wire.PKey
}

// Member keeps a port in the groups that it has joined. Its methods are for its own node, or for the director at a stop.
// After a crash of the host it joins the same groups again, as IPoIB does at boot.
type Member struct {
	// OnChange, if not nil, is given a group's record whenever the SA accepts a join, or the port gives up or loses a membership.
	// The record's JoinState is what the port holds from then on.
	OnChange func(attr.MCMemberRecord)

	host    Host
	agent   *mad.Agent // Nil until the first join, and from a crash until the next.
	lastTID uint32
	wishes  []*wish
	stats   Stats
}

// Stats count the joins that a [Member] has sent of its own accord.
type Stats struct {
	Rejoins int64 // Those after a port event or a failure.
	Failed  int64 // Those of them that were refused or not answered.
}

// A wish is a group that the port wants to belong to.
type wish struct {
	request Request
	granted attr.MCMemberRecord // Its JoinState is 0 while the port is no member.
	key     keySlot             // Where the port held the group's P_Key when it last looked.
	backoff sim.Duration        // The pause after the next failure.
	timer   *sim.Timer
	send    *mad.Send // The member's own join that awaits its answer.
}

type keySlot struct {
	index int // Negative if the port is not in the partition.
	key   wire.PKey
}

func (w *wish) fulfilled() bool { return w.request.JoinState&^w.granted.JoinState == 0 }

// Channel is an agent through which a caller sends a first request, so that the caller sets its pace and sees its answer.
// The caller must pass each response on to [Member.Receive].
type Channel struct {
	Agent   *mad.Agent
	TID     wire.TID
	Options mad.SendOptions // The address is filled in.
}

// NewMember returns a member of no group.
func NewMember(host Host) *Member { return &Member{host: host} }

// Stats returns the counts so far.
func (m *Member) Stats() Stats { return m.stats }

// Wants returns the states in which the member keeps its port in a group, or tries to.
func (m *Member) Wants(mgid wire.GID) attr.JoinState {
	if w := m.wishFor(mgid); w != nil {
		return w.request.JoinState
	}
	return 0
}

// Join asks the SA for a membership. If that fails, the member goes on asking by itself until [Member.Leave].
// The request's PortGID is filled in.
func (m *Member) Join(r Request, via Channel) (*mad.Send, error) {
	if err := m.register(); err != nil {
		return nil, err
	}
	w := m.wishFor(r.MGID)
	if w == nil {
		w = &wish{backoff: firstBackoff}
		w.timer, m.wishes = m.host.Layer.Node().NewTimer(func() { m.rejoin(w) }), append(m.wishes, w)
	}
	states := w.request.JoinState | r.JoinState
	if w.granted.JoinState == 0 { // Otherwise the terms that the SA has accepted are kept for rejoining.
		w.request, w.key = r, m.slotOf(r.PKey)
	}
	w.request.JoinState = states
	done := via.Options.Done
	via.Options.Done = func(result mad.Result) {
		if w.backOff(result); done != nil {
			done(result)
		}
	}
	return m.ask(wire.MethodSet, r, via)
}

// Leave gives up the states of a membership that the request names, and tells the SA once.
func (m *Member) Leave(r Request, via Channel) (*mad.Send, error) {
	if w := m.wishFor(r.MGID); w != nil {
		if w.request.JoinState &^= r.JoinState; w.request.JoinState == 0 {
			m.wishes = slices.DeleteFunc(m.wishes, func(other *wish) bool { return other == w })
			w.stop()
		}
		m.keepStates(w, w.request.JoinState)
	}
	return m.ask(wire.MethodDelete, r, via)
}

// Receive takes a response of the SA.
func (m *Member) Receive(r mad.Received) {
	if r.Request == nil || r.MAD.Method() != wire.MethodGetResp || r.MAD.Status() != 0 {
		return
	}
	var record attr.MCMemberRecord
	attr.Decode(&record, r.MAD.SAData())
	if w := m.wishFor(record.MGID); w != nil && record.MLID.IsMulticast() && record.MTU.Valid() {
		record.JoinState &= w.request.JoinState
		w.granted, w.backoff = record, firstBackoff
		m.announce(w)
	}
}

// Reset is for the events after which the SA may not know the port's memberships: ClientReregister, another SM or LID,
// and a link that goes down or comes up. The member counts them as lost, and joins again as soon as the port is Active.
func (m *Member) Reset() {
	for _, w := range m.wishes {
		m.reset(w)
	}
}

// CheckPKeys is for when the port's P_Key table has changed. It resets the memberships whose key has come, gone, moved or changed.
func (m *Member) CheckPKeys() {
	for _, w := range m.wishes {
		if slot := m.slotOf(w.request.PKey); slot != w.key {
			w.key = slot
			m.reset(w)
		}
	}
}

func (m *Member) reset(w *wish) {
	w.stop()
	m.keepStates(w, 0)
	w.backoff = firstBackoff
	w.timer.Start(0) // One SMP can cause several events, and they share one join.
}

// register gives the member an agent, unless it has one. The agent also tells the member when its host crashes.
func (m *Member) register() (err error) {
	if m.agent == nil {
		m.agent, err = m.host.Layer.Register(mad.Registration{QP: wire.QP1, Receive: m.Receive, Crashed: m.crash})
	}
	return err
}

func (m *Member) crash() {
	m.agent = nil
	m.Reset()
}

func (w *wish) stop() {
	if w.timer.Stop(); w.send != nil {
		_ = w.send.Cancel() // It fails only if the send is ending anyway.
		w.send = nil
	}
}

// keepStates takes away the granted states other than those given.
func (m *Member) keepStates(w *wish, states attr.JoinState) {
	if w.granted.JoinState&^states != 0 {
		w.granted.JoinState &= states
		m.announce(w)
	}
}

func (m *Member) announce(w *wish) {
	if m.OnChange != nil {
		m.OnChange(w.granted)
	}
}

// rejoin sends a join of the member's own. A port that is not Active, or lacks the group's key, waits for the event that changes that.
func (m *Member) rejoin(w *wish) {
	if w.fulfilled() || w.send != nil || w.key.index < 0 || m.host.Info().State != wire.PortActive {
		return
	}
	if m.register() != nil {
		w.backOff(mad.Result{Status: mad.Failed})
		return
	}
	m.lastTID++
	m.stats.Rejoins++
	var send *mad.Send
	ended := func(result mad.Result) {
		if w.send != send || result.Status == mad.Flushed {
			return
		}
		if w.send = nil; !w.fulfilled() {
			m.stats.Failed++
		}
		w.backOff(result)
	}
	options := mad.SendOptions{Timeout: joinTimeout, Retries: joinRetries, Done: ended}
	send, err := m.ask(wire.MethodSet, w.request, Channel{m.agent, m.agent.TID(m.lastTID), options})
	if w.send = send; err != nil {
		ended(mad.Result{Status: mad.Failed})
	}
}

// backOff follows the end of a join. Unless the port has got what it wants, it has the member try again after a pause.
func (w *wish) backOff(result mad.Result) {
	if result.Status != mad.Flushed && !w.fulfilled() && !w.timer.Running() {
		w.timer.Start(w.backoff)
		w.backoff = min(2*w.backoff, lastBackoff)
	}
}

func (m *Member) ask(method wire.Method, r Request, via Channel) (*mad.Send, error) {
	info := m.host.Info()
	r.PortGID = wire.NewGID(info.GIDPrefix, m.host.GUID)
	request := wire.NewMAD(wire.MADHeader{Class: wire.ClassSA, Method: method, TID: via.TID, Attribute: wire.AttrMCMemberRecord})
	request.SetSA(wire.SAHeader{ComponentMask: r.Components})
	attr.Encode(&r.MCMemberRecord, request.SAData())
	via.Options.To = mad.Address{LID: info.SMLID, QP: wire.QP1, SL: info.SMSL, PKeyIndex: uint16(max(m.slotOf(wire.DefaultPartition).index, 0))}
	return via.Agent.Send(&request, via.Options)
}

func (m *Member) wishFor(mgid wire.GID) *wish {
	if i := slices.IndexFunc(m.wishes, func(w *wish) bool { return w.request.MGID == mgid }); i >= 0 {
		return m.wishes[i]
	}
	return nil
}

func (m *Member) slotOf(partition wire.PKey) keySlot {
	for index, key := range m.host.PKeys() {
		if key.Partition() == partition.Partition() {
			return keySlot{index, key}
		}
	}
	return keySlot{index: -1}
}
