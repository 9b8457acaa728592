// Package spec is the parsed scenario file: a tree of values that know their lines, the variables and sweep that
// fill it in, and the means to declare a key once, with its type, default and help.
//
// It knows the form of the language, not its words. Those are declared beside the code that acts on them.
package spec

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
)

// Value is a text, a list or a map. YAML's guess at a text's type is not kept: the key that reads it decides.
type Value struct {
	pos input.Position
	// label is the key that the value stands under, for messages.
	label string
	form  form
	text  string
	keys  []*Value // Of a map, in step with items.
	items []*Value
}

type form uint8

const (
	blank form = iota // Nothing was written after the key.
	scalar
	list
	mapping
)

func (f form) String() string {
	return [...]string{blank: "nothing", scalar: "a single value", list: "a list", mapping: "a map"}[f]
}

// Position returns where the value was written.
func (v *Value) Position() input.Position { return v.pos }

// IsList reports whether the value is a list.
func (v *Value) IsList() bool { return v.form == list }

// IsMap reports whether the value is a map.
func (v *Value) IsMap() bool { return v.form == mapping }

// Get returns a map's value for a key, or nil. A nil value holds no keys.
func (v *Value) Get(key string) *Value {
	if v == nil {
		return nil
	}
	for i, k := range v.keys {
		if k.text == key {
			return v.items[i]
		}
	}
	return nil
}

// With returns a copy of a map in which key has another value. A nil or blank value is taken for an empty map.
func (v *Value) With(key string, item *Value) *Value {
	changed := &Value{pos: item.pos, form: mapping}
	if v != nil && v.form != blank {
		*changed = *v
	}
	changed.keys, changed.items = slices.Clone(changed.keys), slices.Clone(changed.items)
	if i := slices.IndexFunc(changed.keys, func(k *Value) bool { return k.text == key }); i >= 0 {
		changed.items[i] = item
	} else {
		changed.keys, changed.items = append(changed.keys, &Value{pos: item.pos, form: scalar, text: key}), append(changed.items, item)
	}
	return changed
}

// Items returns the values of a list. A key with nothing after it holds an empty one.
func (v *Value) Items() ([]*Value, error) {
	if v.form != list && v.form != blank {
		return nil, v.mismatch("a list").Remedy("write [a, b], or start each item's line with a dash")
	}
	return v.items, nil
}

// Entry is a key of a map with its value.
type Entry struct {
	Key, Value *Value
}

// Entries returns a map's contents as they were ordered. A key with nothing after it holds an empty map.
func (v *Value) Entries() ([]Entry, error) {
	if v.form != mapping && v.form != blank {
		return nil, v.mismatch("a map").Remedy("write {key: value}, with a space after each colon")
	}
	entries := make([]Entry, len(v.keys))
	for i, key := range v.keys {
		entries[i] = Entry{key, v.items[i]}
	}
	return entries, nil
}

// Errorf starts an error about the value.
func (v *Value) Errorf(format string, args ...any) *input.Error {
	err := v.pos.Errorf(format, args...)
	if v.label != "" {
		err.Cause = v.label + ": " + err.Cause
	}
	return err
}

// Wrap places an error at the value, unless it has a place of its own.
func (v *Value) Wrap(err error) error {
	placed, ok := errors.AsType[*input.Error](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return v.Errorf("%v", err)
	case placed.Position.Line == 0:
		return v.Errorf("%v", placed)
	}
	return err
}

// Unknown is the error for a word that is none of the valid ones.
func (v *Value) Unknown(what string, valid []string) *input.Error {
	return v.pos.Errorf("unknown %s %q", what, v.text).Remedy("%s", input.Suggest(v.text, valid))
}

func (v *Value) mismatch(want string) *input.Error {
	if v.form == scalar {
		return v.Errorf("expected %s, not %q", want, v.text)
	}
	return v.Errorf("expected %s, not %v", want, v.form)
}

// String returns a text as it is, and a list or map as YAML on one line.
func (v *Value) String() string {
	if v.form != list && v.form != mapping {
		return v.text
	}
	parts := make([]string, len(v.items))
	for i, item := range v.items {
		parts[i] = item.inFlow()
		if v.form == list && item.form == blank {
			parts[i] = `""`
		}
		if v.form == mapping {
			parts[i] = v.keys[i].inFlow() + ": " + parts[i]
		}
	}
	if v.form == list {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// plainText is what surely needs no quotes within brackets.
var plainText = regexp.MustCompile(`^-?[\pL\pN$._/][\pL\pN$._/%*+=-]*( [\pL\pN$._/%*+=-]+)*$`)

func (v *Value) inFlow() string {
	if v.form == scalar && !plainText.MatchString(v.text) {
		return strconv.Quote(v.text)
	}
	return v.String()
}
