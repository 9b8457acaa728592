package mad_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

func (p *port) snoop(t *testing.T, qp wire.QPN, points mad.SnoopPoints, see func(mad.Snooped)) *mad.Snooper {
	t.Helper()
	s, err := p.Snoop(mad.SnoopRegistration{QP: qp, Points: points, Send: see, Receive: see})
	require.NoError(t, err)
	return s
}

func TestSnooperNeedsTheHandlersOfItsPoints(t *testing.T) {
	see := func(mad.Snooped) {}
	for point, sends := range map[mad.SnoopPoints]bool{
		mad.PostedSends: true, mad.RMPPSends: true, mad.SendCompletions: true, mad.RMPPSendCompletions: true,
		mad.Recvs: false, mad.RMPPRecvs: false,
	} {
		_, withSend := newPort(mad.Config{}).Snoop(mad.SnoopRegistration{Points: point, Send: see})
		_, withReceive := newPort(mad.Config{}).Snoop(mad.SnoopRegistration{Points: point, Receive: see})
		accepted, refused := withReceive, withSend
		if sends {
			accepted, refused = withSend, withReceive
		}
		require.NoError(t, accepted, point)
		require.ErrorIs(t, refused, mad.ErrInvalid, point)
	}
	for _, r := range []mad.SnoopRegistration{{QP: 2}, {Points: 1 << 6, Send: see, Receive: see}} {
		_, err := newPort(mad.Config{}).Snoop(r)
		require.ErrorIs(t, err, mad.ErrInvalid)
	}
}

func TestSnoopersSeeATransferAtEveryPoint(t *testing.T) {
	client, server := newPort(mad.Config{}), newPort(mad.Config{})
	watch := func(p *port) *[]string {
		log := new([]string)
		p.snoop(t, wire.QP0, allPoints, func(mad.Snooped) { t.Error("QP0 carried nothing") })
		p.snoop(t, wire.QP1, allPoints, func(s mad.Snooped) {
			entry := fmt.Sprintf("%v %v %d", s.Point, s.MAD.RMPP().Type, s.MAD.RMPP().Segment)
			if s.Message != nil {
				entry += fmt.Sprintf(" of %dB", s.Message.Len())
			}
			*log = append(*log, entry)
		})
		return log
	}
	sending, receiving := watch(client), watch(server)

	server.register(t, saServer(nil))
	a := client.register(t, saClient(nil))
	_, err := a.SendMessage(saMessage(a.TID(1), make([]byte, 300)), mad.SendOptions{To: peer})
	require.NoError(t, err)
	shuttle(client, server)

	assert.Equal(t, []string{
		"posted_sends data 1 of 300B", "rmpp_sends data 1", "send_completions data 1", "recvs ack 1",
		"rmpp_sends data 2", "send_completions data 2", "recvs ack 2", "rmpp_send_completions data 2 of 300B",
	}, *sending)
	assert.Equal(t, []string{
		"recvs data 1", "send_completions ack 1", "recvs data 2", "rmpp_recvs data 1 of 300B", "send_completions ack 2",
	}, *receiving)
}

func TestSnooperSeesAnInvalidMADAndCannotMendIt(t *testing.T) {
	p, seen := newPort(mad.Config{}), 0
	for range 2 {
		p.snoop(t, wire.QP1, mad.Recvs, func(s mad.Snooped) {
			seen++
			assert.EqualValues(t, 9, s.MAD.BaseVersion())
			s.MAD[0] = wire.BaseVersion
		})
	}
	m := newMAD(wire.ClassPerf, wire.MethodGet, 1)
	m[0] = 9
	p.Receive(wire.QP1, peer, m)
	assert.Equal(t, 2, seen)
	assert.Empty(t, p.pending, "a valid Get would have drawn a reply")
}

func TestSnooperSeesAFailedCompletion(t *testing.T) {
	p := newPort(mad.Config{})
	var results []mad.Result
	p.snoop(t, wire.QP1, mad.SendCompletions, func(s mad.Snooped) { results = append(results, s.Result) })
	p.Receive(wire.QP1, peer, newMAD(wire.ClassPerf, wire.MethodGet, 1))
	p.Complete(wire.QP1, mad.Completion{Failed: true, Vendor: 7})
	assert.Equal(t, []mad.Result{{Status: mad.Failed, Vendor: 7}}, results)
}

func TestSnooperSeesAnSMPThatNeverLeaves(t *testing.T) {
	for want, process := range map[string]func(m, reply *wire.MAD) mad.Verdict{"0x81": answer, "0x01": nil} {
		p := newPort(mad.Config{})
		p.process = process
		var log []string
		p.snoop(t, wire.QP0, allPoints, func(s mad.Snooped) {
			log = append(log, fmt.Sprintf("%v 0x%02x", s.Point, uint8(s.MAD.Method())))
		})
		a := p.register(t, mad.Registration{})
		_, err := a.Send(directed(a.TID(1)), mad.SendOptions{Timeout: sim.Second})
		require.NoError(t, err)
		p.wait(0)
		assert.Equal(t, []string{"posted_sends 0x01", "send_completions 0x01", "recvs " + want}, log)
		assert.Empty(t, p.pending)
	}
}

func TestSnoopersComeAndGoInsideACallback(t *testing.T) {
	p, log := newPort(mad.Config{}), ""
	named := func(name string) *mad.Snooper {
		return p.snoop(t, wire.QP1, mad.Recvs, func(mad.Snooped) { log += name })
	}
	var first, second *mad.Snooper
	first = p.snoop(t, wire.QP1, mad.Recvs, func(mad.Snooped) {
		log += "a"
		first.Unregister()
		second.Unregister()
		named("x") // These two take the freed slots, ahead of c, and the third a new one.
		named("y")
		named("z")
	})
	second = named("b")
	named("c")

	p.Receive(wire.QP1, peer, new(wire.MAD))
	assert.Equal(t, "ac", log)
	first.Unregister() // Its slot is another's by now.
	p.Receive(wire.QP1, peer, new(wire.MAD))
	assert.Equal(t, "ac"+"xycz", log)
}
