package steps

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim/unit"
)

const (
	// longestOutputLine is how much of a line is matched.
	longestOutputLine = 1 << 20
	longestQuote      = 200
)

var outputLines = &Metric{Name: "output", Unit: unit.Count, Help: "Lines of standard output that match."}

func init() {
	RegisterMeasure(Form{
		Key: "output", Help: "So many lines of an `exec` step's standard output match.",
		New: func() Measure { return new(outputMeasure) },
	})
}

type outputMeasure struct {
	pattern *regexp.Regexp
	of      *Entry
}

var linePattern = spec.Scalar("a regular expression", func(text string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf(`%w; use RE2's syntax, with a \ before any of ()[]{}*+?.|^$ that stands for itself`, err)
	}
	return pattern, nil
})

func (m *outputMeasure) Keys(s *Setup) spec.Keys {
	return spec.Keys{
		spec.NewKey("output", &m.pattern, linePattern, "What a line must contain, in RE2's syntax.").Required(),
		spec.NewKey("of", &m.of, s.Step(), "The `exec` step.").Required(),
	}
}

func (m *outputMeasure) Check(_ *Setup, at *spec.Value) (*Metric, error) {
	if _, ok := m.of.Step.(*execStep); !ok {
		return nil, at.Get("of").Errorf("step %q does %s, which has no output", m.of.ID, m.of.Kind.Name).Remedy("name an exec step")
	}
	return outputLines, nil
}

func (m *outputMeasure) Watch(r *Run) func() Reading {
	return func() Reading {
		step, _ := m.of.Step.(*execStep)
		if step.stdout == "" {
			return Reading{Missing: true, Note: "the program never started"}
		}
		var matching, all int64
		err := eachOutputLine(step.stdout, func(line []byte) {
			if all++; m.pattern.Match(line) {
				matching++
			}
		})
		if err != nil {
			return Reading{Missing: true, Note: err.Error()}
		}
		return Reading{Number: matching, Note: fmt.Sprintf("lines printed: %d%s", all, programsOf(r).quoteLastLine(step.stdout))}
	}
}

// eachOutputLine gives take each line of a file, or the start of a very long one, without its line ending.
func eachOutputLine(path string, take func(line []byte)) error {
	return eachOutputPiece(path, func(piece []byte, startsLine bool) {
		if startsLine {
			take(bytes.TrimSuffix(bytes.TrimSuffix(piece, []byte("\n")), []byte("\r")))
		}
	})
}

// eachOutputPiece gives take all of a file: line by line, and a very long line in several pieces.
func eachOutputPiece(path string, take func(piece []byte, startsLine bool)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReaderSize(file, longestOutputLine)
	for startsLine := true; ; startsLine = err == nil {
		var piece []byte
		if piece, err = lines.ReadSlice('\n'); len(piece) > 0 {
			take(piece, startsLine)
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// quoteLastLine quotes the last line of a file that is not blank, to follow a message. It is the same on every run.
func (p *realPrograms) quoteLastLine(path string) string {
	var last []byte
	_ = eachOutputLine(path, func(line []byte) { // The message stands without it.
		if line = bytes.TrimSpace(line); len(line) > 0 {
			last = append(last[:0], line...)
		}
	})
	if len(last) == 0 {
		return ""
	}
	return fmt.Sprintf("; its last line is %.*q", longestQuote, strings.ReplaceAll(string(last), p.dir, "..."))
}
