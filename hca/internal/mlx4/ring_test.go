package mlx4

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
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
			require.LessOrEqual(t, InlineSize(Write.HeaderSize(transport), inline), KernelStride(transport, 1, inline))
		}
	}
}

func post(ring *SendRing, i Index, inline int, at sim.Time) WQE {
	b := ring.Build(i)
	b.Inline(make([]byte, inline))
	return ring.Publish(i, &b, Control{Opcode: Send}, at)
}

func TestOwnerBitFlipsWithEachLap(t *testing.T) {
	ring := NewSendRing(1, 64) // It has 64 slots.
	for i := range Index(200) {
		require.Nil(t, ring.Fetch(i, sim.Never), "post %d is not made yet", i)
		require.Equal(t, []byte{0x00, 0x80, 0x00, 0x80}[i/64], post(&ring, i, 0, 10)[0])
		require.Nil(t, ring.Fetch(i, 9), "the store has not landed")
		require.NotNil(t, ring.Fetch(i, 10))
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
	first := post(&ring, 0, 110, 0)
	fresh, _ := ring.Entry(15)
	assertBytes(t, "80000000 ffffffff ffffffff ffffffff", firstWords(fresh))
	for i := Index(1); i < 7; i++ {
		post(&ring, i, 0, 0)
	}
	assertBytes(t, "0000000a 8000003c 80000006 ffffffff", firstWords(first))
	post(&ring, 7, 0, 0)
	assertBytes(t, "0000000a ffffffff ffffffff ffffffff", firstWords(first))
}

func TestReceiveRingGoesByItsDoorbellRecord(t *testing.T) {
	ring := NewRecvRing(3, 2)
	ring.Write(0x10000, 1, func(int) Segment { return Segment{Address: 0xaa, Key: 0x200, Length: 40} }, 5)
	_, posted := ring.Fetch(0x10000, 5)
	assert.False(t, posted, "the record does not count it yet")

	ring.Ring(0x10001)
	assertBytes(t, "00000001", ring.record[:])
	assertBytes(t, "00000028 00000200 00000000000000aa  00000000 00000100 0000000000000000", ring.slots.record(0)[:32])
	_, posted = ring.Fetch(0x10000, 4)
	assert.False(t, posted, "the store has not landed")
	list, posted := ring.Fetch(0x10000, 5)
	assert.True(t, posted)
	assert.Len(t, list, Unit)
}

func TestPreloadedRingTakesMemoryOnlyAsItIsUsed(t *testing.T) {
	ring := NewRecvRing(8192, 1)
	ring.Preload(8192, func(i Index) Segment { return Segment{Address: uint64(i), Key: 0x200, Length: 296} })
	assert.Empty(t, ring.pages)
	list, posted := ring.Fetch(17, 0)
	require.True(t, posted)
	assertBytes(t, "00000128 00000200 0000000000000011", list)
	assert.Len(t, ring.pages, 2)
}

func TestCQEsHaveMlx4sLayoutAndOwnership(t *testing.T) {
	ring := NewCQRing(3)
	received := CQE{QP: 0x123456, Immediate: 0xdeadbeef, SourceQP: 0xabcdef, PathBits: 3, SL: 5, SLID: 0x77, Bytes: 296, WQE: 9, Opcode: ReceivedSendImmediate}
	ring.Write(0, &received, 1)
	assertBytes(t, "00123456 deadbeef 03abcdef 5000 0077 00000000 00000128 0009 0000 000000 02", ring.record(0)[:CQESize])
	assert.Equal(t, received, ring.Read(0))
	assert.Equal(t, byte(0xcc), ring.record(1)[31])
	assert.Equal(t, sim.Never, ring.Lands(1))
	assert.Equal(t, sim.Never, ring.Lands(4), "the entry is of the lap before")

	ring.Write(4, &CQE{QP: 1, WQE: 2, SendSide: true, Opcode: Write, Syndrome: RetriesSpent}, 7)
	assertBytes(t, "00000001 00000000 00000000 0000 0000 00000000 00000000 0002 0015 000000 de", ring.record(4)[:CQESize])
	assert.Equal(t, sim.Time(7), ring.Lands(4))

	assert.False(t, ring.Overruns(2))
	assert.True(t, ring.Overruns(3))
	ring.Consume(1<<24 + 1)
	assertBytes(t, "00000001", ring.consumer[:])
	assert.False(t, ring.Overruns(1<<24+3))
}

func TestRegistersAreWhereMlx4HasThem(t *testing.T) {
	assert.Equal(t, BAR(0x3014), UAR(3).Doorbell(SendDoorbell))
	assert.Equal(t, BAR(1024*4096+0x3e00), UAR(3).BlueFlame(7))
	word := Doorbell(0x123456)
	assertBytes(t, "12345600", word[:])

	ring, arm := NewCQRing(1), Arm{CQ: 0x42, Command: ArmAny, Sequence: 1, Polled: 0x77}
	doorbell := ring.Arm(arm)
	assertBytes(t, "12000042 00000077", doorbell[:])
	assertBytes(t, "12000077", ring.arm[:])
	assert.Equal(t, arm, DecodeArm(doorbell[:]))
}
