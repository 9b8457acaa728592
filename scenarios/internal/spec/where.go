package spec

import (
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/sim/unit"
)

// Unmet returns the variables whose values at this point do not fit a map of variables to values or ranges.
// It is an error if no declared point fits.
func (p Point) Unmet(where *Value) (unmet []string, err error) {
	conditions, err := where.Entries()
	for _, condition := range conditions {
		if own := p.Get(condition.Key.text); own != nil && p.fits(own, condition.Value) {
			continue
		}
		if _, err := p.declared(condition); err != nil {
			return nil, err
		}
		unmet = append(unmet, condition.Key.text)
	}
	return unmet, err
}

// Versus reads a map of variables to values, which stands for the point that differs from p only so. It returns the
// values as that point spells them, and whether it is p itself. It is an error if no such point was declared.
func (p Point) Versus(versus *Value) (changes []Entry, here bool, err error) {
	wanted, err := versus.Entries()
	if err == nil && len(wanted) == 0 {
		err = versus.Errorf("no variable is named").Remedy("write {variable: value}")
	}
	here = true
	for _, want := range wanted {
		values, err := p.declared(want)
		if err != nil {
			return nil, false, err
		}
		if slices.ContainsFunc(values, func(v *Value) bool { return !p.fits(v, values[0]) }) {
			return nil, false, want.Value.Errorf("%v fits %d values", want.Value, len(values)).Remedy("name the one to compare with")
		}
		changes, here = append(changes, Entry{want.Key, values[0]}), here && p.fits(p.Get(want.Key.text), values[0])
	}
	return changes, here, err
}

// declared returns the values in the file that fit a condition on a variable, of which there must be one.
func (p Point) declared(condition Entry) ([]*Value, error) {
	variable, ok := p.sweep.index[condition.Key.text]
	if !ok {
		return nil, condition.Key.Unknown("variable", p.sweep.file.Variables())
	}
	declared := p.sweep.file.variables[variable].values
	key := [2]string{condition.Key.text, condition.Value.String()}
	if known, ok := p.sweep.fitting.Load(key); ok {
		values, _ := known.([]*Value)
		return values, nil
	}
	if values := p.fitting(declared, condition.Value); len(values) > 0 {
		p.sweep.fitting.Store(key, values)
		return values, nil
	}
	texts := make([]string, len(declared))
	for i, value := range declared {
		texts[i] = value.String()
	}
	return nil, condition.Value.Errorf("%v fits no declared point", condition.Value).Remedy("the variable takes the values %s", input.List(texts))
}

func (p Point) fitting(values []*Value, want *Value) []*Value {
	return slices.DeleteFunc(slices.Clone(values), func(v *Value) bool { return !p.fits(v, want) })
}

// fits reports whether a variable's value is want, is within that range, or fits an item of that list.
// A variable has no type of its own, so any reading under which both make sense will do.
func (p Point) fits(value, want *Value) bool {
	if filled, err := p.Fill(value); err == nil {
		value = filled
	}
	if value.String() == want.String() {
		return true
	}
	if want.IsList() {
		return slices.ContainsFunc(want.items, func(item *Value) bool { return p.fits(value, item) })
	}
	if place, ok := unit.Place(value.text, want.text); ok {
		return place == 0
	}
	_, notBool := Bool.Read(value)
	_, notRate := wire.ParseLinkRate(value.text)
	return (notBool == nil || notRate == nil) && strings.EqualFold(value.text, want.text)
}
