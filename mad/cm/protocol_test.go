package cm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/cm"
	"github.com/ibfab/ibfab/sim"
)

const handshake = "a>REQ, b requested, b>REP, a accepted, a>RTU, b established, "

// The times are Linux's, for rdma_cm's code 20 (4.096 s) on a path whose packets live for code 18 (1.024 s): the active
// end waits 4.096 + 2 × 1.024 s, the passive end 4.096 s, and the time-wait is 2 × 1.024 s.
var exchanges = []struct {
	name string
	play func(*rig)
	want string
}{
	{"the active end disconnects", func(r *rig) { check(connected(r).Disconnect(nil)) }, handshake +
		"[1.000] a>DREQ, b disconnect requested, b>DREP, a disconnected, [3.048] b time-wait over, a time-wait over"},
	{"the passive end disconnects", func(r *rig) { connected(r); check(r.b.conn.Disconnect(nil)) }, handshake +
		"[1.000] b>DREQ, a disconnect requested, a>DREP, b disconnected, [3.048] a time-wait over, b time-wait over"},
	{"the DREQs cross", func(r *rig) { check(connected(r).Disconnect(nil)); check(r.b.conn.Disconnect(nil)) }, handshake +
		"[1.000] a>DREQ, b>DREQ, a disconnect requested, a>DREP, b disconnect requested, b>DREP, [3.048] a time-wait over, b time-wait over"},
	{"a lost REQ", func(r *rig) { r.lose(wire.AttrREQ, 1); r.connect() },
		"a>REQ, [6.144] a>REQ, b requested, b>REP, a accepted, a>RTU, b established"},
	{"a lost REP", func(r *rig) { r.lose(wire.AttrREP, 1); r.connect() },
		"a>REQ, b requested, b>REP, [4.096] b>REP, a accepted, a>RTU, b established"},
	{"a repeated REQ does not bring the REP again", func(r *rig) { r.lose(wire.AttrREP, 2); r.connect() },
		"a>REQ, b requested, b>REP, [4.096] b>REP, [6.144] a>REQ, [8.192] b>REP, a accepted, a>RTU, b established"},
	{"a lost RTU", func(r *rig) { r.lose(wire.AttrRTU, 1); r.connect() },
		"a>REQ, b requested, b>REP, a accepted, a>RTU, [4.096] b>REP, a>RTU, b established"},
	{"a first packet stands in for the RTU", func(r *rig) { r.lose(wire.AttrRTU, 0); connected(r); r.b.conn.Establish(); r.b.conn.Establish() },
		"a>REQ, b requested, b>REP, a accepted, a>RTU, [1.000] b established"},
	{"a DREQ overtakes the RTU", func(r *rig) { r.lose(wire.AttrRTU, 0); check(connected(r).Disconnect(nil)) },
		"a>REQ, b requested, b>REP, a accepted, a>RTU, [1.000] a>DREQ, b disconnect requested, b>DREP, a disconnected, " +
			"[3.048] b time-wait over, a time-wait over"},
	{"no RTU arrives", func(r *rig) { r.lose(wire.AttrRTU, 0); r.connect(twoRetries) },
		"a>REQ, b requested, b>REP, a accepted, a>RTU, [4.096] b>REP, a>RTU, [8.192] b>REP, a>RTU, [12.288] b timed out"},
	{"no REQ arrives", func(r *rig) { r.lose(wire.AttrREQ, 0); r.connect(twoRetries) },
		"a>REQ, [6.144] a>REQ, [12.288] a>REQ, [18.432] a timed out"},
	{"a lost DREP, after the peer has forgotten", func(r *rig) { r.lose(wire.AttrDREP, 1); check(connected(r).Disconnect(nil)) }, handshake +
		"[1.000] a>DREQ, b disconnect requested, b>DREP, [3.048] b time-wait over, [7.144] a>DREQ, b>DREP, a disconnected, [9.192] a time-wait over"},
	{"a DREQ is repeated in the time-wait", func(r *rig) { r.harm(fabric.Duplicate, wire.AttrDREQ, 1, 0); check(connected(r).Disconnect(nil)) }, handshake +
		"[1.000] a>DREQ, b disconnect requested, b>DREP, b>DREP, a disconnected, [3.048] b time-wait over, a time-wait over"},
	{"a DREQ is repeated before it is answered", func(r *rig) {
		r.b.on[cm.DisconnectRequested] = ignore
		check(connected(r).Disconnect(nil))
		r.RunFor(9 * sim.Second)
		r.b.conn.Close()
	}, handshake + "[1.000] a>DREQ, b disconnect requested, [7.144] a>DREQ, [10.000] b>DREP, a disconnected, [12.048] a time-wait over"},
	{"no DREQ arrives", func(r *rig) { r.lose(wire.AttrDREQ, 0); check(connected(r, twoRetries).Disconnect(nil)) }, handshake +
		"[1.000] a>DREQ, [7.144] a>DREQ, [13.288] a>DREQ, [19.432] a timed out, [21.480] a time-wait over"},

	{"nobody listens", func(r *rig) { r.connect(func(q *cm.Request) { q.Service++ }) }, "a>REQ, b>REJ, a rejected (invalid service ID)"},
	{"the listener rejects", func(r *rig) { r.b.on[cm.Requested] = reject; r.connect() }, "a>REQ, b requested, b>REJ, a rejected (consumer defined)"},
	{"the active end rejects", func(r *rig) { r.a.on[cm.Accepted] = reject; r.connect() },
		"a>REQ, b requested, b>REP, a accepted, a>REJ, b rejected (consumer defined)"},
	{"the passive end rejects after its REP", func(r *rig) { r.lose(wire.AttrRTU, 0); connected(r); check(r.b.conn.Reject(nil)) },
		"a>REQ, b requested, b>REP, a accepted, a>RTU, [1.000] b>REJ, a rejected (consumer defined), [3.048] b time-wait over, a time-wait over"},
	{"the active end gives up", func(r *rig) { r.b.on[cm.Requested] = ignore; connected(r).Close() },
		"a>REQ, b requested, [1.000] a>REJ, b rejected (timeout)"},
	{"a program exits", func(r *rig) { connected(r).Close() }, handshake +
		"[1.000] a>DREQ, b disconnect requested, b>DREP, [3.048] b time-wait over"},
	{"a program that exits sends its DREQ once", func(r *rig) { r.lose(wire.AttrDREQ, 0); connected(r).Close() }, handshake + "[1.000] a>DREQ"},

	// Code 22 is 16.384 s, to which the waiting end adds 2.048 s for the path.
	{"an MRA puts the retries off", func(r *rig) { r.b.on[cm.Requested] = postpone(false); r.connect(twoRetries) },
		"a>REQ, b requested, b>MRA, a postponed, [18.432] a>REQ, b>MRA, [36.864] a>REQ, b>MRA, [55.296] a timed out"},
	{"an MRA only for a repeated REQ", func(r *rig) {
		r.b.on[cm.Requested] = postpone(true)
		r.connect()
		r.RunFor(20 * sim.Second)
		check(r.b.conn.Accept(r.b.offer(), nil))
	}, "a>REQ, b requested, [6.144] a>REQ, b>MRA, a postponed, [20.000] b>REP, a accepted, a>RTU, b established"},
	{"an MRA for a REP", func(r *rig) {
		r.a.on[cm.Accepted] = postpone(false)
		r.connect()
		r.RunFor(20 * sim.Second)
		check(r.a.conn.Confirm(nil))
	}, "a>REQ, b requested, b>REP, a accepted, a>MRA, b postponed, [18.432] b>REP, a>MRA, [20.000] a>RTU, b established"},

	{"the active host reboots and uses its QP again", func(r *rig) {
		connected(r)
		r.a.adapter.Crash()
		for range 2 {
			r.a.lastQP = 0x100
			connected(r)
		}
	}, handshake + "[1.000] a crashed, a>REQ, b>REJ, b>DREQ, a rejected (stale connection), a>DREP, b disconnected, [2.000] " +
		handshake + "[3.048] a time-wait over, b time-wait over"},
	{"the passive host reboots and uses its QP again", func(r *rig) {
		connected(r)
		r.b.adapter.Crash()
		r.b.lastQP = 0x100
		must(r.b.Listen(service, r.b.handle))
		r.connect()
	}, handshake + "[1.000] b crashed, b crashed, a>REQ, b requested, b>REP, a>REJ, a>DREQ, b rejected (stale connection), b>DREP, a disconnected, " +
		"[3.048] b time-wait over, a time-wait over, [7.144] a>REQ, b requested, b>REP, a accepted, a>RTU, b established"},
	{"a crash ends the retries and the listener", func(r *rig) { r.lose(wire.AttrREP, 1); connected(r); r.b.adapter.Crash() },
		"a>REQ, b requested, b>REP, [1.000] b crashed, b crashed, [6.144] a>REQ, b>REJ, a rejected (invalid service ID)"},

	{"SIDR", func(r *rig) { resolve(r, service) }, "a>SIDR_REQ, b asked, b>SIDR_REP, a answered (valid)"},
	{"SIDR for no service", func(r *rig) { resolve(r, 1) }, "a>SIDR_REQ, b>SIDR_REP, a answered (service ID not supported)"},
	{"SIDR refused", func(r *rig) { r.b.on[cm.Asked] = reject; resolve(r, service) }, "a>SIDR_REQ, b asked, b>SIDR_REP, a answered (rejected by the service)"},
	{"a lost SIDR reply", func(r *rig) { r.lose(wire.AttrSIDRREP, 1); resolve(r, service) },
		"a>SIDR_REQ, b asked, b>SIDR_REP, [4.096] a>SIDR_REQ, b asked, b>SIDR_REP, a answered (valid)"},
	{"a SIDR request is repeated while it waits", func(r *rig) { r.b.on[cm.Asked] = ignore; resolve(r, service) },
		"a>SIDR_REQ, b asked, [4.096] a>SIDR_REQ, [8.192] a>SIDR_REQ, [12.288] a timed out"},
}

// connected starts a connection, and lets a second pass.
func connected(r *rig, changes ...func(*cm.Request)) *cm.Conn {
	conn := r.connect(changes...)
	r.RunFor(sim.Second)
	return conn
}

func resolve(r *rig, id wire.ServiceID) {
	request := r.request()
	request.Service = id
	twoRetries(&request)
	check(r.a.NewConn(r.a.handle).Resolve(request))
}

func reject(e cm.Event) { check(e.Conn.Reject(nil)) }

func postpone(onlyIfRepeated bool) func(cm.Event) {
	return func(e cm.Event) { check(e.Conn.Postpone(cm.Delay{Time: 22, OnlyIfRepeated: onlyIfRepeated})) }
}

func TestExchanges(t *testing.T) {
	for _, tc := range exchanges {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t, 1)
			r.transcribe()
			tc.play(r)
			r.RunFor(10 * sim.Minute)
			assert.Equal(t, tc.want, strings.Join(r.lines, ", "))
		})
	}
}

func TestByDefaultAREQIsSentSixteenTimes(t *testing.T) {
	r := newRig(t, 1)
	r.lose(wire.AttrREQ, 0)
	r.connect()
	r.RunFor(10 * sim.Minute)
	assert.Len(t, r.a.sent, 16)
	assert.Equal(t, []string{"[98.304] a timed out"}, r.lines)
	assert.Equal(t, cm.Counters{Timeouts: 16}, r.a.Counters())
}

func TestDuplicatesAreCounted(t *testing.T) {
	r := newRig(t, 1)
	for _, message := range []wire.Attribute{wire.AttrREQ, wire.AttrREP} {
		r.harm(fabric.Duplicate, message, 1, 0)
	}
	connected(r)
	assert.Equal(t, cm.Counters{Duplicates: 1}, r.a.Counters())
	assert.Equal(t, cm.Counters{Duplicates: 2}, r.b.Counters(), "the REQ, and the RTU that the second REP brought")
}
