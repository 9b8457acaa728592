package scenarios

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Vars are the variables of one point, in the scenario's order. In JSON they are an object.
type Vars []Var

// Var is a variable with its value as the scenario spells it.
type Var struct {
	Name, Value string
}

// Get returns the value of a variable, if there is one.
func (vars Vars) Get(name string) (string, bool) {
	if i := slices.IndexFunc(vars, func(v Var) bool { return v.Name == name }); i >= 0 {
		return vars[i].Value, true
	}
	return "", false
}

// with returns the variables with some values changed.
func (vars Vars) with(changes Vars) Vars {
	changed := slices.Clone(vars)
	for i, v := range changed {
		if value, ok := changes.Get(v.Name); ok {
			changed[i].Value = value
		}
	}
	return changed
}

// key is the same for variables in any order, which tools that sort a JSON object's keys change.
func (vars Vars) key() string {
	return fmt.Sprintf("%q", slices.SortedFunc(slices.Values(vars), func(a, b Var) int { return cmp.Compare(a.Name, b.Name) }))
}

// String gives "name=value" for each.
func (vars Vars) String() string {
	parts := make([]string, len(vars))
	for i, v := range vars {
		parts[i] = v.Name + "=" + v.Value
	}
	return strings.Join(parts, ", ")
}

// MarshalJSON keeps the order.
func (vars Vars) MarshalJSON() ([]byte, error) {
	var o object
	for _, v := range vars {
		o.add(v.Name, v.Value)
	}
	return o.close()
}

// UnmarshalJSON keeps the order.
func (vars *Vars) UnmarshalJSON(text []byte) error {
	*vars = nil
	return eachMember(text, func(name string, d *json.Decoder) error {
		*vars = append(*vars, Var{Name: name})
		return d.Decode(&(*vars)[len(*vars)-1].Value)
	})
}

// StepResults are the steps of a run, in the scenario's order. In JSON they are an object by id.
type StepResults []StepResult

// MarshalJSON keeps the order.
func (steps StepResults) MarshalJSON() ([]byte, error) {
	var o object
	for _, step := range steps {
		o.add(step.ID, (*stepObject)(&step))
	}
	return o.close()
}

// UnmarshalJSON keeps the order.
func (steps *StepResults) UnmarshalJSON(text []byte) error {
	*steps = nil
	return eachMember(text, func(id string, d *json.Decoder) error {
		*steps = append(*steps, StepResult{ID: id})
		return d.Decode((*stepObject)(&(*steps)[len(*steps)-1]))
	})
}

// stepObject is a step in JSON: one object of its status and its metrics.
type stepObject StepResult

func (s *stepObject) MarshalJSON() ([]byte, error) {
	var o object
	o.add("status", s.Status)
	if s.Reason != "" {
		o.add("reason", s.Reason)
	}
	for _, m := range s.Metrics {
		o.add(m.Name, m.Value)
	}
	return o.close()
}

func (s *stepObject) UnmarshalJSON(text []byte) error {
	return eachMember(text, func(name string, d *json.Decoder) error {
		switch name {
		case "status":
			return d.Decode(&s.Status)
		case "reason":
			return d.Decode(&s.Reason)
		}
		s.Metrics = append(s.Metrics, Metric{Name: name})
		return d.Decode(&s.Metrics[len(s.Metrics)-1].Value)
	})
}

// object builds a JSON object whose members stay in order, as those of a Go map do not.
type object struct {
	members [][]byte
	err     error
}

func (o *object) add(name string, value any) {
	key, keyErr := json.Marshal(name)
	text, err := json.Marshal(value)
	o.members, o.err = append(o.members, slices.Concat(key, []byte(":"), text)), errors.Join(o.err, keyErr, err)
}

func (o *object) close() ([]byte, error) {
	return slices.Concat([]byte("{"), bytes.Join(o.members, []byte(",")), []byte("}")), o.err
}

// eachMember has read decode the value of each member of a JSON object.
func eachMember(text []byte, read func(name string, d *json.Decoder) error) error {
	d := json.NewDecoder(bytes.NewReader(text))
	switch first, err := d.Token(); {
	case err != nil, first == nil:
		return err
	case first != json.Delim('{'):
		return errors.New("vars, steps and each step must be JSON objects")
	}
	for d.More() {
		token, err := d.Token()
		if name, ok := token.(string); ok {
			err = read(name, d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
