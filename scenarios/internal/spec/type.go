package spec

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// Type reads a value as a T, or says why it is none.
type Type[T any] struct {
	Read  func(*Value) (T, error)
	Shape Shape
}

// Custom makes a type from a function that reads a value of any form. Name is what the reference page calls it.
func Custom[T any](name string, read func(*Value) (T, error)) Type[T] {
	return Type[T]{read, Shape{Name: name, Any: true}}
}

// Called returns the type under another name in the reference page.
func (t Type[T]) Called(name string) Type[T] {
	t.Shape.Name = name
	return t
}

// Integer is any of Go's whole-number types.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Scalar makes the type that parse reads from a text. Its name completes "expected ...",
// and parse's errors give both cause and remedy.
func Scalar[T any](name string, parse func(string) (T, error)) Type[T] {
	return Type[T]{Shape: Shape{Name: name}, Read: func(v *Value) (result T, err error) {
		if v.form != scalar {
			return result, v.mismatch(name).Remedy("write one value after the key")
		}
		if result, err = parse(v.text); err != nil {
			return result, v.Wrap(err)
		}
		return result, nil
	}}
}

// The types that need no parameter.
var (
	// Raw leaves a value to be read later, once its type is known.
	Raw = Custom("a value", func(v *Value) (*Value, error) { return v, nil })

	Text = Scalar("a text", func(text string) (string, error) {
		if text == "" {
			return "", fmt.Errorf("the text is empty; write one")
		}
		return text, nil
	})

	// Prose is a text that nothing depends on, so it may be empty.
	Prose = Type[string]{Shape: Text.Shape, Read: func(v *Value) (string, error) {
		if v.form == blank || v.form == scalar {
			return strings.TrimSpace(v.text), nil
		}
		return "", v.mismatch("a text").Remedy("put it in quotes")
	}}

	Bool = Scalar("true or false", func(text string) (bool, error) {
		if word := strings.ToLower(text); word == "true" || word == "false" {
			return word == "true", nil
		}
		return false, fmt.Errorf("%q is not a truth value; write true or false", text)
	}).Offering("true", "false")

	Hex = Scalar("hexadecimal bytes", func(text string) ([]byte, error) {
		data, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(strings.Join(strings.Fields(text), "")), "0x"))
		if err != nil {
			return nil, fmt.Errorf("%q is not hexadecimal bytes; write two digits for each, like 00ff10", text)
		}
		return data, nil
	})

	Seed             = Number[sim.Seed](0, math.MaxUint64)
	Duration         = Quantity(unit.Time, 0, longest)
	PositiveDuration = Quantity(unit.Time, sim.Picosecond, longest)
)

// longest leaves the clock room for the sum of a few times.
const longest = 30 * 24 * sim.Hour

// Number is the type of a whole number within bounds, which are not negative.
func Number[T Integer](least, most T) Type[T] {
	name := unit.Count.Name
	if uint64(most) <= math.MaxUint16 {
		name = fmt.Sprintf("a number from %d to %d", least, most)
	}
	return Scalar(name, func(text string) (T, error) {
		n, err := unit.ParseUint(text)
		if err == nil && (n < uint64(least) || n > uint64(most)) {
			err = fmt.Errorf("%s is out of range; use %d to %d", text, least, most)
		}
		return T(n), err
	})
}

// Quantity is the type of a time, size or rate within bounds.
func Quantity[T Integer](u *unit.Unit, least, most T) Type[T] {
	return Scalar(u.Name, func(text string) (T, error) {
		n, err := u.Parse(text)
		if err == nil && (n < int64(least) || n > int64(most)) {
			err = fmt.Errorf("%s is out of range; use %s to %s", text, u.Format(int64(least)), u.Format(int64(most)))
		}
		return T(n), err
	})
}

// Range is the type of a quantity, or of a range of them.
func Range(u *unit.Unit) Type[unit.Range[int64]] { return Scalar(u.Name+" or a range", u.ParseRange) }

// Offering returns the type with words that an editor may propose. Others are still read.
func (t Type[T]) Offering(words ...string) Type[T] {
	t.Shape.Words = words
	return t
}

// Word is the type of a name out of a table. What says what it names.
func Word[T any](what string, table map[string]T) Type[T] {
	words := slices.Sorted(maps.Keys(table))
	shape := Shape{Name: "`" + strings.Join(words, "`, `") + "`", Words: words, Closed: true}
	return Type[T]{Shape: shape, Read: func(v *Value) (result T, err error) {
		word, err := Text.Read(v)
		if err != nil {
			return result, err
		}
		result, known := table[word]
		if !known {
			return result, v.Unknown(what, words)
		}
		return result, nil
	}}
}

// Choice is the type of one of some things, each named as it prints.
func Choice[T any](what string, things ...T) Type[T] {
	table := make(map[string]T, len(things))
	for _, thing := range things {
		table[fmt.Sprint(thing)] = thing
	}
	return Word(what, table)
}

// Named is the type of a number up to most, for which a table has some names.
func Named[T Integer](what string, table map[string]T, most T) Type[T] {
	word, number := Word(what, table), Number(0, most)
	return Type[T]{Shape: Shape{Name: "a name or number", Words: word.Shape.Words}, Read: func(v *Value) (T, error) {
		if v.text != "" && v.text[0] >= '0' && v.text[0] <= '9' {
			return number.Read(v)
		}
		return word.Read(v)
	}}
}
