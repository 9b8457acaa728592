package topo_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/fabric/topo"
)

func TestEveryFormIsReadAfterTenThousandLinesOfJunkAndRefusedAfterMore(t *testing.T) {
	// Comments, blank lines and the progress of "ibnetdiscover -s" are not junk, so they do not count.
	allowed := strings.Repeat("noise\n# comment\n\nDR path slid 0; dlid 0; 0,1 -> known remote\n", 10_000)
	for _, name := range []string{"lab.topo", "lab.ports", "lab.lines", "lab.linkinfo", "lab.lst"} {
		text := string(must(os.ReadFile("testdata/" + name)))
		fabric, err := read(allowed + text)
		require.NoError(t, err, name)
		assert.Equal(t, cabling(must(read(text))), cabling(fabric), name)

		_, err = read(allowed + "noise\n" + text)
		require.EqualError(t, err, "f:40001: more than 10000 lines so far are no part of a topology; "+
			"check that it is the right file, or start them with #", name)
		assert.True(t, topo.Recognize([]byte(allowed+"noise\n"+text)), "%s must still be kept from being overwritten", name)
	}
}

func TestRecordsAreReadAfterAnyNumberOfCommands(t *testing.T) {
	for _, first := range []string{"", "CA: a row of iblinkinfo:\n"} {
		fabric, err := read(first + strings.Repeat("do Verbose 1\n", 10_001) + `Ca 1 "a"`)
		require.NoError(t, err, first)
		assert.Len(t, fabric.Commands(), 10_001, first)
	}
}

func BenchmarkRefuseJunk(b *testing.B) {
	const size = 20 << 20
	fill := func(line string) []byte { return bytes.Repeat([]byte(line), size/len(line)) }
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	for _, junk := range []struct {
		name string
		text []byte
	}{
		{"log", fill("Jan 01 00:00:00 head kernel: the link is up again\n")},
		{"table", fill("1735689600,17,0.25\n")},
		{"log after one row", append([]byte("CA: node7:\n"), fill("the link is up again\n")...)},
		{"short lines", fill("y\n")},
		{"blank lines", fill("\n")},
		{"one line", fill("x")},
		{"random bytes", random},
	} {
		b.Run(junk.name, func(b *testing.B) {
			for b.Loop() {
				_, err := topo.Read("f", bytes.NewReader(junk.text))
				require.Error(b, err)
			}
		})
	}
}
