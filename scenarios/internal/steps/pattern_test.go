package steps

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPayloadEqualsOnlyItself(t *testing.T) {
	p := payload{pattern: 7, size: 100_003}
	data, err := io.ReadAll(iotest.OneByteReader(p.reader()))
	require.NoError(t, err)
	equals := func(p payload, data []byte) bool {
		return p.equals(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	}
	assert.True(t, equals(p, data))
	assert.False(t, equals(p, data[:len(data)-1]))
	assert.False(t, equals(payload{8, p.size}, data))
	for _, at := range []int{0, 32 << 10, len(data) - 1} {
		data[at] ^= 1
		assert.False(t, equals(p, data), "byte %d", at)
		data[at] ^= 1
	}
}
