package hca_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

// The codes are those of ibv_rate. With 8b/10b, a byte takes 4 ns at 2.5 Gb/s and 1 ns at 10.
const (
	rate2dot5 attr.PathRate = 2
	rate10    attr.PathRate = 3
	rate40    attr.PathRate = 7
	rate100   attr.PathRate = 16
)

const pacedPackets = 50

// departures has a side of a rig on 4xQDR move packets of 4 KiB at a static rate, and returns those with the data.
func departures(t *testing.T, transport wire.Transport, opcode hca.Opcode, rate attr.PathRate) []seen {
	t.Helper()
	r := newRig(t, rigSetup{transport: transport, attributes: func(a *hca.Attributes) {
		a.MTU, a.Route.StaticRate, a.Reads = wire.MTU4096, rate, hca.MaxReads
	}})
	source := r.a
	if opcode == hca.Read {
		source = r.b
	}
	sent := r.record(source.sent())
	for range pacedPackets {
		r.b.receive(0, wire.MaxPayload+wire.GRHSize)
		r.a.post(r.a.request(opcode, 0, wire.MaxPayload))
	}
	r.run()
	require.Equal(t, make([]hca.Status, pacedPackets), r.a.statuses())
	require.Len(t, *sent, pacedPackets)
	return *sent
}

func TestAStaticRateSpacesPacketsAsALinkOfThatRateWould(t *testing.T) {
	for _, c := range []struct {
		transport wire.Transport
		opcode    hca.Opcode
		overhead  int // LRH, BTH, CRCs, two symbols of framing, and the one further header.
	}{{wire.RC, hca.Write, 28 + 16}, {wire.RC, hca.Read, 28 + 4}, {wire.UC, hca.Send, 28}, {wire.UD, hca.Send, 28 + 8}} {
		for rate, byteTime := range map[attr.PathRate]sim.Duration{rate2dot5: 4 * sim.Nanosecond, rate10: sim.Nanosecond} {
			t.Run(fmt.Sprint(c.transport, c.opcode, rate), func(t *testing.T) {
				sent := departures(t, c.transport, c.opcode, rate)
				const settled = 10 // By then all requests have been fetched.
				want := (pacedPackets - 1 - settled) * sim.Duration(wire.MaxPayload+c.overhead) * byteTime
				assert.InEpsilon(t, int64(want), int64(sent[pacedPackets-1].at.Sub(sent[settled].at)), 0.001)
			})
		}
	}
}

func TestAStaticRateThatIsNoSlowerThanTheLinkChangesNothing(t *testing.T) {
	for _, transport := range []wire.Transport{wire.RC, wire.UD} {
		want := departures(t, transport, hca.Send, 0)
		const meaningless = 200
		for _, rate := range []attr.PathRate{rate40, rate100, 1, meaningless} {
			assert.Equal(t, want, departures(t, transport, hca.Send, rate), rate)
		}
	}
}
