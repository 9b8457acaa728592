package capture_test

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/capture"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/wiretest"
	"github.com/ibfab/ibfab/internal/testenv"
	"github.com/ibfab/ibfab/sim"
	ibswitch "github.com/ibfab/ibfab/switch"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is two hosts on a switch, of which a sends to b, and the file that they are captured to.
type rig struct {
	fabric  *fabric.Fabric
	capture *capture.Capture
	file    bytes.Buffer
}

const a, b, hub topo.NodeIndex = 0, 1, 2

func newRig(options capture.Options) *rig {
	r := &rig{fabric: must(fabric.New(must(topo.Star("a", "b")), fabric.Config{Threads: 1}))}
	r.fabric.Node(b).Port(1).SetLID(2, 0)
	r.fabric.Node(b).Attach(fabric.Hooks{Packets: fabric.OnArrival(func(in *fabric.Port, p *fabric.Packet) { in.Consume(p, 0) })})
	ibswitch.New(r.fabric.Node(hub), ibswitch.Config{}).SetForwarding([]wire.PortNum{2: 2})
	r.fabric.Activate()
	r.capture = capture.New(&r.file, r.fabric, options)
	return r
}

func segment(number uint64) fabric.Matcher {
	return fabric.Matcher{}.Where(fabric.RMPPSegmentField, number)
}

func (r *rig) harm(fault fabric.PacketFault) {
	fault.Rate = sim.Certain
	must(r.fabric.AddFault("f", fault)).Start()
}

// send has a send segments from 1 on, one each microsecond.
func (r *rig) send(segments int) {
	for i := 1; i <= segments; i++ {
		p := r.fabric.Node(a).NewPacket()
		p.Headers = wire.Headers{
			LRH: wire.LRH{SLID: 1, DLID: 2}, DETH: wire.DETH{QKey: wire.QP1QKey, SourceQP: wire.QP1},
			BTH: wire.BTH{Opcode: wire.Datagram, PKey: wire.DefaultPKey, DestQP: wire.QP1},
		}
		m := wire.NewMAD(wire.MADHeader{Class: wire.ClassSA, Method: wire.MethodGetTable | wire.ResponseBit})
		m.SetRMPP(wire.RMPPHeader{Version: 1, Type: wire.RMPPData, Flags: wire.RMPPActive, Segment: uint32(i)})
		copy(p.Fill(len(m)), m[:])
		r.fabric.Node(a).Port(1).Send(p, sim.Time(i)*sim.Time(sim.Microsecond))
	}
}

func (r *rig) runUntil(end sim.Duration) { r.fabric.Engine().Run(sim.Time(end)) }

// dissected ends the capture, and returns tshark's account of each frame: time, port, segment and comment.
func (r *rig) dissected(t *testing.T) []string {
	t.Helper()
	require.NoError(t, r.capture.Close())
	tshark := exec.Command(testenv.Program(t, "tshark", "tshark"), "-r", "-", "-T", "fields", "-E", "separator=/s", "-e", "frame.time_epoch",
		"-e", "frame.interface_name", "-e", "infiniband.rmpp.segmentnumber", "-e", "frame.comment", "-e", "_ws.malformed")
	tshark.Stdin = &r.file
	var frames []string
	for line := range strings.Lines(string(must(tshark.Output()))) {
		frames = append(frames, strings.ReplaceAll(strings.TrimSpace(line), "0x0000000", "#"))
	}
	return frames
}

func TestEachPacketIsWrittenOnceWithItsFate(t *testing.T) {
	t.Parallel()
	r := newRig(capture.Options{})
	r.harm(fabric.PacketFault{Harm: fabric.Lose, Match: segment(2).Where(fabric.NodeField, uint64(hub))})
	r.harm(fabric.PacketFault{Harm: fabric.Corrupt, Match: segment(3)})
	r.harm(fabric.PacketFault{Harm: fabric.Rewrite, Match: segment(4), Set: []fabric.Setting{{Field: fabric.RMPPSegmentField, Value: 9}}})
	r.harm(fabric.PacketFault{Harm: fabric.Delay, Match: segment(5), By: sim.Second})
	r.harm(fabric.PacketFault{Harm: fabric.Duplicate, Match: segment(6)})
	r.send(6)
	r.runUntil(sim.Millisecond)
	assert.Equal(t, []string{
		"0.000001000 a[1] #1",
		"0.000002000 a[1] #2 dropped at switch-0[2]: fault f",
		"0.000003000 a[1] #3 corrupted at a[1] by fault f; dropped at b[1]: bad_crc",
		"0.000004000 a[1] #9 rewritten at a[1] by fault f",
		"0.000005000 a[1] #5 delayed at a[1] by fault f", // It is still under way.
		"0.000006000 a[1] #6 duplicated at a[1] by fault f",
		"0.000006123 switch-0[2] #6 a copy made by a fault", // A hop of 100 ns, behind 290 bytes at 100 Gb/s.
	}, r.dissected(t))
}

func TestEveryHop(t *testing.T) {
	t.Parallel()
	r := newRig(capture.Options{EveryHop: true})
	r.harm(fabric.PacketFault{Harm: fabric.Lose, Match: segment(2).Where(fabric.NodeField, uint64(hub))})
	r.send(2)
	r.runUntil(sim.Millisecond)
	assert.Equal(t, []string{
		"0.000001000 a[1] #1", "0.000001100 switch-0[2] #1",
		"0.000002000 a[1] #2", "0.000002100 switch-0[2] #2 dropped at switch-0[2]: fault f",
	}, r.dissected(t))
}

func TestAMatcherLimitsTheCapture(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		match fabric.Matcher
		want  []string
	}{
		"a field":        {segment(1), []string{"0.000001000 a[1] #1"}},
		"only the start": {segment(2).Where(fabric.EventField, uint64(fabric.Tx)), []string{"0.000002000 a[1] #2 dropped at a[1]: fault f"}},
		"only drops":     {fabric.On(fabric.Drop), []string{"0.000002000 a[1] #2 dropped at a[1]: fault f"}},
		"no packet":      {fabric.On(fabric.Timeout), nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(capture.Options{Match: tc.match})
			r.harm(fabric.PacketFault{Harm: fabric.Lose, Match: segment(2)})
			r.send(3)
			r.runUntil(sim.Millisecond)
			assert.Equal(t, tc.want, r.dissected(t))
		})
	}
}

func TestAStuckPacketDoesNotKeepTheRestInMemory(t *testing.T) {
	const packets = 40_000
	r := newRig(capture.Options{})
	r.harm(fabric.PacketFault{Harm: fabric.Delay, Match: segment(1), By: sim.Second})
	r.send(packets)
	r.runUntil(sim.Second / 2)
	assert.Greater(t, r.file.Len(), packets*290, "the others are in the file before it has arrived")
	r.runUntil(2 * sim.Second)
	require.NoError(t, r.capture.Close())
	reader, frames := must(pcapgo.NewNgReader(&r.file, pcapgo.DefaultNgReaderOptions)), 0
	for ; ; frames++ {
		frame, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			break
		}
		_, _, crcErr := wiretest.Decode(frame[16:])
		require.NoError(t, errors.Join(err, crcErr))
	}
	assert.Equal(t, packets, frames)
}

func TestCloseReportsAFailedWrite(t *testing.T) {
	r := newRig(capture.Options{})
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	c := capture.New(closed, r.fabric, capture.Options{})
	r.send(100)
	r.runUntil(sim.Millisecond)
	assert.ErrorIs(t, c.Close(), io.ErrClosedPipe)
}
