package steps

import (
	"bytes"
	"encoding/binary"
	"io"
)

// pattern is endless data that both ends of a transfer can compute. Every word depends on the key and on its offset,
// so a segment that is misplaced, or belongs to another step, does not pass.
type pattern uint64

// ReadAt implements [io.ReaderAt].
func (p pattern) ReadAt(dst []byte, offset int64) (int, error) {
	p.fill(dst, offset)
	return len(dst), nil
}

func (p pattern) fill(dst []byte, offset int64) {
	const wordSize = 8
	var last [wordSize]byte
	rest, word := dst, uint64(p)+uint64(offset)/wordSize*patternStep
	if skip := offset % wordSize; skip != 0 {
		binary.LittleEndian.PutUint64(last[:], word)
		rest, word = rest[copy(rest, last[skip:]):], word+patternStep
	}
	// Four words to a turn save a large transfer 4% of its instructions.
	for ; len(rest) > 4*wordSize; rest = rest[4*wordSize:] {
		word = putWord(rest[3*wordSize:], putWord(rest[2*wordSize:], putWord(rest[wordSize:], putWord(rest, word))))
	}
	for ; len(rest) >= wordSize; rest = rest[wordSize:] {
		word = putWord(rest, word)
	}
	putWord(last[:], word)
	copy(rest, last[:])
}

// patternStep is from one word to the next. It is odd, so no two words are the same.
const patternStep = 0x9e3779b97f4a7c15

// putWord returns the next word.
func putWord(dst []byte, word uint64) uint64 {
	binary.LittleEndian.PutUint64(dst, word)
	return word + patternStep
}

// payload is the start of a pattern.
type payload struct {
	pattern pattern
	size    int64
}

func (p payload) reader() io.Reader { return io.NewSectionReader(p.pattern, 0, p.size) }

// equals reports whether data is the payload, no more and no less.
func (p payload) equals(data *io.SectionReader) bool {
	if data.Size() != p.size {
		return false
	}
	chunk := min(p.size, 32<<10)
	got, want := make([]byte, chunk), make([]byte, chunk)
	for offset := int64(0); offset < p.size; offset += chunk {
		n, _ := data.ReadAt(got, offset) // Only the end of the data makes it short.
		p.pattern.fill(want, offset)
		if !bytes.Equal(got[:n], want[:min(chunk, p.size-offset)]) {
			return false
		}
	}
	return true
}
