//go:build linux

package bridge

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

func buildProbe(t *testing.T, flags ...string) string {
	t.Helper()
	return buildProgram(t, "probe", flags...)
}

func buildProgram(t *testing.T, name string, flags ...string) string {
	t.Helper()
	return testenv.Compile(t, "testdata/device/"+name+".c", flags...)
}

func TestDevicesBehaveAsOnLinux(t *testing.T) {
	for name, flags := range map[string][]string{
		"plain":     nil,
		"fortified": {"-O2", "-D_FORTIFY_SOURCE=3", "-D_FILE_OFFSET_BITS=64"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			probe, r := buildProbe(t, flags...), newRig(t, fatTree(t, 4))
			for _, check := range []string{"errors", "sweep", "headers", "sharing", "issm"} {
				output, status := r.launch("", probe, check).finish()
				assert.Zero(t, status, "%s: %s", check, output)
			}
			r.requireNothingHeld()
		})
	}
}

// requireNothingHeld waits for the server to notice that all programs have gone.
func (r *rig) requireNothingHeld() {
	r.tb.Helper()
	r.until(func() bool { return len(r.clients) == 0 })
	require.Empty(r.tb, r.descriptors)
}

// held returns the most that the server holds for any one process, by the sizes of its buffers.
func (r *rig) held() (most int) {
	for _, client := range r.clients {
		sum := 0
		for _, c := range client.conns {
			sum += len(c.request) + len(c.out)
		}
		most = max(most, sum)
	}
	return most
}

func TestProgramsExchangeMessagesFarLargerThanASocketHolds(t *testing.T) {
	t.Parallel()
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	server := r.launch("ca.first", probe, "serve", "2")
	server.awaitOutput("serving")
	r.launch("ca.last", probe, "send", r.lidOf("ca.first"), "1500001", "2")
	assert.Len(t, linesWith(server.succeed(), "1500001 bytes from LID "+r.lidOf("ca.last")+" QP 1"), 2)
}

func TestAKilledProgramFreesItsAgentsAndIsSM(t *testing.T) {
	t.Parallel()
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	isSM := func() bool { return strings.Contains(r.tool("smpquery pi", r.lidOf("ca.first")), "IsSM\n") }
	first := r.launch("ca.first", probe, "serve", "0")
	first.awaitOutput("serving")
	assert.True(t, isSM())
	assert.Regexp(t, fmt.Sprintf(`^Client 0: pid %d connected at "host-0-0-0" .* program probe SM\n$`, first.pid), r.do("Attached"))
	_, status := r.launch("ca.first", probe, "serve", "0").finish()
	assert.Equal(t, 1, status, "the class is taken")

	first.signal(unix.SIGKILL)
	_, status = first.finish()
	assert.Equal(t, 128+9, status)
	assert.False(t, isSM())
	r.launch("ca.first", probe, "serve", "0").awaitOutput("serving")
}

func TestAProgramEndsWithItsConnection(t *testing.T) {
	t.Parallel()
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	for _, command := range []string{"X 0", "node_down ca.first"} {
		server := r.launch("", probe, "serve", "1")
		server.awaitOutput("serving")
		r.do(command)
		output, status := server.finish()
		assert.Equal(t, 128+15, status, command)
		assert.Contains(t, output, "the fabric has stopped or disconnected this program")
	}
}

func TestAProgramThatDiesInMidTransferHarmsNoOther(t *testing.T) {
	t.Parallel()
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	segments := 0
	r.bed.Fabric().Observe(fabric.On(fabric.Rx).Where(fabric.RMPPTypeField, uint64(wire.RMPPData)), func(*fabric.Event) { segments++ })
	transfer := func(receiverDies bool) *job {
		receiver := r.launch("ca.first", probe, "serve", "1")
		receiver.awaitOutput("serving")
		sender := r.launch("ca.last", probe, "send", r.lidOf("ca.first"), "8000000", "1")
		segments = 0
		r.until(func() bool { return segments > 100 })
		require.Less(t, segments, 8000000/216)
		if receiverDies {
			receiver.kill()
			return sender
		}
		sender.kill()
		return receiver
	}
	sender := transfer(true)
	assert.Contains(t, r.tool("smpquery nd", r.lidOf("ca.first")), "host-0-0-0")
	sender.kill()

	receiver := transfer(false)
	r.launch("ca.5", probe, "send", r.lidOf("ca.first"), "5000", "1")
	assert.Contains(t, receiver.succeed(), "5000 bytes from LID "+r.lidOf("ca.5"))
}

func TestAProgramThatStopsReadingCostsBoundedMemory(t *testing.T) {
	t.Parallel()
	const size, count = 100_000, 40
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	r.limits.unread = 5 * size
	r.launch("ca.first", probe, "serve", "0").awaitOutput("serving")
	delivered := 0
	r.bed.Fabric().Observe(fabric.On(fabric.Rx).Where(fabric.RMPPSegmentField, size/216+1).Where(fabric.RMPPTypeField, uint64(wire.RMPPAck)),
		func(*fabric.Event) { delivered++ })
	r.launch("ca.last", probe, "send", r.lidOf("ca.first"), fmt.Sprint(size), fmt.Sprint(count))
	r.until(func() bool { return delivered == count })
	assert.InDelta(t, r.limits.unread+size/2, r.held(), size)
	assert.Len(t, linesWith(r.launch("ca.first", "ibnetdiscover").succeed(), "4xEDR"), 96)
}

func TestAProgramThatWritesWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	r.limits.sending = 1_000_000
	const nobody = "999" // Nothing is acknowledged, so every write stays.
	for size, fitting := range map[string]string{"300000": "3", "2000000": "0", "5000": "164"} {
		writer := r.launch("ca.last", probe, "send", nobody, size, "1000")
		writer.awaitOutput("done")
		assert.Contains(t, writer.output(), "sent "+fitting+"\n")
	}
	assert.Contains(t, r.tool("smpquery nd", r.lidOf("ca.first")), "host-0-0-0")
}

func TestGarbageClosesOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	probe, r := buildProbe(t), newRig(t, fatTree(t, 4)).instantly()
	bystander := r.launch("ca.first", probe, "serve", "1")
	bystander.awaitOutput("serving")
	settle := func() {
		for range 4 {
			require.NoError(t, r.loop.Poll(0))
		}
	}
	send := func(data []byte) net.Conn {
		conn, err := net.Dial("unix", r.folder.address())
		require.NoError(t, err)
		_, err = conn.Write(data)
		require.NoError(t, err)
		settle()
		return conn
	}

	for name, data := range map[string][]byte{
		"text":                 []byte("GET / HTTP/1.0\r\n\r\n"),
		"unknown operation":    frame(99, "12345678"),
		"endless write":        appendFrameHeader(nil, uint32(opWrite), maxWrite+1),
		"endless command":      appendFrameHeader(nil, uint32(opCommand), maxRequest+1),
		"no descriptor":        frame(opWrite, "1234"),
		"no path":              frame(opOpen, "12345678ca.first"),
		"not awaiting replies": slices.Repeat(frame(opCommand, "Dump"), 1000),
	} {
		conn := send(data)
		assert.Len(t, r.clients, 1, name)
		require.NoError(t, conn.Close())
	}

	conn := send(append(appendFrameHeader(nil, uint32(opWrite), maxWrite), "only a start"...))
	assert.Equal(t, frameHeaderSize+len("only a start"), r.held(), "what is only announced takes no room")
	require.NoError(t, conn.Close())

	random := rand.New(rand.NewPCG(1, 2))
	conn = send(frame(opOpen, "inode 01\x00/dev/infiniband/umad0"))
	for range 3000 {
		body := make([]byte, random.IntN(400))
		for i := range body {
			body[i] = []byte{0, 0, 0, 1, byte(random.Uint32())}[random.IntN(5)]
		}
		op := operation(1 + random.IntN(int(opEnvironment)))
		if op == opIoctl {
			body = append([]byte{byte(1 + random.IntN(4)), 0, 0, 0}, append(body, make([]byte, 40)...)[:[]int{0, 4, 28, 40}[random.IntN(4)]]...)
		}
		require.NoError(t, send(frame(op, "inode 01"+string(body))).Close())
	}
	require.NoError(t, conn.Close())

	_, status := r.launch("", probe, "scribble").finish()
	assert.Equal(t, 128+15, status)
	r.launch("ca.last", probe, "send", r.lidOf("ca.first"), "5000", "1")
	assert.Contains(t, bystander.succeed(), "5000 bytes")
}

func TestAProcessHasOnlySoManyConnections(t *testing.T) {
	t.Parallel()
	r := newRig(t, fatTree(t, 4)).instantly()
	r.limits.connections = 5
	for range 20 {
		conn, err := net.Dial("unix", r.folder.address())
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	}
	assert.Contains(t, r.tool("smpquery nd", r.lidOf("ca.first")), "host-0-0-0")
	assert.Len(t, r.clients[unix.Getpid()].conns, 5)
}
