package scenarios

import (
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim/unit"
)

// expectation is an entry under "expect", at one point of the sweep.
type expectation struct {
	number int
	source *spec.Value
	// applies says that it is judged at this point, and baseline that other points are compared with this one.
	applies, baseline bool

	measure steps.Measure // Nil unless either is set.
	metric  *steps.Metric
	is      criterion
	versus  Vars

	read func() steps.Reading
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

// forms returns every form of expectation. Those that match events need the plan, for its faults.
func (p *plan) forms() []*steps.Form {
	return append([]*steps.Form{
		{Key: "metric", Help: "A metric of a step, or a counter of a node, has a value.", New: func() steps.Measure { return new(metricMeasure) }},
		{Key: "count", Help: "So many events match.", New: func() steps.Measure { return &countMeasure{plan: p} }},
		{Key: "sequence", Help: "Events that match occur in this order, with any others between them.", New: func() steps.Measure { return &sequenceMeasure{plan: p} }},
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

func (p *plan) expectationType() spec.Type[*expectation] {
	return spec.Type[*expectation]{Read: p.readExpectation, Shape: spec.Shape{Name: "an expectation", Keys: p.anyExpectationKeys}}
}

// anyExpectationKeys are the keys of all forms together, of which none is required.
func (p *plan) anyExpectationKeys() (keys spec.Keys) {
	for _, form := range p.forms() {
		for _, key := range form.New().Keys(p.Setup) {
			if !slices.Contains(keys.Names(), key.Name) {
				keys = append(keys, key.Optional())
			}
		}
	}
	return append(keys, judgingKeys()...)
}

func (p *plan) readExpectation(v *spec.Value) (*expectation, error) {
	if err := checkEntry(v, "expectation", len(p.expectations), false); err != nil {
		return nil, err
	}
	e := &expectation{number: len(p.expectations) + 1, source: v}
	p.expectations = append(p.expectations, e)
	form, err := p.formOf(v)
	if err != nil {
		return nil, err
	}
	if err := e.place(p.point.point); err != nil || !e.applies && !e.baseline {
		return e, err // Its step or metric may exist only at its own points.
	}
	e.measure = form.New()
	if err := append(e.measure.Keys(p.Setup), judgingKeys()...).Read(v); err != nil {
		return nil, err
	}
	if e.metric, err = e.measure.Check(p.Setup, v); err != nil {
		return nil, v.Wrap(err)
	}
	err = e.readCriterion()
	if count, ok := e.measure.(*countMeasure); ok {
		count.most = e.is.within.Max
	}
	return e, err
}

func (p *plan) formOf(v *spec.Value) (*steps.Form, error) {
	forms := p.forms()
	keys := make([]string, len(forms))
	for i, form := range forms {
		keys[i] = form.Key
	}
	key, err := v.OneOf(keys...)
	if err != nil {
		if unknown := p.anyExpectationKeys().Admit(v); unknown != nil {
			return nil, unknown
		}
		return nil, err
	}
	form := forms[slices.Index(keys, key)]
	return form, append(form.New().Keys(p.Setup), judgingKeys()...).Admit(v)
}

// place finds out from "where" and "versus" what the expectation means for a point.
func (e *expectation) place(point spec.Point) error {
	var unmet []string
	if where := e.source.Get("where"); where != nil {
		var err error
		if unmet, err = point.Unmet(where); err != nil {
			return err
		}
	}
	e.applies = len(unmet) == 0
	versus := e.source.Get("versus")
	if versus == nil {
		return nil
	}
	changes, here, err := point.Versus(versus)
	for _, change := range changes {
		e.versus = append(e.versus, Var{change.Key.String(), change.Value.String()})
	}
	e.applies = e.applies && !here
	e.baseline = here && !slices.ContainsFunc(unmet, func(name string) bool { return versus.Get(name) == nil })
	return err
}

func (e *expectation) readCriterion() (err error) {
	is, versus := e.source.Get("is"), e.source.Get("versus")
	sequence, isSequence := e.measure.(*sequenceMeasure)
	switch {
	case isSequence && is != nil:
		return is.Errorf("a sequence has no value").Remedy(`remove "is"`)
	case versus != nil && (isSequence || e.metric.Unit == nil):
		return versus.Errorf("only a number can be compared with another point").Remedy(`remove "versus"`)
	case isSequence:
		e.is.within = unit.Range[int64]{Min: int64(len(sequence.matchers)), Max: int64(len(sequence.matchers))}
	case is == nil:
		return e.source.Errorf(`the key "is" is missing`).Remedy("add the value or range that is expected, such as is: 1..")
	case versus != nil:
		e.is.within, err = spec.Range(unit.Ratio).Read(is)
	case e.metric.Unit != nil:
		e.is.within, err = spec.Range(e.metric.Unit).Read(is)
	case e.metric == steps.StatusMetric:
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

// coverage finds the expectations that no point of a sweep would judge.
type coverage struct {
	sources []*spec.Value
	judged  []bool
}

func (c *coverage) add(expectations []*expectation) {
	for i, e := range expectations {
		if i == len(c.sources) {
			c.sources, c.judged = append(c.sources, e.source), append(c.judged, false)
		}
		c.judged[i] = c.judged[i] || e.applies
	}
}

func (c *coverage) check() error {
	if i := slices.Index(c.judged, false); i >= 0 {
		return c.sources[i].Errorf("this would compare a point only with itself").Remedy(`give "versus" another value than "where"`)
	}
	return nil
}
