package rmpp_test

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/rmpp"
	"github.com/ibfab/ibfab/scenarios/drill"
	"github.com/ibfab/ibfab/sim"
)

func TestStateMachinesFollowTheDrills(t *testing.T) {
	for _, folder := range []string{"rmpp-send", "rmpp-recv", "double-sided", "mended", "openib-2005"} {
		paths, _ := filepath.Glob(filepath.Join("../scenarios/drill/testdata", folder, "*.drill"))
		require.NotEmpty(t, paths, folder)
		for _, path := range paths {
			d, err := drill.ReadFile(path)
			require.NoError(t, err)
			diff, err := d.Check()
			require.NoError(t, err)
			assert.Empty(t, diff)
		}
	}
}

func header(class wire.Class) *wire.MAD {
	m := new(wire.MAD)
	m.SetHeader(wire.MADHeader{BaseVersion: wire.BaseVersion, Class: class, TID: 7})
	return m
}

func noise(size int) []byte {
	data, draws := make([]byte, size), sim.NewRand(1)
	for i := range data {
		data[i] = byte(draws.Uint64())
	}
	return data
}

func TestMessageReadsBackAcrossItsChain(t *testing.T) {
	const saOffset, saRoom = 56, 200
	for size, segments := range map[int]int{0: 1, 200: 1, 201: 2, 4000 * saRoom: 4000, 4000*saRoom + 1: 4001} {
		data := noise(size)
		m, err := rmpp.ReadMessage(header(wire.ClassSA), iotest.HalfReader(bytes.NewReader(data)))
		require.NoError(t, err)
		assert.Equal(t, segments, m.Segments())
		assert.Equal(t, data, m.Bytes())
		require.NoError(t, iotest.TestReader(m.Data(), data))

		whole, err := io.ReadAll(io.NewSectionReader(m, 0, 1<<30))
		require.NoError(t, err)
		assert.Equal(t, append(header(wire.ClassSA)[:saOffset], data...), whole)
	}
}

func TestAComputedMessageIsLikeAStoredOne(t *testing.T) {
	for _, size := range []int{0, 1, 200, 201, 70_000} {
		data := noise(size)
		m := rmpp.NewComputedMessage(header(wire.ClassSA), int64(size), func(dst []byte, offset int64) { copy(dst, data[offset:]) })
		assert.Equal(t, max(1, (size+199)/200), m.Segments())
		require.NoError(t, iotest.TestReader(m.Data(), data))
	}
}

func TestMessageDoesNotChangeOnceBuilt(t *testing.T) {
	data := []byte("one")
	m := rmpp.NewMessage(header(wire.ClassVendorOUI), data)
	data[0], m.Bytes()[1] = 'x', 'x'
	assert.Equal(t, "one", string(m.Bytes()))
}

func TestMessageErrors(t *testing.T) {
	_, err := rmpp.ReadMessage(header(wire.ClassSA), iotest.ErrReader(io.ErrClosedPipe))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	_, err = rmpp.NewMessage(header(wire.ClassSA), nil).ReadAt(make([]byte, 1), -1)
	require.Error(t, err)
}

// Beyond its chain of slabs, a transfer must allocate nothing per segment.
func TestTransferOfManySegments(t *testing.T) {
	const segments, vendorRoom = 5000, 216
	profile, data := rmpp.Linux(), noise(segments*vendorRoom-1)
	message := rmpp.NewMessage(header(wire.ClassVendorOUI), data)
	var whole *rmpp.Message
	var acks int
	allocations := testing.AllocsPerRun(1, func() {
		var segment, ack wire.MAD
		s := rmpp.NewSender(&profile, message, 0, 0, nil)
		s.Next(&segment)
		r := rmpp.NewReceiver(&profile, 512, 0, &segment)
		for acks, whole = 0, nil; whole == nil; {
			var answer bool
			step := s.HandleCompletion()
			if answer, whole = r.HandleData(0, &segment); answer {
				acks++
				r.WriteAck(&ack, &segment)
				step = s.HandleAck(&ack)
			}
			if step == rmpp.Transmit {
				s.Next(&segment)
			}
		}
	})
	assert.Equal(t, data, whole.Bytes())
	assert.Equal(t, 1+(segments-1+63)/64, acks)
	assert.Less(t, allocations, 50.0)
}
