package spec

import (
	"slices"
	"strings"
)

// Key is a word that a map may hold, bound to the variable that takes its value.
type Key struct {
	Name string
	// Help says in one line what the value is.
	Help  string
	Shape Shape
	// Usual is the default, as the reference page gives it.
	Usual    string
	fallback string
	required bool
	implied  bool
	read     func(*Value) error
}

// NewKey declares a key. Unless it has a default, into is left alone when the key is absent.
func NewKey[T any](name string, into *T, t Type[T], help string) Key {
	return Key{Name: name, Help: help, Shape: t.Shape, read: func(v *Value) (err error) {
		*into, err = t.Read(v)
		return err
	}}
}

// Default returns the key with a text that is read in place of an absent value.
func (k Key) Default(text string) Key {
	k.fallback, k.Usual = text, "`"+text+"`"
	return k
}

// Usually returns the key with words on what holds when it is absent. Unlike [Key.Default], they are not read.
func (k Key) Usually(words string) Key {
	k.Usual = words
	return k
}

// Required returns the key as one that must be given.
func (k Key) Required() Key {
	k.required, k.Usual = true, "required"
	return k
}

// Optional returns the key as one that may be left out.
func (k Key) Optional() Key {
	k.required = false
	return k
}

// Implied returns the key as one that is read even when it is absent, as if nothing stood after it.
func (k Key) Implied() Key {
	k.implied = true
	return k
}

// From reads the key out of a map, whatever else that holds.
func (k Key) From(m *Value) error {
	if m.form != mapping {
		if _, err := m.Entries(); err != nil {
			return err
		}
	}
	switch v := m.Get(k.Name); {
	case v != nil:
		return k.read(v)
	case k.required:
		return m.Errorf("the key %q is missing", k.Name).Remedy("add it. %s", k.Help)
	case k.implied:
		return k.read(&Value{pos: m.pos, label: k.Name})
	case k.fallback != "":
		return k.read(&Value{pos: m.pos, label: k.Name, form: scalar, text: k.fallback})
	}
	return nil
}

// Keys are all the words that a map may hold.
type Keys []Key

// Read reads each key from a map that holds no others. It goes in the keys' order, so one may depend on an earlier.
func (keys Keys) Read(m *Value) error {
	if err := keys.Admit(m); err != nil {
		return err
	}
	for _, key := range keys {
		if err := key.From(m); err != nil {
			return err
		}
	}
	return nil
}

// ReadVariant is [Keys.Read] for a map whose first key decides which further ones it may hold.
func (keys Keys) ReadVariant(m *Value, further func() Keys) error {
	if err := keys[0].From(m); err != nil {
		return err
	}
	return slices.Concat(keys, further()).Read(m)
}

// Admit checks that a map holds no unknown key.
func (keys Keys) Admit(m *Value) error {
	entries, err := m.Entries()
	for _, entry := range entries {
		if slices.ContainsFunc(keys, func(k Key) bool { return k.Name == entry.Key.text }) {
			continue
		}
		unknown := entry.Key.Unknown("key", keys.Names())
		if strings.Contains(entry.Key.text, ":") {
			return unknown.Remedy("put a plain space after the colon")
		}
		return unknown
	}
	return err
}

// Names lists the keys.
func (keys Keys) Names() []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	return names
}

// OneOf returns the one among the named keys that a map holds.
func (v *Value) OneOf(names ...string) (string, error) {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return v.Get(name) == nil })
	switch len(given) {
	case 0:
		return "", v.Errorf("a key is missing").Remedy("add one of %s", strings.Join(names, ", "))
	case 1:
		return given[0], nil
	}
	return "", v.Get(given[1]).Errorf("it cannot go with %q", given[0]).Remedy("keep one of them")
}
