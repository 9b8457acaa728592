// Package input holds what every reader of users' files shares: decoding text
// however it was saved, and errors that say where, why and what to do.
package input

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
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

// Nearest returns the valid word that word is most likely a misspelling of.
func Nearest(word string, valid []string) (string, bool) {
	word = strings.ToLower(word)
	// Beyond this many edits a suggestion misleads more than it helps.
	best, limit := "", 2+len(word)/4
	for _, candidate := range valid {
		if lengthGap := len(candidate) - len(word); lengthGap > limit || -lengthGap > limit {
			continue
		}
		if edits := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); edits <= limit && edits < len(candidate) {
			best, limit = candidate, edits-1
		}
	}
	return best, best != ""
}

// Suggest words the remedy for an unknown word: the nearest valid one, or else the choices.
func Suggest(word string, valid []string) string {
	if nearest, ok := Nearest(word, valid); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(valid) == 0 {
		return "there is none to choose from"
	}
	return "use one of " + List(valid)
}

// List joins words for a message, and cuts a long list short.
func List(words []string) string {
	const most = 20
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most], ", "), len(words)-most)
	}
	return strings.Join(words, ", ")
}
