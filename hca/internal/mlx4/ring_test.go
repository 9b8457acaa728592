package mlx4

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

func TestRingsAreSizedAsLinuxAndRdmaCoreDo(t *testing.T) {
	require.Equal(t, 128, KernelStride(wire.RC, 1, 0))
	for stride, usable := range map[int]int{64: 256 - 33, 128: 239, 256: 256 - 9} {
		ring := NewSendRing(128, stride)
		assert.Equal(t, usable, ring.Usable())
	}
	for transport, capacities := range map[wire.Transport]map[int]int{
		wire.RC: {64: 28, 128: 88, 256: 208, 512: 448, 1024: 912},
		wire.UD: {128: 60, 256: 180, 512: 420, 1024: 884},
	} {
		for stride, want := range capacities {
			_, inline := Capacity(transport, stride)
			assert.Equal(t, want, inline)
			assert.Equal(t, stride, UserStride(transport, 1, want))
			if stride < 1024 {
				assert.Equal(t, 2*stride, UserStride(transport, 1, want+1))
			}
		}
	}
}

// The 2012 BlueFlame patch allowed for one inline header, and so gave 256 bytes to a datagram that takes 272.
func TestKernelStrideHoldsEveryInlineHeader(t *testing.T) {
	assert.Equal(t, 512, KernelStride(wire.UD, 1, 188))
	for _, transport := range []wire.Transport{wire.RC, wire.UC, wire.UD} {
		_, most := Capacity(transport, 1024)
		for inline := range most + 1 {
			require.LessOrEqual(t, inlineSize(Write.HeaderSize(transport), inline), KernelStride(transport, 1, inline))
		}
	}
}

func post(ring *SendRing, i Index, inline int) WQE {
	b := ring.Build(i)
	b.Inline(make([]byte, inline))
	return ring.Publish(i, &b, Control{Opcode: Send})
}

func TestOwnerBitFlipsWithEachLap(t *testing.T) {
	ring := NewSendRing(1, 64) // It has 64 slots.
	device := ring.Ring()
	for i := range Index(200) {
		_, valid := device.WQE(i)
		require.False(t, valid, "post %d is not made yet", i)
		require.Equal(t, []byte{0x00, 0x80, 0x00, 0x80}[i/64], post(&ring, i, 0)[0])
		_, valid = device.WQE(i)
		require.True(t, valid)
	}
}

func TestAPostStampsTheSlotThatComesWithinReach(t *testing.T) {
	ring := NewSendRing(1, 256) // It has 16 slots, of which 9 are spare.
	firstWords := func(slot WQE) (words []byte) {
		for offset := 0; offset < len(slot); offset += Chunk {
			words = append(words, slot[offset:offset+4]...)
		}
		return words
	}
	post(&ring, 0, 110)
	fresh := ring.peek(15)
	assertBytes(t, "80000000 ffffffff ffffffff ffffffff", firstWords(fresh))
	for i := Index(1); i < 7; i++ {
		post(&ring, i, 0)
	}
	assertBytes(t, "0000000a 8000003c 80000006 ffffffff", firstWords(ring.peek(0)))
	post(&ring, 7, 0)
	assertBytes(t, "0000000a ffffffff ffffffff ffffffff", firstWords(ring.peek(0)))
}

func TestReceiveRingGoesByItsDoorbellRecord(t *testing.T) {
	ring := NewRecvRing(3, 2)
	device := ring.Ring()
	ring.Fill(0x10000, 1, func(int) Segment { return Segment{Address: 0xaa, Key: 0x200, Length: 40} })
	assert.Zero(t, device.Receives(0x10000), "the record does not count it yet")

	ring.Publish(0x10001)
	assertBytes(t, "00000001", device.Memory.Read(device.Record, 4))
	assertBytes(t, "00000028 00000200 00000000000000aa  00000000 00000100 0000000000000000", device.Memory.Read(device.Address, 32))
	assert.Equal(t, 1, device.Receives(0x10000))
	assert.Len(t, device.ScatterList(0x10000), Unit)
}

func TestARingTakesMemoryOnlyAsItIsWritten(t *testing.T) {
	ring := NewUniformRecvRing(8192, Segment{Address: 0x11, Key: 0x200, Length: 296})
	device := ring.Ring()
	assertBytes(t, "00000128 00000200 0000000000000011", device.ScatterList(8000))
	assert.Empty(t, ring.written)
	ring.Fill(17, 0, nil)
	assert.Len(t, ring.written, 18*Unit)
}

func TestCQEsHaveMlx4sLayoutAndOwnership(t *testing.T) {
	ring := NewCQRing(3)
	device := ring.Ring()
	write := func(i Index, c CQE) {
		var entry [CQESize]byte
		c.Encode(&entry)
		require.True(t, device.WriteCQE(i, &entry))
	}
	received := CQE{
		QP: 0x123456, Immediate: 0xdeadbeef, From: mad.Address{QP: 0xabcdef, PathBits: 3, SL: 5, LID: 0x77}, Bytes: 296, WQE: 9, Opcode: ReceivedSendImmediate,
	}
	write(0, received)
	assertBytes(t, "00123456 deadbeef 03abcdef 5000 0077 00000000 00000128 0009 0000 000000 02", ring.peek(0))
	var decoded CQE
	ring.Entry(0, &decoded)
	assert.Equal(t, received, decoded)
	assert.Equal(t, byte(0xcc), ring.peek(1)[31])
	assert.False(t, ring.Holds(1))
	assert.False(t, ring.Holds(4), "the entry is of the lap before")

	write(4, CQE{QP: 1, WQE: 2, SendSide: true, Opcode: Write, Syndrome: RetriesSpent})
	assertBytes(t, "00000001 00000000 00000000 0000 0000 00000000 00000000 0002 0015 000000 de", ring.peek(4))
	assert.True(t, ring.Holds(4))

	assert.True(t, device.HasRoom(2))
	assert.False(t, device.HasRoom(3))
	ring.Consume(1<<24 + 1)
	assertBytes(t, "00000001", device.Memory.Read(device.Record, 4))
	assert.True(t, device.HasRoom(1<<24+3))
}

func TestRegistersAreWhereMlx4HasThem(t *testing.T) {
	assert.Equal(t, BAR(0x3014), UAR(3).Doorbell(SendDoorbell))
	assert.Equal(t, BAR(1024*4096+0x3e00), UAR(3).BlueFlame(7))
	word := Doorbell(0x123456)
	assertBytes(t, "12345600", word[:])

	ring, arm := NewCQRing(1), Arm{CQ: 0x42, Command: ArmAny, Sequence: 1, Polled: 0x77}
	doorbell := ring.Arm(arm)
	assertBytes(t, "12000042 00000077", doorbell[:])
	assertBytes(t, "12000077", ring.records[4:])
	assert.Equal(t, arm, DecodeArm(doorbell[:]))
}
