package testenv

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/gopacket/gopacket/pcapgo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// HardwarePackets returns the packets, from LRH to VCRC, of a capture made on real adapters.
func HardwarePackets(tb testing.TB) (packets [][]byte) {
	tb.Helper()
	const erfHeaderSize, erfWireLength = 16, 14
	file, err := os.Open(Shared(tb, "real", "captures", "infiniband.pcap"))
	require.NoError(tb, err)
	defer func() { assert.NoError(tb, file.Close()) }()
	reader, err := pcapgo.NewReader(file)
	require.NoError(tb, err)
	for {
		record, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets
		}
		require.NoError(tb, err)
		packets = append(packets, record[erfHeaderSize:][:binary.BigEndian.Uint16(record[erfWireLength:])])
	}
}
