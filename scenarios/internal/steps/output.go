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
		return Reading{Number: matching, Note: fmt.Sprintf("lines printed: %d%s", all, programsOf(r).lastWords(step.stdout))}
	}
}

func eachOutputLine(path string, take func(line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReaderSize(file, longestOutputLine)
	for continued := false; ; {
		line, cut, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !continued {
			take(line)
		}
		continued = cut
	}
}

// lastWords quotes the last line of a file that is not blank, to follow a message. It is the same on every run.
func (p *realPrograms) lastWords(path string) string {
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
