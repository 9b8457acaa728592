package mad_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
	"github.com/ibfab/ibfab/sim"
)

// An arrival is a byte that steers the test, the headers of a MAD, and the starts of its two paths.
const (
	fuzzHeaders = 40
	fuzzPath    = 4
	arrivalSize = 1 + fuzzHeaders + 2*fuzzPath
)

func arrival(steer byte, m *wire.MAD, h wire.RMPPHeader) []byte {
	if h != (wire.RMPPHeader{}) {
		h.Version, h.Flags = 1, h.Flags|wire.RMPPActive
		m.SetRMPP(h)
	}
	return slices.Concat([]byte{steer}, m[:fuzzHeaders], m.InitialPath()[:fuzzPath], m.ReturnPath()[:fuzzPath])
}

// FuzzReceive feeds arbitrary MADs to a busy node. It must not panic, each send must end once, and what it allocates
// must be bounded by the number of MADs, whatever lengths, segments and windows they claim.
func FuzzReceive(f *testing.F) {
	request := func() *wire.MAD { return newMAD(wire.ClassSA, wire.MethodGetMulti, 9) }
	response := func() *wire.MAD { return newMAD(wire.ClassSA, wire.MethodGetMulti|wire.ResponseBit, wire.NewTID(1, 1)) }
	for kind := range byte(6) {
		f.Add(kind, slices.Concat(
			arrival(0, request(), wire.RMPPHeader{Type: wire.RMPPData, Flags: wire.RMPPFirst, Segment: 1, LengthOrWindow: math.MaxUint32}),
			arrival(0, request(), wire.RMPPHeader{Type: wire.RMPPData, Segment: math.MaxInt32}),
			arrival(1, request(), wire.RMPPHeader{Type: wire.RMPPData, Flags: wire.RMPPLast, Segment: 2, LengthOrWindow: math.MaxInt32}),
			arrival(0, response(), wire.RMPPHeader{Type: wire.RMPPAck, Segment: 1, LengthOrWindow: math.MaxInt32}),
			arrival(0, response(), wire.RMPPHeader{Type: wire.RMPPData, Flags: wire.RMPPFirst | wire.RMPPLast, Segment: 1}),
			arrival(2, response(), wire.RMPPHeader{Type: wire.RMPPAbort, Status: wire.RMPPUnspecified}),
			arrival(4, directed(1, 1, 2), wire.RMPPHeader{}),
		))
	}
	f.Fuzz(func(t *testing.T, kind byte, arrivals []byte) {
		place := [...]mad.Place{{Port: 1}, {SwitchPorts: 8}}[kind%2]
		p := newPortAt(place, mad.Config{Profile: profiles[int(kind/2)%len(profiles)]})
		p.process = answer
		var ends []mad.Status
		client, file := p.register(t, saClient(nil)), umad.Open(p.Layer, nil)
		_, err := file.Register(saServer(nil))
		require.NoError(t, err)
		_, err = client.SendMessage(saMessage(client.TID(1), make([]byte, 1000)), mad.SendOptions{To: peer, Timeout: 9 * sim.Second, Retries: 2, Done: record(&ends)})
		require.NoError(t, err)

		before := allocated()
		for rest := arrivals; len(rest) >= arrivalSize; rest = rest[arrivalSize:] {
			p.arrive(rest[0], rest[1:arrivalSize])
			_, _ = file.Read(make([]byte, 512))
		}
		const perMAD, slack = 16 << 10, 256 << 10 // The slack is for the fuzzer's own goroutines.
		require.Less(t, allocated()-before, uint64(slack+len(arrivals)/arrivalSize*perMAD))

		client.Unregister()
		p.drain()
		require.Len(t, ends, 1)
	})
}

func (p *port) arrive(steer byte, fields []byte) {
	var m wire.MAD
	copy(m[:], fields[:fuzzHeaders])
	copy(m.InitialPath()[:], fields[fuzzHeaders:][:fuzzPath])
	copy(m.ReturnPath()[:], fields[fuzzHeaders+fuzzPath:])
	qp := wire.QP1
	if steer&4 != 0 {
		qp = wire.QP0
	}
	p.Receive(qp, mad.Address{LID: peer.LID + wire.LID(steer>>7), QP: qp, Port: 1}, &m)
	if steer&1 == 0 {
		p.drain()
	}
	if steer&2 != 0 {
		p.wait(sim.Duration(steer>>3&15) * 3 * sim.Second)
	}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
