package experiment

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// linesAround is how many lines a [Parting] shows on each side.
const linesAround = 4

// longestLine leaves room for a deadlock's cycle through a large fabric.
const longestLine = 16 << 20

// Parting is where two traces first differ.
type Parting struct {
	// Line counts from 1 in the first trace, and Run is the last comment there before it, which names the run.
	Line int
	Run  string
	// Shared are the last events before it.
	Shared []string
	// A and B are the events of each trace from there on. One is empty if its trace ends there.
	A, B []string
}

// FirstDifference reads two traces of any length in step, and returns where they part, or nil if their events are the same.
// Comments and empty lines do not count.
func FirstDifference(a, b io.Reader) (*Parting, error) {
	first, second := newTraceReader(a), newTraceReader(b)
	var recent [linesAround][]byte
	for shared := 0; ; shared++ {
		moreA, moreB := first.next(), second.next()
		if moreA && moreB && bytes.Equal(first.Bytes(), second.Bytes()) {
			recent[shared%linesAround] = append(recent[shared%linesAround][:0], first.Bytes()...)
			continue
		}
		if !moreA && !moreB {
			return nil, errors.Join(first.Err(), second.Err())
		}
		p := &Parting{Line: first.line, Run: first.run}
		p.A, p.B = first.eventsFrom(moreA), second.eventsFrom(moreB)
		for earlier := max(0, shared-linesAround); earlier < shared; earlier++ {
			p.Shared = append(p.Shared, string(recent[earlier%linesAround]))
		}
		return p, errors.Join(first.Err(), second.Err())
	}
}

type traceReader struct {
	*bufio.Scanner
	line int
	run  string
}

func newTraceReader(r io.Reader) *traceReader {
	t := &traceReader{Scanner: bufio.NewScanner(r)}
	t.Buffer(nil, longestLine)
	return t
}

// next goes to the next event, and reports whether there is one.
func (t *traceReader) next() bool {
	for t.line++; t.Scan(); t.line++ {
		if comment, isComment := bytes.CutPrefix(t.Bytes(), []byte("#")); isComment {
			t.run = string(bytes.TrimSpace(comment))
		} else if len(t.Bytes()) > 0 {
			return true
		}
	}
	return false
}

func (t *traceReader) eventsFrom(more bool) (events []string) {
	for ; more && len(events) < linesAround; more = t.next() {
		events = append(events, t.Text())
	}
	return events
}

// A trace starts with the name of a run, or with an event if it has been through grep.
var traceStart = regexp.MustCompile(`^\s*(# "|-?\d+\.\d+ [a-z])`)

// SniffTrace tells a trace from a result, and returns the whole file. A trace may be too large to hold, so it is
// decoded as it is read.
func SniffTrace(file io.Reader) (whole io.Reader, isTrace bool) {
	const ample = 128
	decoded := func(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(ample)                       // Whoever reads on meets the error again.
	start, _ = io.ReadAll(decoded(bytes.NewReader(start))) // Likewise.
	if traceStart.Match(start) {
		return decoded(buffered), true
	}
	return buffered, false
}
