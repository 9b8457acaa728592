// Package input holds what every reader of users' files shares: decoding text
// however it was saved, and errors that say where, why and what to do.
package input

import (
	"errors"
	"fmt"
)

// Position is a place in a user's file. Line counts from 1; 0 stands for the file as a whole.
type Position struct {
	File string
	Line int
}

// String gives the form that editors jump to.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf starts an error at p with its cause. [Error.Remedy] completes it.
func (p Position) Errorf(format string, args ...any) *Error {
	return &Error{Position: p, Cause: fmt.Sprintf(format, args...)}
}

// Error is a mistake in what a user gave, as opposed to a fault of the program.
type Error struct {
	Position Position
	Cause    string
	Advice   string
}

// Remedy adds what the user can do about the error, and returns it.
func (e *Error) Remedy(format string, args ...any) *Error {
	e.Advice = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	text := e.Cause
	if e.Position.File != "" {
		text = e.Position.String() + ": " + text
	}
	if e.Advice != "" {
		text += "; " + e.Advice
	}
	return text
}

// Locate places at p an error that has no place yet. It returns nil for nil.
func (p Position) Locate(err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*Error](err)
	switch {
	case !ok:
		return p.Errorf("%v", err)
	case inner.Position != Position{}:
		return err
	}
	return &Error{Position: p, Cause: inner.Cause, Advice: inner.Advice}
}
