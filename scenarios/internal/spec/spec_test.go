package spec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

func sweepOf(t *testing.T, text string) *spec.Sweep {
	t.Helper()
	file, err := spec.Parse("test.yaml", []byte(text))
	require.NoError(t, err)
	sweep, err := file.Sweep(nil)
	require.NoError(t, err)
	return sweep
}

func TestTheLastVariableChangesFastest(t *testing.T) {
	sweep := sweepOf(t, "vars: {both: [$a, $b]}\nsweep: {a: [1, 2], b: [x, {y: $a}]}\nuse: [$both, $$a, a$b]")
	var uses []string
	for i := range sweep.Len() {
		body, err := sweep.Point(i).Body()
		require.NoError(t, err)
		uses = append(uses, body.Get("use").String())
	}
	assert.Equal(t, []string{"[[1, x], $a, a$b]", "[[1, {y: 1}], $a, a$b]", "[[2, x], $a, a$b]", "[[2, {y: 2}], $a, a$b]"}, uses)
}

func TestARangeStandsForItsNumbersUnlessItIsInAList(t *testing.T) {
	sweep := sweepOf(t, "sweep: {span: [1..5], n: 0xfe .. 256}\nuse: [$span, $n]")
	var uses []string
	for i := range sweep.Len() {
		body, err := sweep.Point(i).Body()
		require.NoError(t, err)
		uses = append(uses, body.Get("use").String())
	}
	assert.Equal(t, []string{"[1..5, 254]", "[1..5, 255]", "[1..5, 256]"}, uses)
}

func TestWhereComparesQuantitiesNotTexts(t *testing.T) {
	sweep := sweepOf(t, "sweep: {size: [1KiB, 2048B, 1MiB], link: [4xEDR], on: [true], loss: [0.5%], n: [16]}")
	for where, want := range map[string][]bool{
		"{size: 2KiB}":                     {false, true, false},
		"{size: ..2KiB}":                   {true, true, false},
		"{size: [1024B, 3KiB..]}":          {true, false, true},
		"{link: 4xedr, on: True, n: 0x10}": {true, true, true},
		"{loss: 0.1%..1%, size: 1025B.. }": {false, true, true},
	} {
		conditions, err := spec.ParseValue("where", where)
		require.NoError(t, err)
		for i, fits := range want {
			unmet, err := sweep.Point(i).Unmet(conditions)
			require.NoError(t, err, where)
			assert.Equal(t, fits, len(unmet) == 0, "%s at point %d", where, i)
		}
	}
}

func TestAnUnusedVariableDrawsAWarning(t *testing.T) {
	file, err := spec.Parse("test.yaml", []byte("vars:\n  used: 1\n  idle: 2\nsweep: {seed: [1]}\nlimit: $used"))
	require.NoError(t, err)
	require.Len(t, file.Unused(), 1)
	assert.ErrorContains(t, file.Unused()[0], `test.yaml:3: the variable "idle" changes nothing`)
}

// A list or map of a sweep is printed into the command that replays a run, and must be read back the same.
func FuzzValueIsReadBack(f *testing.F) {
	for _, text := range []string{`[a, "b, c", '', "#", "*"]`, `{a: [1, {b: "x: y"}], "": ~}`, `[ca.*, "- ", "a ", "\t"]`, `{a}`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := spec.ParseValue("--set", text)
		if err != nil || !v.IsList() && !v.IsMap() {
			return
		}
		again, err := spec.ParseValue("--set", v.String())
		require.NoError(t, err, v.String())
		require.Equal(t, v.String(), again.String())
	})
}
