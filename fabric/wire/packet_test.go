package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An RC ACK as a Mellanox adapter sent it: frame 11 of Wireshark's sample capture infiniband.pcap.
const hardwareACK = "00020004000700011140ffff0087040800d40a551f000001a80355503081"

func TestACKEncodesAsHardwareSentIt(t *testing.T) {
	h := Headers{
		LRH:  LRH{DLID: 4, SLID: 1},
		BTH:  BTH{Opcode: RC.Opcode(Acknowledge), Flags: Migrated, PKey: DefaultPKey, DestQP: 0x870408, PSN: 0xd40a55},
		AETH: NewAETH(ACKWithoutCredits, 1),
	}
	assert.Equal(t, hardwareACK, hex.EncodeToString(h.Append(nil, nil)))
}

func TestVCRCCheckValue(t *testing.T) {
	assert.Equal(t, uint16(0x0a3d), vcrc([]byte("123456789")))
}

func TestEveryFlippedBitIsRefused(t *testing.T) {
	packet, err := hex.DecodeString(hardwareACK)
	require.NoError(t, err)
	for bit := range 8 * len(packet) {
		packet[bit/8] ^= 1 << (bit % 8)
		_, _, err := DecodePacket(packet)
		require.Error(t, err, "bit %d", bit)
		packet[bit/8] ^= 1 << (bit % 8)
	}
}

// The sizes are sums of the header lengths in Linux's rdma/ib_pack.h.
func TestOverheadByOpcode(t *testing.T) {
	for opcode, overhead := range map[Opcode]int{
		RC.Opcode(SendMiddle): 26, RC.Opcode(WriteFirst): 42, RC.Opcode(ReadRequest): 42, Datagram: 34,
		RC.Opcode(Acknowledge): 30, RC.Opcode(ReadResponseOnly): 30, RC.Opcode(FetchAdd): 54,
		RC.Opcode(AtomicAcknowledge): 38, UC.Opcode(WriteOnlyImmediate): 46,
	} {
		h := Headers{BTH: BTH{Opcode: opcode}}
		assert.Len(t, h.Append(nil, nil), overhead, "%v", opcode)
		assert.Equal(t, overhead+8, h.PacketSize(5), "%v pads its payload", opcode)
	}
}

func FuzzPacketRoundTrip(f *testing.F) {
	for code := range 256 {
		f.Add(uint8(code), code%2 == 0, []byte("payload"))
	}
	f.Fuzz(func(t *testing.T, code uint8, global bool, payload []byte) {
		if !Opcode(code).Valid() || len(payload) > MaxPayload {
			return
		}
		h := Headers{
			LRH: LRH{3, 5, 7, 9}, BTH: BTH{Opcode(code), Solicited | AckRequested, 0x8001, 11, 13},
			DETH: DETH{15, 17}, AETH: 19, Immediate: 21, RETH: RETH{23, 25, 27}, Atomic: Atomic{29, 31},
		}
		if global {
			h.GRH = &GRH{1, 2, 3, GID{4}, GID{5}}
		}
		packet := h.Append(nil, payload)
		decoded, data, err := DecodePacket(packet)
		require.NoError(t, err)
		assert.Equal(t, string(payload), string(data))
		assert.Equal(t, h.BTH, decoded.BTH)
		assert.Equal(t, h.GRH, decoded.GRH)
		assert.Equal(t, packet, decoded.Append(nil, data))
	})
}

// FuzzDecodePacket gives arbitrary bytes a true length and true CRCs, which chance would not. What is then accepted must
// keep its headers and payload through another encoding.
func FuzzDecodePacket(f *testing.F) {
	for code := range 256 {
		h := Headers{BTH: BTH{Opcode: Opcode(code)}}
		if code%2 == 0 {
			h.GRH = &GRH{}
		}
		packet := h.Append(nil, []byte("payload"))
		f.Add(packet[:len(packet)-icrcSize-vcrcSize])
	}
	f.Fuzz(func(t *testing.T, start []byte) {
		packet := bytes.Clone(start)
		if len(packet) >= lrhSize+bthSize && (!IsGlobal(packet) || len(packet) >= lrhSize+GRHSize+bthSize) {
			be.PutUint16(packet[4:], uint16((len(packet)+icrcSize)/wordSize))
			packet = binary.LittleEndian.AppendUint32(packet, icrc(packet))
			packet = binary.LittleEndian.AppendUint16(packet, vcrc(packet))
		}
		h, payload, err := DecodePacket(packet)
		if err != nil {
			return
		}
		require.Len(t, packet, h.PacketSize(len(payload)))
		again, data, err := DecodePacket(h.Append(nil, payload))
		require.NoError(t, err)
		require.Equal(t, h, again)
		require.Equal(t, payload, data)
	})
}
