// Package expect reads a scenario's expectations, and takes the readings of a run that they are judged by.
package expect

import (
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/match"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim/unit"
)

// Expectation is an entry under "expect", at one point of the sweep.
type Expectation struct {
	Number int
	Source *spec.Value
	// Applies says that it is judged at this point, and Baseline that other points are compared with this one.
	Applies, Baseline bool
	// Metric is what is measured. It is nil unless Applies or Baseline is set.
	Metric *steps.Metric
	// Versus holds the variables in which the point to compare with differs from this one.
	Versus []spec.Entry

	measure steps.Measure
	is      criterion
	read    func() steps.Reading
}

// List holds the expectations of one setup.
type List struct {
	Setup    *steps.Setup
	Matchers *match.Set
	Point    spec.Point
	All      []*Expectation
}

// criterion is what a reading must be: within a range, or for a metric without a unit one of some texts.
type criterion struct {
	within unit.Range[int64]
	texts  []string
}

func (c criterion) holds(r steps.Reading) bool {
	if c.texts != nil {
		return slices.Contains(c.texts, r.Text)
	}
	return !r.Missing && c.within.Contains(r.Number)
}

// Forms returns every form of expectation.
func (l *List) Forms() []*steps.Form {
	return append([]*steps.Form{
		{Key: "metric", Help: "A metric of a step, or a counter of a node, has a value.", New: func() steps.Measure { return new(metricMeasure) }},
		{Key: "count", Help: "So many events match.", New: func() steps.Measure { return &countMeasure{set: l.Matchers} }},
		{Key: "sequence", Help: "Events that match occur in this order, with any others between them.", New: func() steps.Measure { return &sequenceMeasure{set: l.Matchers} }},
	}, steps.Forms()...)
}

// judgingKeys are those that expectations have beside their form's. They are read by hand, once the metric is known.
func judgingKeys() spec.Keys {
	variables := spec.Raw.Called("a map")
	return spec.Keys{
		spec.NewKey("is", new(*spec.Value), spec.Raw.Called("a value or range"), "What the value must be. A `sequence` has none."),
		spec.NewKey("where", new(*spec.Value), variables, "Limits the expectation to the points whose variables have these values, or ranges of them."),
		spec.NewKey("versus", new(*spec.Value), variables, "Makes `is` a percentage of the value at the point that differs only in these variables."),
	}
}

// Type reads an expectation, and adds it to the list.
func (l *List) Type() spec.Type[*Expectation] {
	return spec.Type[*Expectation]{Read: l.read, Shape: spec.Shape{Name: "an expectation", Keys: l.anyKeys}}
}

// anyKeys are the keys of all forms together, of which none is required.
func (l *List) anyKeys() (keys spec.Keys) {
	for _, form := range l.Forms() {
		for _, key := range form.New().Keys(l.Setup) {
			if !slices.Contains(keys.Names(), key.Name) {
				keys = append(keys, key.Optional())
			}
		}
	}
	return append(keys, judgingKeys()...)
}

func (l *List) read(v *spec.Value) (*Expectation, error) {
	if err := spec.CheckEntry(v, "expectation", len(l.All), false); err != nil {
		return nil, err
	}
	e := &Expectation{Number: len(l.All) + 1, Source: v}
	l.All = append(l.All, e)
	form, err := l.formOf(v)
	if err != nil {
		return nil, err
	}
	if err := e.place(l.Point); err != nil || !e.Applies && !e.Baseline {
		return e, err // Its step or metric may exist only at its own points.
	}
	e.measure = form.New()
	if err := append(e.measure.Keys(l.Setup), judgingKeys()...).Read(v); err != nil {
		return nil, err
	}
	if e.Metric, err = e.measure.Check(l.Setup, v); err != nil {
		return nil, v.Wrap(err)
	}
	err = e.readCriterion()
	if count, ok := e.measure.(*countMeasure); ok {
		count.most = e.is.within.Max
	}
	return e, err
}

func (l *List) formOf(v *spec.Value) (*steps.Form, error) {
	forms := l.Forms()
	keys := make([]string, len(forms))
	for i, form := range forms {
		keys[i] = form.Key
	}
	key, err := v.OneOf(keys...)
	if err != nil {
		if unknown := l.anyKeys().Admit(v); unknown != nil {
			return nil, unknown
		}
		return nil, err
	}
	form := forms[slices.Index(keys, key)]
	return form, append(form.New().Keys(l.Setup), judgingKeys()...).Admit(v)
}

// place finds out from "where" and "versus" what the expectation means for a point.
func (e *Expectation) place(point spec.Point) error {
	var unmet []string
	if where := e.Source.Get("where"); where != nil {
		var err error
		if unmet, err = point.Unmet(where); err != nil {
			return err
		}
	}
	e.Applies = len(unmet) == 0
	versus := e.Source.Get("versus")
	if versus == nil {
		return nil
	}
	changes, here, err := point.Versus(versus)
	e.Versus = changes
	e.Applies = e.Applies && !here
	e.Baseline = here && !slices.ContainsFunc(unmet, func(name string) bool { return versus.Get(name) == nil })
	return err
}

func (e *Expectation) readCriterion() (err error) {
	is, versus := e.Source.Get("is"), e.Source.Get("versus")
	sequence, isSequence := e.measure.(*sequenceMeasure)
	switch {
	case isSequence && is != nil:
		return is.Errorf("a sequence has no value").Remedy(`remove "is"`)
	case versus != nil && (isSequence || e.Metric.Unit == nil):
		return versus.Errorf("only a number can be compared with another point").Remedy(`remove "versus"`)
	case isSequence:
		e.is.within = unit.Range[int64]{Min: int64(len(sequence.matchers)), Max: int64(len(sequence.matchers))}
	case is == nil:
		return e.Source.Errorf(`the key "is" is missing`).Remedy("add the value or range that is expected, such as is: 1..")
	case versus != nil:
		e.is.within, err = spec.Range(unit.Ratio).Read(is)
	case e.Metric.Unit != nil:
		e.is.within, err = spec.Range(e.Metric.Unit).Read(is)
	case e.Metric == steps.StatusMetric:
		e.is.texts, err = spec.OneOrMany(spec.Then(spec.Choice("status", steps.Statuses...), statusText)).Read(is)
	default:
		var keys []wire.PKey
		keys, err = spec.List(steps.PKey).Read(is)
		e.is.texts = []string{pkeysText(keys)}
	}
	return err
}

func statusText(s steps.Status) (string, error) { return s.String(), nil }

// pkeysText writes keys as a sorted list.
func pkeysText(keys []wire.PKey) string {
	texts := make([]string, len(keys))
	for i, key := range slices.Sorted(slices.Values(keys)) {
		texts[i] = key.String()
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
