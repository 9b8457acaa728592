package wire_test

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/testenv"
)

// hardwarePackets returns the packets, from LRH to VCRC, of a capture made on real adapters.
func hardwarePackets(t *testing.T) (packets [][]byte) {
	t.Helper()
	const erfHeaderSize, erfWireLength = 16, 14
	file, err := os.Open(testenv.Shared(t, "real", "captures", "infiniband.pcap"))
	require.NoError(t, err)
	defer func() { assert.NoError(t, file.Close()) }()
	reader, err := pcapgo.NewReader(file)
	require.NoError(t, err)
	for {
		record, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets
		}
		require.NoError(t, err)
		packets = append(packets, record[erfHeaderSize:][:binary.BigEndian.Uint16(record[erfWireLength:])])
	}
}

func TestHardwarePacketsEncodeAgainToTheSameBytes(t *testing.T) {
	packets, global := hardwarePackets(t), 0
	require.Len(t, packets, 43)
	for i, packet := range packets {
		headers, payload, err := wire.DecodePacket(packet)
		require.NoError(t, err, "frame %d", i+1)
		assert.Equal(t, packet, headers.Append(nil, payload), "frame %d", i+1)
		assert.Len(t, packet, headers.PacketSize(len(payload)), "frame %d", i+1)
		if headers.GRH != nil {
			global++
		}
	}
	assert.Equal(t, 6, global)
}
