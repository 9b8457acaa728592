package drill

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
	"github.com/ibfab/ibfab/rmpp"
)

// agent is a client of the layer: the application's own, or one of a file.
type agent struct {
	name string
	id   mad.AgentID

	kernel *mad.Agent // Nil for an agent of a file, and once it has unregistered.
	file   *file
	slot   umad.AgentID
}

// send is a send line.
type send struct {
	handle *mad.Send // Nil if the layer refused it.
}

func (n *node) register(vs values) error {
	a := &agent{name: vs["agent"].text, id: mad.AgentID(len(n.agents.names) + 1)}
	if err := n.agents.checkNew("agent", a.name); err != nil {
		return err
	}
	if !unicode.IsLetter([]rune(a.name)[0]) || strings.Contains(a.name, ":") {
		return vs["agent"].wrong().Remedy("start the name with a letter, and put no colon in it")
	}
	r, err := vs.registration()
	if err != nil {
		return err
	}
	if vs.has("file") {
		if a.file, err = n.findFile(vs); err != nil {
			return err
		}
		err = a.file.register(a, r)
	} else {
		r.Receive = func(received mad.Received) { n.reportReceived(a, received) }
		a.kernel, err = n.layer.Register(r)
	}
	if n.succeeded(err) {
		n.agents.add(a.name, a)
	}
	return nil
}

func (vs values) registration() (mad.Registration, error) {
	r := mad.Registration{QP: vs.qp("qp"), UserRMPP: vs.number("user-rmpp", 0) == 1}
	version, ok := parseNumber(cmp.Or(vs["rmpp"].text, "0"), math.MaxUint8)
	if !ok {
		return r, vs["rmpp"].notNumber(math.MaxUint8)
	}
	r.RMPPVersion = uint8(version)
	if !vs.has("class") && !vs.has("methods") {
		return r, nil
	}
	r.Service = &mad.Service{Class: vs.class(), Version: vs.version(), OUI: vs.oui()}
	methods, err := vs["methods"].bytes(math.MaxUint8, uint8(wire.ResponseBit-1))
	for _, method := range methods {
		r.Service.Methods = append(r.Service.Methods, wire.Method(method))
	}
	return r, err
}

// findAgent returns an agent that can be named. One of an open file can even after it has unregistered.
func (n *node) findAgent(vs values) (*agent, error) {
	a, err := n.agents.find(vs, "agent")
	if err == nil && a.kernel == nil && (a.file == nil || a.file.closed) {
		return nil, mistake("agent %q is gone", a.name).Remedy("register another under a new name")
	}
	return a, err
}

func (n *node) unregister(vs values) error {
	a, err := n.findAgent(vs)
	if err != nil {
		return err
	}
	n.release()
	if a.file != nil {
		n.succeeded(a.file.Unregister(a.slot))
		return nil
	}
	a.kernel.Unregister()
	a.kernel = nil
	return nil
}

// outbound reads what a send or a write describes, and returns all its bytes.
func (n *node) outbound(vs values) (*message, []byte, error) {
	m, err := n.describe(vs, true)
	if err != nil {
		return nil, nil, err
	}
	if n.sent += max(0, m.size()-wire.MADSize); n.sent > maxSent {
		return nil, nil, mistake("the drill is beyond the limit of %d bytes in messages of more than one MAD", maxSent).Remedy("shorten its messages")
	}
	segment, _, err := m.segmentRange(false)
	return m, m.encode(segment, m.size()), err
}

func (vs values) sendOptions() mad.SendOptions {
	return mad.SendOptions{To: vs.peer(), Timeout: milliseconds(vs.number("timeout", 0)), Retries: int(vs.number("retries", 0))}
}

func (n *node) send(vs values) error {
	a, err := n.findAgent(vs)
	if err != nil {
		return err
	}
	m, bytes, err := n.outbound(vs)
	if err != nil {
		return err
	}
	var first wire.MAD
	copy(first[:], bytes)
	id := cmp.Or(vs["id"].text, strconv.Itoa(len(n.sends.names)+1))
	if err := cmp.Or(a.checkSend(&first, m.whole), n.sends.checkNew("id", id)); err != nil {
		return err
	}

	s, o := new(send), vs.sendOptions()
	n.sends.add(id, s)
	o.Done = func(r mad.Result) {
		n.report("done agent=%s id=%s status=%v%s", a.name, id, r.Status, nonZero(" vendor=%d", r.Vendor))
	}
	switch {
	case m.whole:
		s.handle, err = a.kernel.SendMessage(rmpp.NewMessage(&first, bytes[m.header.Class.DataOffset():]), o)
	case len(bytes) > wire.MADSize: // The layer's types leave no way even to ask for it.
		err = mad.ErrInvalid
	default:
		s.handle, err = a.kernel.Send(&first, o)
	}
	if n.succeeded(err) {
		n.sendIDs[s.handle] = id
	}
	return nil
}

func (a *agent) checkSend(first *wire.MAD, whole bool) error {
	switch {
	case a.file != nil:
		return mistake("agent %q belongs to a file", a.name).Remedy("use write in place of send")
	case whole && !first.Class().HasRMPP():
		return mistake("class 0x%02x has no RMPP", first.Class()).Remedy("use 0x03, 0x06, 0x10, 0x12 or 0x30 to 0x4f")
	case !whole && first.IsRMPP() && a.kernel.StackRMPP():
		return mistake("agent %q leaves single RMPP MADs to the stack", a.name).
			Remedy("send rmpp=data without seg, or register with user-rmpp=1")
	}
	return nil
}

// modify also serves cancel, which has no timeout.
func (n *node) modify(vs values) error {
	s, err := n.sends.find(vs, "id")
	switch {
	case err != nil:
		return err
	case s.handle == nil:
		n.succeeded(mad.ErrInvalid)
	default:
		n.succeeded(s.handle.SetTimeout(milliseconds(vs.number("timeout", 0))))
	}
	return nil
}

func (n *node) reportReceived(a *agent, r mad.Received) {
	bytes := r.MAD[:]
	if r.Message != nil {
		bytes = make([]byte, r.Message.Size())
		_, _ = r.Message.ReadAt(bytes, 0) // It fails only for want of bytes.
	}
	n.report("recv agent=%s%s size=%d%s", a.name, nonZero(" id=%s", n.sendIDs[r.Request]), len(bytes), n.formatMessage(r.From, bytes))
}
