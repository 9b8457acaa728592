package mad_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// hop carries the one SMP that a port has posted to a port of the next node, and returns it as it was on the wire.
func hop(t *testing.T, from, to *port, entry wire.PortNum) posted {
	t.Helper()
	sent := from.drain()
	require.Len(t, sent, 1)
	to.Receive(wire.QP0, mad.Address{LID: wire.PermissiveLID, Port: entry}, &sent[0].mad)
	return sent[0]
}

// The hop pointers and the return path are those of IBA 14.2.2.
func TestDirectedRouteCrossesASwitchAndComesBack(t *testing.T) {
	source, middle, target := newPortAt(mad.Place{Port: 2}, mad.Config{}), newPortAt(mad.Place{SwitchPorts: 8}, mad.Config{}), newPort(mad.Config{})
	target.process = answer
	var response wire.MAD
	a := source.register(t, mad.Registration{Receive: func(r mad.Received) { response = *r.MAD }})
	_, err := a.Send(directed(a.TID(1), 2, 7), mad.SendOptions{To: mad.Address{LID: wire.PermissiveLID}, Timeout: sim.Second})
	require.NoError(t, err)

	var exits, pointers []uint8
	for _, sent := range []posted{hop(t, source, middle, 3), hop(t, middle, target, 1), hop(t, target, middle, 7), hop(t, middle, source, 2)} {
		exits, pointers = append(exits, uint8(sent.to.Port)), append(pointers, sent.mad.HopPointer())
	}
	assert.Equal(t, []uint8{2, 7, 1, 3}, exits)
	assert.Equal(t, []uint8{1, 2, 2, 1}, pointers)
	assert.True(t, response.Returning())
	assert.Equal(t, []byte{3, 1}, response.ReturnPath()[1:3])
}

func TestRoutesThatGoPartlyByLID(t *testing.T) {
	for name, tc := range map[string]struct {
		drSLID, drDLID wire.LID
		hop            uint8
		returning      bool
		want           mad.Address
	}{
		"the head ends at the switch":     {drSLID: 5, drDLID: wire.PermissiveLID, want: mad.Address{LID: wire.PermissiveLID, Port: 4}},
		"the tail starts at the switch":   {drSLID: wire.PermissiveLID, drDLID: 9, hop: 1, want: mad.Address{LID: 9}},
		"the response goes down the head": {drSLID: 5, drDLID: wire.PermissiveLID, hop: 1, returning: true, want: mad.Address{LID: 5}},
	} {
		m := newMAD(wire.ClassSubnDirected, wire.MethodGet, 1)
		m.SetRoute(tc.drSLID, []wire.PortNum{4}, tc.drDLID)
		m.SetHopPointer(tc.hop)
		if tc.returning {
			m.SetStatus(wire.StatusReturning)
		}
		for ports, want := range map[wire.PortNum]int{0: 0, 8: 1} { // A CA passes nothing on.
			p := newPortAt(mad.Place{SwitchPorts: ports}, mad.Config{})
			p.Receive(wire.QP0, mad.Address{LID: 77, Port: 1}, m)
			require.Len(t, p.pending, want, name)
			for _, sent := range p.pending {
				assert.Equal(t, tc.want, sent.to, name)
			}
		}
	}
}

func TestSwitchDropsARouteThroughAPortThatItLacks(t *testing.T) {
	for _, exit := range []wire.PortNum{0, 9} {
		p, m := newPortAt(mad.Place{SwitchPorts: 8}, mad.Config{}), directed(1, 1, exit)
		m.SetHopPointer(1)
		p.Receive(wire.QP0, mad.Address{Port: 1}, m)
		assert.Empty(t, p.pending)
	}
}

func TestLocalSMPIsAnsweredAfterTheLocalTime(t *testing.T) {
	p := newPortAt(mad.Place{Port: 1, LocalTime: 3 * sim.Microsecond}, mad.Config{})
	p.process = answer
	var log []string
	a := p.register(t, mad.Registration{Receive: func(r mad.Received) {
		assert.NotNil(t, r.Request)
		log = append(log, "response at "+p.Node().Now().String())
	}})
	_, err := a.Send(directed(a.TID(1)), mad.SendOptions{Timeout: sim.Second, Done: func(r mad.Result) { log = append(log, r.Status.String()) }})
	require.NoError(t, err)
	assert.Empty(t, log)
	p.wait(sim.Minute)
	assert.Equal(t, []string{"response at 3us", "ok"}, log)
}
