package console

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
)

const (
	largestScript = 16 << 20
	deepestScript = 9 // As in ibsim.
	mostErrors    = 20
)

// ErrStopped is for the function given to [Script] to say that the fabric takes no more commands.
var ErrStopped = errors.New("the fabric has stopped")

// Script calls execute with line or, if that is "!file", with each line of the file.
// Like ibsim it goes on past lines that fail. It returns their errors, each with its file and line.
func Script(line string, execute func(line string) error) error {
	s := script{execute: execute}
	s.run(line, input.Position{})
	if s.failures > len(s.errs) {
		s.errs = append(s.errs, fmt.Errorf("%d more lines have failed", s.failures-len(s.errs)))
	}
	return errors.Join(s.errs...)
}

type script struct {
	execute  func(string) error
	open     []string // The files that are being read, outermost first.
	errs     []error
	failures int
	stopped  bool
}

func (s *script) run(line string, at input.Position) {
	var err error
	if path, isFile := strings.CutPrefix(strings.TrimSpace(line), "!"); isFile {
		err = s.runFile(strings.Trim(strings.TrimSpace(path), `"`))
	} else {
		err = s.execute(line)
		s.stopped = errors.Is(err, ErrStopped) || err == nil && isQuit(line)
	}
	if err == nil {
		return
	}
	if at.File != "" {
		err = at.Locate(err)
	}
	if s.failures++; s.failures <= mostErrors {
		s.errs = append(s.errs, err)
	}
}

func (s *script) runFile(path string) error {
	switch {
	case path == "":
		return errors.New("a file is missing; write !FILE")
	case slices.Contains(s.open, path), len(s.open) == deepestScript:
		s.stopped = true
		return fmt.Errorf("%s runs itself, or files run each other more than %d deep; take out this line", path, deepestScript)
	}
	text, err := input.ReadFile(path, largestScript)
	if err != nil {
		return err
	}
	s.open = append(s.open, path)
	for i, line := range strings.Split(string(text), "\n") {
		if !s.stopped && strings.TrimSpace(line) != "" {
			s.run(line, input.Position{File: path, Line: i + 1})
		}
	}
	s.open = s.open[:len(s.open)-1]
	return nil
}

// isQuit reports whether a line is the command that stops the fabric.
func isQuit(line string) bool {
	words := strings.Fields(line)
	if len(words) == 0 {
		return false
	}
	cmd, err := find(words[0])
	return err == nil && cmd.name == "Quit"
}
