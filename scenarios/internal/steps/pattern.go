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
	const wordSize = 8
	var word [wordSize]byte
	rest, index := dst, uint64(offset)/wordSize
	if skip := offset % wordSize; skip != 0 {
		binary.LittleEndian.PutUint64(word[:], p.word(index))
		rest, index = rest[copy(rest, word[skip:]):], index+1
	}
	for ; len(rest) >= wordSize; rest, index = rest[wordSize:], index+1 {
		binary.LittleEndian.PutUint64(rest, p.word(index))
	}
	binary.LittleEndian.PutUint64(word[:], p.word(index))
	copy(rest, word[:])
	return len(dst), nil
}

// word steps by an odd number, so no two indexes give the same.
func (p pattern) word(index uint64) uint64 { return uint64(p) + index*0x9e3779b97f4a7c15 }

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
		_, _ = p.pattern.ReadAt(want, offset)
		if !bytes.Equal(got[:n], want[:min(chunk, p.size-offset)]) {
			return false
		}
	}
	return true
}
