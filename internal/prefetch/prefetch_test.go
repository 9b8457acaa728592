package prefetch

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLoadsTouchEachLineAndStayWithinTheirValue(t *testing.T) {
	var memory [4 * Line]byte
	memory[0], memory[9], memory[Line], memory[Line+9], memory[2*Line], memory[3*Line] = 1, 2, 4, 8, 16, 32
	assert.EqualValues(t, 1, One(&memory))
	assert.EqualValues(t, 1+4, Two(&memory))
	assert.EqualValues(t, 1+4+16, Three(&memory))
	assert.EqualValues(t, 1+2, Two((*[10]byte)(memory[:])))
	assert.EqualValues(t, 1+4+8, Three((*[Line + 10]byte)(memory[:])))
}

func TestWhatIsNotThereIsNotLoaded(t *testing.T) {
	values := []byte{1, 2, 4}[:2]
	assert.Equal(t, []Sum{0, 1, 2, 0}, []Sum{At(values, -1), At(values, 0), At(values, 1), At(values, 2)})
	assert.Equal(t, []Sum{0, 2}, []Sum{IfAny[byte](nil), IfAny(&values[1])})
	for _, f := range []func(){nil, func() {}, func() { clear(values) }, t.Helper} {
		assert.NotPanics(t, func() { Receiver(&f) })
	}
}
