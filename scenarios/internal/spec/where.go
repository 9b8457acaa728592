package spec

import (
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/unit"
)

// Fit says how a condition on the variables relates to a point of the sweep.
type Fit uint8

// The fits, from best to worst.
const (
	Here      Fit = iota
	Elsewhere     // It holds at other points only.
	LeftOut       // It holds only at declared points that a pin has taken out.
)

// Where judges a map of variables to values or ranges. It is an error if no declared point fits.
func (p Point) Where(where *Value) (Fit, error) {
	conditions, err := where.Entries()
	fit := Here
	for _, condition := range conditions {
		variable, err := p.variable(condition.Key)
		if err != nil {
			return 0, err
		}
		if p.fits(p.Get(condition.Key.text), condition.Value) {
			continue
		}
		choice, err := p.choose(variable, condition.Value)
		switch {
		case err != nil:
			return 0, err
		case choice < 0:
			fit = LeftOut
		default:
			fit = max(fit, Elsewhere)
		}
	}
	return fit, err
}

// Versus returns the point that differs from p only as a map of variables to values says.
// The fit is [Here] if that is p itself. It is an error if no such point was declared.
func (p Point) Versus(versus *Value) (Point, Fit, error) {
	changes, err := versus.Entries()
	if err == nil && len(changes) == 0 {
		err = versus.Errorf("no variable is named").Remedy("write {variable: value}")
	}
	other, fit := Point{p.sweep, slices.Clone(p.choices)}, Here
	for _, change := range changes {
		variable, err := p.variable(change.Key)
		if err != nil {
			return p, 0, err
		}
		if change.Value.IsList() || strings.Contains(change.Value.text, "..") {
			if n := len(p.fitting(p.sweep.file.variables[variable].values, change.Value)); n > 1 {
				return p, 0, change.Value.Errorf("%v fits %d values", change.Value, n).Remedy("name the one to compare with")
			}
		}
		choice, err := p.choose(variable, change.Value)
		switch {
		case err != nil:
			return p, 0, err
		case choice < 0:
			fit = LeftOut
		case choice != p.choices[variable]:
			other.choices[variable], fit = choice, max(fit, Elsewhere)
		}
	}
	return other, fit, err
}

func (p Point) variable(name *Value) (int, error) {
	variable, ok := p.sweep.index[name.text]
	if !ok {
		return 0, name.Unknown("variable", p.sweep.file.Variables())
	}
	return variable, nil
}

// choose returns the first of a variable's values that fits want, or -1 if only those that a pin took out do.
func (p Point) choose(variable int, want *Value) (int, error) {
	choice := slices.IndexFunc(p.sweep.values[variable], func(v *Value) bool { return p.fits(v, want) })
	declared := p.sweep.file.variables[variable].values
	if choice >= 0 || len(p.fitting(declared, want)) > 0 {
		return choice, nil
	}
	texts := make([]string, len(declared))
	for i, value := range declared {
		texts[i] = value.String()
	}
	return 0, want.Errorf("%v fits no declared point", want).Remedy("the variable takes the values %s", input.List(texts))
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
	for _, u := range []*unit.Unit{unit.Count, unit.Time, unit.Size, unit.BitRate, unit.Ratio, unit.Probability} {
		if n, err := u.Parse(value.text); err == nil {
			if within, err := u.ParseRange(want.text); err == nil {
				return within.Contains(n)
			}
		}
	}
	_, notBool := Bool.Read(value)
	_, notRate := wire.ParseLinkRate(value.text)
	return (notBool == nil || notRate == nil) && strings.EqualFold(value.text, want.text)
}
