package spin

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ibfab/ibfab/internal/testenv"
)

// The tests' processes have their code at address 0.
const (
	data     = 0x400
	stackTop = 0x800
	rbx      = 3
)

func load(t *testing.T, code string) (image []byte, registers Registers) {
	t.Helper()
	text, err := hex.DecodeString(strings.ReplaceAll(code, " ", ""))
	require.NoError(t, err)
	image = make([]byte, stackTop)
	copy(image, text)
	registers.General[rbx], registers.General[rsp] = data, stackTop
	return image, registers
}

// definedFlags leaves out those that Intel's manual calls undefined after an instruction.
func definedFlags(instruction string) uint64 {
	const all = carry | parity | zero | sign | overflow
	switch name, _, _ := strings.Cut(instruction, " "); strings.TrimRight(name, "lq") {
	case "sh", "shr", "sar", "ro":
		if strings.Contains(instruction, ",") {
			return all &^ overflow
		}
	case "bt":
		return carry | zero
	case "imu":
		return carry | overflow
	}
	return all
}

func TestInstructionsDoWhatTheProcessorDoes(t *testing.T) {
	if runtime.GOARCH != "amd64" || runtime.GOOS != "linux" {
		t.Skip("the reference is an x86-64 processor")
	}
	output, err := exec.Command(testenv.Compile(t, "testdata/native.c", "-mno-red-zone")).Output()
	require.NoError(t, err)
	require.NotEmpty(t, output)

	const flagsAt, memoryAt, stateSize = 5, 6, 10
	for line := range strings.Lines(string(output)) {
		instruction, rest, _ := strings.Cut(line, "|")
		fields := strings.Fields(rest)
		states := make([]uint64, 2*stateSize)
		for i := range states {
			states[i], _ = strconv.ParseUint(fields[1+i], 16, 64)
		}
		image, registers := load(t, fields[0])
		m := newMachine(registers, bytes.NewReader(image))
		places := []*uint64{&m.General[0], &m.General[1], &m.General[2], &m.General[6], &m.General[9], &m.Flags}
		for i, place := range places {
			*place = states[i]
		}
		_, _ = binary.Encode(image[data-2*WordSize:], binary.LittleEndian, states[memoryAt:stateSize])

		for m.IP < uint64(len(fields[0])/2) {
			require.True(t, m.step(), line)
		}
		want, got := states[stateSize:], []uint64(nil)
		for _, place := range places {
			got = append(got, *place)
		}
		for i := range uint64(stateSize - memoryAt) {
			got = append(got, m.memory.word(data+(i-2)*WordSize))
		}
		want[flagsAt] &= definedFlags(instruction)
		got[flagsAt] &= definedFlags(instruction)
		require.Equal(t, want, got, line)
	}
}

func TestLoopIsTheSameWhereverItIsInterrupted(t *testing.T) {
	for _, tc := range []struct {
		name, code string
		start      uint64
		words      []Word
	}{
		// mov (%rbx),%eax; test %eax,%eax; pause; je back
		{"flag", "8b03 85c0 f390 74f8", 0, []Word{{data, 0}}},
		// jmp .
		{"endless", "ebfe", 0, nil},
		// xor %ecx,%ecx; 1: cmpb $0,(%rbx,%rcx,8); jne out; inc %ecx; cmp $3,%ecx; jne 1b; jmp back
		{"array of flags", "31c9 803ccb00 7509 ffc1 83f903 75f3 ebef", 0, []Word{{data, 0}, {data + 8, 0}, {data + 16, 0}}},
		// call 1f; test %eax,%eax; je back; 1: mov (%rbx),%eax; ret
		{"call", "e804000000 85c0 74f7 8b03 c3", 0, []Word{{data, 0}, {stackTop - 8, 5}}},
		// movb $1,(%rbx); 1: mov $1,%al; xchg %al,(%rbx); test %al,%al; jne 1b
		{"test and set", "c60301 b001 8603 84c0 75f8", 3, []Word{{data, 1}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var first Loop
			for steps := range 40 {
				image, registers := load(t, tc.code)
				m := newMachine(registers, bytes.NewReader(image))
				for range steps {
					require.True(t, m.step())
				}
				for address, value := range m.memory.changed {
					binary.LittleEndian.PutUint64(image[address:], value)
				}
				loop, proved := Prove(m.Registers, bytes.NewReader(image))
				require.True(t, proved)
				if steps == 0 {
					first = loop
				}
				assert.Equal(t, first, loop, "after %d steps", steps)
			}
			assert.Equal(t, tc.start, first.IP)
			assert.Equal(t, tc.words, first.Words)
		})
	}
}

func TestLoopThatMayEndByItselfIsNotProved(t *testing.T) {
	for name, code := range map[string]string{
		"counts in a register": "48ffc0 ebfb",
		"counts in memory":     "ff03 ebfc",
		"calls the kernel":     "0f05 ebfc",
		"reads the counter":    "0f31 ebfc",
		"reads a vector":       "0f1003 ebfb",
		"reads unmapped bytes": "8b8300000100 ebf8",
		"has yet to store":     "c60301 ebfe",
	} {
		image, registers := load(t, code)
		_, proved := Prove(registers, bytes.NewReader(image))
		assert.False(t, proved, name)
	}
}

// A program's code is not trusted: whatever its bytes, the proof ends.
func FuzzProve(f *testing.F) {
	f.Add([]byte{0x8b, 0x03, 0x85, 0xc0, 0x74, 0xfa})
	f.Fuzz(func(t *testing.T, code []byte) {
		image, registers := load(t, hex.EncodeToString(code))
		loop, _ := Prove(registers, bytes.NewReader(image))
		assert.LessOrEqual(t, len(loop.Words), MaxWords)
	})
}
