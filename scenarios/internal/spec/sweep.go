package spec

import (
	"slices"
	"strings"
	"sync"

	"github.com/ibfab/ibfab/internal/input"
)

// Sweep is every combination of the values of a file's variables. The last variable changes fastest.
type Sweep struct {
	file   *File
	values [][]*Value // By variable, with pins in place of what was declared.
	index  map[string]int
	size   int
	// fitting remembers the declared values that fit a condition, or each point would search them all.
	fitting sync.Map
}

// Len returns the number of points, which is at least 1.
func (s *Sweep) Len() int { return s.size }

// Point is a choice of one value for each variable.
type Point struct {
	sweep   *Sweep
	choices []int
}

// Point returns the point of a number below [Sweep.Len].
func (s *Sweep) Point(number int) Point {
	choices := make([]int, len(s.values))
	for i, values := range slices.Backward(s.values) {
		number, choices[i] = number/len(values), number%len(values)
	}
	return Point{s, choices}
}

// Get returns the value of a variable as it was written, or nil.
func (p Point) Get(name string) *Value {
	i, ok := p.sweep.index[name]
	if !ok {
		return nil
	}
	return p.sweep.values[i][p.choices[i]]
}

// Body returns the file's top-level map with each $name replaced by its value at this point.
func (p Point) Body() (*Value, error) { return p.Fill(p.sweep.file.Body) }

// Fill returns v with each $name in it replaced by its value at this point.
func (p Point) Fill(v *Value) (*Value, error) { return p.fill(v, v.label, new(budget), 0) }

func (p Point) fill(v *Value, label string, b *budget, depth int) (*Value, error) {
	if err := b.spend(v.pos, depth); err != nil {
		return nil, err
	}
	if name, ok := v.reference(); ok {
		value := p.Get(name)
		if value == nil {
			return nil, p.undefined(v, name)
		}
		return p.fill(value, label, b, depth+1)
	}
	filled := *v
	filled.label, filled.text, filled.items = label, strings.TrimPrefix(v.text, "$"), slices.Clone(v.items)
	for i, item := range v.items {
		if v.form == mapping {
			label = v.keys[i].text
		}
		if v == p.sweep.file.Body && (label == "vars" || label == "sweep") {
			continue // A long sweep would be copied once for each of its points.
		}
		var err error
		if filled.items[i], err = p.fill(item, label, b, depth+1); err != nil {
			return nil, err
		}
	}
	return &filled, nil
}

func (p Point) undefined(v *Value, name string) error {
	err := v.Errorf("unknown variable %q", v.text)
	if !variableName.MatchString(name) {
		return err.Remedy("$name stands for a whole value; write $$ for a plain dollar sign")
	}
	if nearest, ok := input.Nearest(name, p.sweep.file.Variables()); ok {
		return err.Remedy("did you mean %q?", "$"+nearest)
	}
	return err.Remedy("declare it in vars or sweep")
}
