package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// matcher is a map of fields to values, as it was read. Some fields mean something only within a run.
type matcher struct {
	source *spec.Value
	number int // Among those of its plan.
	spans  map[fabric.Field]*[]fabric.Span
	nodes  []*topo.Node
	times  []unit.Range[int64]
	steps  []*steps.Entry
	faults []*spec.Value
}

var fieldHelp = map[fabric.Field]string{
	fabric.EventField:       "What happens.",
	fabric.PortField:        "The port of that node.",
	fabric.ReasonField:      "Why a packet is dropped.",
	fabric.MethodField:      "How a WQE is posted.",
	fabric.PointField:       "Where a snooper is called.",
	fabric.StateField:       "The state that a port has entered.",
	fabric.VLField:          "The virtual lane.",
	fabric.SLField:          "The service level.",
	fabric.SLIDField:        "The source LID.",
	fabric.DLIDField:        "The destination LID.",
	fabric.PKeyField:        "The P_Key, with its membership bit.",
	fabric.OpcodeField:      "The transport's opcode.",
	fabric.QPField:          "The destination QP; of a `post`, the QP that is posted to.",
	fabric.PSNField:         "The packet sequence number.",
	fabric.MADClassField:    "The management class.",
	fabric.MADMethodField:   "The method, with its response bit.",
	fabric.MADAttrField:     "The attribute.",
	fabric.MADStatusField:   "The status, without the direction bit.",
	fabric.MADTIDField:      "The transaction ID.",
	fabric.TrapNumberField:  "The number of a trap.",
	fabric.RMPPTypeField:    "The RMPP type. Like all `rmpp` fields, it needs the Active flag.",
	fabric.RMPPSegmentField: "The segment number.",
	fabric.RMPPWindowField:  "The last segment of the window that an ACK opens.",
	fabric.RMPPStatusField:  "The RMPP status.",
}

// fieldKinds gives the one kind of event that has each of these fields.
var fieldKinds = map[fabric.Field]fabric.EventKind{
	fabric.ReasonField: fabric.Drop, fabric.MethodField: fabric.Post, fabric.PointField: fabric.Snoop, fabric.StateField: fabric.PortState,
}

func (p *plan) matcherType() spec.Type[*matcher] {
	shape := spec.Shape{Name: "a matcher", Keys: func() spec.Keys { return p.matcherKeys(new(matcher)) }}
	return spec.Type[*matcher]{Shape: shape, Read: func(v *spec.Value) (*matcher, error) {
		m := &matcher{source: v, number: len(p.matchers)}
		if err := p.matcherKeys(m).Read(v); err != nil {
			return nil, err
		}
		p.matchers = append(p.matchers, m)
		return m, cmp.Or(m.checkKinds(), m.checkPort())
	}}
}

func (p *plan) matcherKeys(m *matcher) (keys spec.Keys) {
	m.spans = map[fabric.Field]*[]fabric.Span{}
	for field := range fabric.Fields() {
		switch field {
		case fabric.NodeField:
			keys = append(keys,
				spec.NewKey("node", &m.nodes, p.Nodes(), "Where it happens."),
				spec.NewKey("time", &m.times, spec.OneOrMany(spec.Range(unit.Time)), "When it happens, from time 0."),
				spec.NewKey("step", &m.steps, spec.OneOrMany(p.Step()), "The step that the packet belongs to, by its source QP or its TID."))
		case fabric.FaultField:
			keys = append(keys, spec.NewKey("fault", &m.faults, spec.OneOrMany(spec.Raw.Called("a fault's id")), "The last fault that acted on the packet."))
		default:
			m.spans[field] = new([]fabric.Span)
			keys = append(keys, spec.NewKey(field.String(), m.spans[field], spanTypes[field], fieldHelp[field]))
		}
	}
	return keys
}

var spanTypes = func() map[fabric.Field]spec.Type[[]fabric.Span] {
	types := map[fabric.Field]spec.Type[[]fabric.Span]{}
	for field := range fabric.Fields() {
		words := fieldWords(field)
		span := spec.Scalar(fieldTypeName(field, words), func(text string) (fabric.Span, error) {
			r, err := unit.Range[uint64]{Max: field.Max()}.Narrow(text, fieldParser(field, words))
			return fabric.Span(r), err
		})
		types[field] = spec.OneOrMany(span.Offering(slices.Sorted(maps.Keys(words))...)).Called(span.Shape.Name)
	}
	return types
}()

func fieldWords(field fabric.Field) map[string]uint64 {
	switch field {
	case fabric.MADClassField:
		return widen(attr.ClassNames)
	case fabric.MADMethodField:
		return widen(attr.MethodNames)
	case fabric.MADAttrField:
		return widen(attr.Names())
	}
	return maps.Collect(field.Words())
}

func widen[N spec.Integer](names map[string]N) map[string]uint64 {
	wide := make(map[string]uint64, len(names))
	for name, n := range names {
		wide[name] = uint64(n)
	}
	return wide
}

// onlyWords reports whether a field's numbers are the simulator's own, and not those of the wire.
func onlyWords(field fabric.Field) bool {
	_, ofOneKind := fieldKinds[field]
	return ofOneKind || field == fabric.EventField
}

func fieldTypeName(field fabric.Field, words map[string]uint64) string {
	switch {
	case onlyWords(field), field == fabric.RMPPTypeField:
		return "`" + strings.Join(slices.Sorted(maps.Keys(words)), "`, `") + "`"
	case len(words) > 0:
		return "a name or number"
	}
	return "a number"
}

func fieldParser(field fabric.Field, words map[string]uint64) func(string) (uint64, error) {
	return func(text string) (uint64, error) {
		if value, named := words[text]; named {
			return value, nil
		}
		if _, ofMAD := attr.MethodNames[text]; ofMAD && field == fabric.MethodField {
			return 0, fmt.Errorf(`%q is a method of MADs; the field for those is "mad.method"`, text)
		}
		if onlyWords(field) || len(words) > 0 && strings.IndexAny(text, "0123456789") != 0 {
			return 0, fmt.Errorf("unknown value %q; %s", text, input.Suggest(text, slices.Sorted(maps.Keys(words))))
		}
		value, err := unit.ParseUint(text)
		if err == nil && value > field.Max() {
			err = fmt.Errorf("%s is out of range; use 0 to %d", text, field.Max())
		}
		return value, err
	}
}

// admits reports whether the matcher's "event" lets a kind through.
func (m *matcher) admits(kind fabric.EventKind) bool {
	kinds := *m.spans[fabric.EventField]
	return kinds == nil || slices.ContainsFunc(kinds, func(s fabric.Span) bool { return s.Min <= uint64(kind) && uint64(kind) <= s.Max })
}

// checkKinds refuses a matcher that no event could fit, for a count of 0 would then hold whatever happened.
func (m *matcher) checkKinds() error {
	for _, field := range slices.Sorted(maps.Keys(fieldKinds)) {
		if kind := fieldKinds[field]; *m.spans[field] != nil && !m.admits(kind) {
			return m.source.Get(field.String()).Errorf("only the event %v has this field", kind).Remedy("remove it, or write event: %v", kind)
		}
	}
	return nil
}

func (m *matcher) checkPort() error {
	ports := *m.spans[fabric.PortField]
	hasOne := func(node *topo.Node) bool {
		return slices.ContainsFunc(ports, func(s fabric.Span) bool { return s.Min <= uint64(node.NumPorts()) })
	}
	if ports == nil || m.nodes == nil || slices.ContainsFunc(m.nodes, hasOne) {
		return nil
	}
	return m.source.Get("port").Errorf("%v has no such port", m.nodes[0]).Remedy("its last is %d", m.nodes[0].NumPorts())
}

// checkFaults is for when all faults have been read, for one may name another further down.
func (m *matcher) checkFaults(faults []*fault) error {
	ids := make([]string, len(faults))
	for i, f := range faults {
		ids[i] = f.id
	}
	for _, id := range m.faults {
		i := slices.Index(ids, id.String())
		if i < 0 {
			return id.Unknown("fault", ids)
		}
		if _, marks := faults[i].action.(packetHarmer); !marks {
			return id.Errorf("%q acts on no packet, so no event names it", id.String()).Remedy("match its effect, such as reason: link_down")
		}
	}
	return nil
}

// looksBack reports whether the matcher tells one time before time 0 from another.
func (m *matcher) looksBack() bool {
	return slices.ContainsFunc(m.times, func(r unit.Range[int64]) bool { return r.Max < 0 || r.Min < 0 && r.Min != math.MinInt64 })
}

// bind returns the matcher for one run.
func (m *matcher) bind(r *steps.Run) (bound fabric.Matcher) {
	for _, field := range slices.Sorted(maps.Keys(m.spans)) {
		if spans := *m.spans[field]; spans != nil {
			bound = bound.Within(field, spans...)
		}
	}
	if m.nodes != nil {
		bound = atNodes(bound, m.nodes...)
	}
	if m.times != nil {
		bound = bound.And(func(e *fabric.Event) bool {
			since := int64(math.MinInt64) // Time 0 is yet to come, and how soon is not known.
			if r.Zero != sim.Never {
				since = int64(e.At.Sub(r.Zero))
			}
			return slices.ContainsFunc(m.times, func(within unit.Range[int64]) bool { return within.Contains(since) })
		})
	}
	if m.faults != nil {
		bound = bound.And(func(e *fabric.Event) bool {
			return e.Fault != nil && slices.ContainsFunc(m.faults, func(id *spec.Value) bool { return id.String() == e.Fault.Name() })
		})
	}
	if m.steps != nil {
		bound = ofSteps(bound, r, m.steps...)
	}
	return bound
}

func atNodes(m fabric.Matcher, nodes ...*topo.Node) fabric.Matcher {
	indexes := make([]uint64, len(nodes))
	for i, node := range nodes {
		indexes[i] = uint64(node.Index())
	}
	return m.Where(fabric.NodeField, indexes...)
}

func ofSteps(m fabric.Matcher, r *steps.Run, entries ...*steps.Entry) fabric.Matcher {
	return m.And(func(e *fabric.Event) bool {
		owner := r.Owner(e)
		return owner != nil && slices.Contains(entries, owner.Entry)
	})
}

// parseMatcher reads a matcher from the command line, where its braces may be left out.
func (p *plan) parseMatcher(origin, text string) (*matcher, error) {
	if !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	v, err := spec.ParseValue(origin, text)
	if err == nil {
		v, err = p.point.point.Fill(v)
	}
	if err != nil {
		return nil, err
	}
	m, err := p.matcherType().Read(v)
	if err != nil {
		return nil, err
	}
	return m, m.checkFaults(p.faults)
}
