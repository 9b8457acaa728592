package mlx4

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
)

func assertBytes(t *testing.T, want string, got []byte) {
	t.Helper()
	assert.Equal(t, strings.Join(strings.Fields(want), ""), hex.EncodeToString(got))
}

const (
	remoteBytes   = "0102030405060708 0a0b0c0d 00000000"
	datagramBytes = "01000007 00 05 1234 00000000 30000000 00000000000000000000000000000000 00abcdef 11111111 0000000000000000"
)

var datagram = Datagram{To: mad.Address{Port: 1, PathBits: 5, SL: 3, LID: 0x1234, QP: 0xabcdef}, PD: 7, QKey: 0x11111111}

// inlineWQE posts pieces of payload, inline, as the first request of a ring.
func inlineWQE(kind string, pieces ...[]byte) WQE {
	ring := NewSendRing(1, 1024)
	b, opcode := ring.Build(0), Send
	switch kind {
	case "write":
		b.Remote(0x0102030405060708, 0x0a0b0c0d)
		opcode = Write
	case "ud":
		b.Datagram(datagram)
	}
	for _, piece := range pieces {
		b.Inline(piece)
	}
	return ring.Publish(0, &b, Control{Opcode: opcode, Flags: Signaled})
}

// The sizes are those at which rdma-core's mlx4 provider starts another segment, or stops using BlueFlame.
func TestInlineWQEsHaveTheirWorkedBytes(t *testing.T) {
	segment := func(header string, n int) string { return header + strings.Repeat("ee", n) }
	full := segment("8000003c", 60)
	send, write := "0000000a 000000%02x 0000000c 00000000", "00000008 000000%02x 0000000c 00000000"+remoteBytes
	ud := send + datagramBytes
	for _, tc := range []struct {
		kind                  string
		length, units, pushed int
		bytes                 string
	}{
		{"send", 0, 1, 64, send},
		{"send", 44, 4, 64, send + segment("8000002c", 44)},
		{"send", 45, 5, 128, send + segment("8000002c", 44) + segment("80000001", 1)},
		{"write", 28, 4, 64, write + segment("8000001c", 28)},
		{"write", 29, 5, 128, write + segment("8000001c", 28) + segment("80000001", 1)},
		{"ud", 60, 8, 128, ud + full},
		{"ud", 61, 9, 192, ud + full + segment("80000001", 1)},
		{"send", 208, 15, 256, send + segment("8000002c", 44) + full + full + segment("8000002c", 44)},
		{"write", 192, 15, 256, write + segment("8000001c", 28) + full + full + segment("8000002c", 44)},
		{"ud", 164, 15, 256, ud + full + full + segment("8000002c", 44)},
		{"send", 224, 16, 256, send + segment("8000002c", 44) + full + full + full},
		{"write", 208, 16, 256, write + segment("8000001c", 28) + full + full + full},
		{"ud", 180, 16, 256, ud + full + full + full},
		{"send", 236, 17, 320, send + segment("8000002c", 44) + full + full + full + segment("8000000c", 12)},
		{"write", 220, 17, 320, write + segment("8000001c", 28) + full + full + full + segment("8000000c", 12)},
		{"ud", 188, 17, 320, ud + full + full + full + segment("80000008", 8)},
	} {
		t.Run(fmt.Sprint(tc.kind, tc.length), func(t *testing.T) {
			wqe := inlineWQE(tc.kind, bytes.Repeat([]byte{0xee}, tc.length))
			want := strings.Join(strings.Fields(fmt.Sprintf(tc.bytes, tc.units)), "")
			assertBytes(t, want, wqe[:len(want)/2])
			assert.Equal(t, tc.units*Unit, wqe.Size())
			assert.Len(t, wqe.Push(0, 0), tc.pushed)
		})
	}
}

func TestInlineDataIsReadBackWhateverItsPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]string{"send", "write", "ud"}).Draw(t, "kind")
		header := map[string]int{"send": 16, "write": 32, "ud": 64}[kind]
		pieces := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 140), 0, 6).Draw(t, "pieces")
		want, got := bytes.Join(pieces, nil), []byte{}

		wqe := inlineWQE(kind, pieces...)
		require.Equal(t, inlineSize(header, len(want)), wqe.Size())
		for list := wqe.Payload(header); len(list) > 0; {
			start := wqe.Size() - len(list)
			s, rest, ok := list.Next()
			require.True(t, ok)
			require.True(t, s.Inline)
			require.Equal(t, start/Chunk, (start+inlineHeaderSize+int(s.Length)-1)/Chunk, "a segment crosses a chunk")
			list, got = rest, append(got, list.InlineBytes()[:s.Length]...)
		}
		require.Equal(t, hex.EncodeToString(want), hex.EncodeToString(got))
	})
}

func TestSegmentsHaveMlx4sLayout(t *testing.T) {
	ring := NewSendRing(1, 128)
	b := ring.Build(0)
	b.Remote(0x0102030405060708, 0x0a0b0c0d)
	b.Atomic(wire.Atomic{Data: 0x11, Compare: 0x22})
	b.Data(Segment{Address: 0xaabb, Key: 0x300, Length: 8})
	b.Data(Segment{Address: 0xccdd, Key: 0x300})
	control := Control{Opcode: CompareSwap, Fence: true, Flags: Signaled | Solicited, Immediate: 0xdeadbeef}
	wqe := ring.Publish(0, &b, control)

	assertBytes(t, `00000011 00000045 0000000e deadbeef`+remoteBytes+`0000000000000011 0000000000000022
		00000008 00000300 000000000000aabb  80000000 00000300 000000000000ccdd`, wqe[:wqe.Size()])
	assert.Equal(t, control, wqe.Control())
	assert.Equal(t, wire.Atomic{Data: 0x11, Compare: 0x22}, wqe.Atomic())
	assert.Equal(t, uint64(8), wqe.Payload(48).Length())
	assert.Equal(t, datagram, inlineWQE("ud").Datagram())

	assertBytes(t, "00 5678 11 abcdef 45", wqe.Push(0xabcdef, 0x345678)[:8])
	assert.Equal(t, control, wqe.Control(), "a push must not disturb what the device reads")
}

// The 2012 BlueFlame patch put the ICRC's slot where data segments would end, even if the payload was inline.
func TestMLXWQEEndsWithTheICRCAfterItsPayload(t *testing.T) {
	headers := wire.Headers{
		LRH: wire.LRH{VL: 15, SL: 2, DLID: 0xffff, SLID: 3}, BTH: wire.BTH{Opcode: wire.Datagram, PKey: 0xffff, PSN: 9}, DETH: wire.DETH{SourceQP: 1},
	}
	const start = "0000000a 000000%02x 0002020c ffff0000  8000001c f022ffff00480003 6400ffff0000000000000009 0000000000000001"
	const icrc = "80000004 000000000000000000000000"
	build := func(payload func(*Builder)) WQE {
		ring := NewSendRing(1, MLXStride)
		b := ring.Build(0)
		b.Inline(headers.AppendHeaders(nil, wire.MADSize))
		payload(&b)
		b.ICRC()
		wqe := ring.Publish(0, &b, MLXControl(headers.LRH))
		return wqe[:wqe.Size()]
	}

	wqe := build(func(b *Builder) { b.Data(Segment{Address: 1, Key: 2, Length: 256}) })
	assertBytes(t, fmt.Sprintf(start, 5)+"00000100 00000002 0000000000000001"+icrc, wqe)
	var decoded wire.Headers
	built, payload := wqe.MLXHeaders()
	decoded.Decode(built, false)
	assert.Equal(t, headers, decoded)
	assert.Equal(t, uint64(256), payload.Length())

	wqe = build(func(b *Builder) { b.Inline(bytes.Repeat([]byte{0xee}, 28)) })
	assertBytes(t, "8000000c"+strings.Repeat("ee", 12)+icrc, wqe[Chunk:])
}
