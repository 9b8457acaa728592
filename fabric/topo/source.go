package topo

import (
	"strings"

	"github.com/ibfab/ibfab/internal/input"
)

const (
	// maxLineBytes leaves room for the longest path that Linux has. ibsim stops at 255.
	maxLineBytes = 8192
	// maxIgnored ends the reading of the wrong file, such as a log.
	maxIgnored = 10_000
)

// Remedies for a file that is cut short.
const (
	copyAgain     = "copy it again in full, or run the program that wrote it again"
	mayBeCutShort = "; the last line has no line end, so the file may be cut short"
)

// source is what the readers of all forms share: the place in the file, and the warnings so far.
type source struct {
	at       input.Position
	unended  input.Position // A last line without a line end.
	warnings input.Warnings
	ignored  int // Lines.
}

// eachLine calls read for each line that holds something, and gives its errors their place.
func (s *source) eachLine(name, text string, read func(*cursor) error) error {
	at := input.Position{File: name}
	var c cursor
	for line := range strings.Lines(text) {
		at.Line++
		s.at = at
		if !strings.HasSuffix(line, "\n") {
			s.unended = at
		}
		if len(line) > maxLineBytes {
			return at.Errorf("the line is longer than the limit of %d bytes", maxLineBytes).Remedy("check that it is the right file")
		}
		c = cursor{rest: strings.TrimSpace(line)}
		if c.rest == "" || isProgress(c.rest) {
			continue
		}
		err := read(&c)
		if err != nil && c.ranOut && s.unended == at {
			return at.Errorf("the file is cut short in the middle of this line").Remedy(copyAgain)
		}
		if err != nil {
			return at.Locate(err)
		}
	}
	return nil
}

// isProgress recognises the lines that "ibnetdiscover -s" prints while it explores.
func isProgress(line string) bool {
	return strings.HasPrefix(line, "DR path ") && strings.Contains(line, " -> ")
}

// ignoreLine passes over a line that is in no form, such as a shell's prompt, with a warning.
func (s *source) ignoreLine(line string) error {
	return s.ignore(s.at.Errorf("ignored a line that is no part of a topology: %.60q", line).Remedy("remove it, or start it with #"))
}

// ignore passes over a line with a warning.
func (s *source) ignore(warning *input.Error) error {
	if s.ignored++; s.ignored > maxIgnored {
		return refuse("more than %d lines so far are no part of a topology", maxIgnored).
			Remedy("check that it is the right file, or start them with #")
	}
	s.warnings.Add(warning)
	return nil
}

// warnUnknownRate reports a cable whose rate is newer than the program that wrote the file.
func (s *source) warnUnknownRate() {
	s.warnings.Add(s.at.Errorf("the program that wrote the file did not know this cable's rate").
		Remedy("give the rate as the scenario's link, or write it in"))
}
