package study

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// linesAround is how many lines a [Parting] shows on each side.
const linesAround = 4

// longestLine leaves room for a deadlock's cycle through a large fabric.
const longestLine = 16 << 20

// Parting is where two traces first differ.
type Parting struct {
	// Line counts from 1.
	Line int
	// Shared are the last lines before it.
	Shared []string
	// A and B are the lines of each trace from there on. One is empty if its trace ends there.
	A, B []string
}

// FirstDifference reads two traces of any length in step, and returns where they part, or nil if their events are the same.
// The comments that name their runs may differ.
func FirstDifference(a, b io.Reader) (*Parting, error) {
	linesA, linesB := bufio.NewScanner(a), bufio.NewScanner(b)
	linesA.Buffer(nil, longestLine)
	linesB.Buffer(nil, longestLine)
	var recent [linesAround][]byte
	for line := 1; ; line++ {
		moreA, moreB := linesA.Scan(), linesB.Scan()
		if moreA && moreB && alike(linesA.Bytes(), linesB.Bytes()) {
			recent[line%linesAround] = append(recent[line%linesAround][:0], linesA.Bytes()...)
			continue
		}
		if !moreA && !moreB {
			return nil, errors.Join(linesA.Err(), linesB.Err())
		}
		p := &Parting{Line: line, A: linesFrom(linesA, moreA), B: linesFrom(linesB, moreB)}
		for earlier := max(1, line-linesAround); earlier < line; earlier++ {
			p.Shared = append(p.Shared, string(recent[earlier%linesAround]))
		}
		return p, errors.Join(linesA.Err(), linesB.Err())
	}
}

func linesFrom(scanner *bufio.Scanner, more bool) (lines []string) {
	for ; more && len(lines) < linesAround; more = scanner.Scan() {
		lines = append(lines, scanner.Text())
	}
	return lines
}

func alike(a, b []byte) bool {
	return bytes.Equal(a, b) || bytes.HasPrefix(a, []byte("#")) && bytes.HasPrefix(b, []byte("#"))
}
