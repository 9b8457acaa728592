package umad_test

import (
	"bytes"
	"io"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
	"github.com/ibfab/ibfab/scenarios/drill"
	"github.com/ibfab/ibfab/sim"
)

func TestFilesFollowTheDrills(t *testing.T) {
	paths, _ := filepath.Glob("../../scenarios/drill/testdata/umad/*.drill")
	require.NotEmpty(t, paths)
	for _, path := range paths {
		d, err := drill.ReadFile(path)
		require.NoError(t, err)
		diff, err := d.Check()
		require.NoError(t, err)
		assert.Empty(t, diff)
	}
}

type silentDevice struct{}

func (silentDevice) Post(wire.QPN, mad.Address, *wire.MAD) error           { return nil }
func (silentDevice) Process(mad.Address, *wire.MAD, *wire.MAD) mad.Verdict { return mad.Declined }

func newLayer() *mad.Layer {
	return mad.New(sim.NewEngine(1, sim.Microsecond).Node(0), silentDevice{}, mad.Place{}, mad.Config{})
}

func saGet() *wire.MAD {
	m := new(wire.MAD)
	m.SetHeader(wire.MADHeader{BaseVersion: wire.BaseVersion, Class: wire.ClassSA, Method: wire.MethodGet})
	return m
}

func TestFileReusesItsSlotsButTheLayerNoID(t *testing.T) {
	f := umad.Open(newLayer(), nil)
	for range umad.MaxAgents {
		_, err := f.Register(mad.Registration{})
		require.NoError(t, err)
	}
	_, err := f.Register(mad.Registration{})
	require.ErrorIs(t, err, mad.ErrNoRoom)

	require.NoError(t, f.Unregister(5))
	assert.Zero(t, f.LayerID(5))
	id, err := f.Register(mad.Registration{})
	require.NoError(t, err)
	assert.EqualValues(t, 5, id)
	assert.EqualValues(t, umad.MaxAgents+1, f.LayerID(id))
	require.ErrorIs(t, f.Unregister(-1), mad.ErrInvalid)

	f.Close()
	_, err = f.Register(mad.Registration{})
	require.ErrorIs(t, err, mad.ErrInvalid)
}

func TestQueueIsBoundedAndAnnounced(t *testing.T) {
	const queueLimit = 200_000 // MAX_UMAD_RECV_LIST_SIZE in Linux.
	layer, announced := newLayer(), 0
	f := umad.Open(layer, func() { announced++ })
	_, err := f.Register(mad.Registration{QP: wire.QP1, Service: &mad.Service{Class: wire.ClassSA, Methods: []wire.Method{wire.MethodGet}}})
	require.NoError(t, err)
	for range queueLimit + 1 {
		layer.Receive(wire.QP1, mad.Address{}, saGet())
	}
	assert.Equal(t, queueLimit, announced)

	f.Close()
	_, err = f.Next()
	require.ErrorIs(t, err, umad.ErrEmpty)
}

func TestWriteWhoseSourceFailsLeavesNoTrace(t *testing.T) {
	f := umad.Open(newLayer(), nil)
	id, err := f.Register(mad.Registration{QP: wire.QP1, RMPPVersion: 1})
	require.NoError(t, err)
	m := saGet()
	for _, flags := range []wire.RMPPFlags{0, wire.RMPPActive} {
		m.SetRMPP(wire.RMPPHeader{Flags: flags})
		for _, good := range []int{10, 40, 100} {
			source := io.MultiReader(bytes.NewReader(m[:good]), iotest.ErrReader(io.ErrClosedPipe))
			require.ErrorIs(t, f.WriteFrom(id, mad.SendOptions{}, source), io.ErrClosedPipe)
		}
	}
	require.NoError(t, f.Write(id, mad.SendOptions{}, m[:]), "it is no duplicate")
}
