package fabric

import (
	"cmp"
	"slices"
)

// Matcher selects events. The zero value matches all; each method returns one that is narrower.
type Matcher struct {
	excluded  kindSet
	namesKind bool
	namesNode bool
	terms     []term
	tests     []func(*Event) bool
}

// Span is the values from Min to Max, both included.
type Span struct {
	Min, Max uint64
}

// term holds if the event has the field, with a value in one of the spans. Those are sorted, and do not overlap.
type term struct {
	field Field
	spans []Span
}

// On returns a matcher for events of the given kinds.
func On(kinds ...EventKind) Matcher {
	values := make([]uint64, len(kinds))
	for i, kind := range kinds {
		values[i] = uint64(kind)
	}
	return Matcher{}.Where(EventField, values...)
}

// Where also asks that the event has the field, with one of the values.
func (m Matcher) Where(field Field, values ...uint64) Matcher {
	spans := make([]Span, len(values))
	for i, value := range values {
		spans[i] = Span{value, value}
	}
	return m.Within(field, spans...)
}

// Within also asks that the event has the field, with a value in one of the spans.
func (m Matcher) Within(field Field, spans ...Span) Matcher {
	t := term{field, merge(spans)}
	if field != EventField {
		m.namesNode = m.namesNode || field == NodeField
		m.terms = append(slices.Clip(m.terms), t)
		return m
	}
	m.namesKind = true
	for kind := range kindCount {
		if !t.contains(uint64(kind)) {
			m.excluded |= 1 << kind
		}
	}
	return m
}

// And also asks that test holds. It is called last, on the event's node: so it must change nothing,
// and may read only what the director alone writes.
func (m Matcher) And(test func(*Event) bool) Matcher {
	m.tests = append(slices.Clip(m.tests), test)
	return m
}

// Matches reports whether the matcher selects the event.
func (m *Matcher) Matches(e *Event) bool {
	if !m.kinds().has(e.Kind) {
		return false
	}
	for i := range m.terms {
		if value, ok := e.Value(m.terms[i].field); !ok || !m.terms[i].contains(value) {
			return false
		}
	}
	for _, test := range m.tests {
		if !test(e) {
			return false
		}
	}
	return true
}

func (m *Matcher) kinds() kindSet {
	if m.namesKind {
		return ^m.excluded
	}
	return everyKind &^ (1<<FaultAct | 1<<Replicate)
}

func (t *term) contains(value uint64) bool {
	if len(t.spans) == 1 {
		return t.spans[0].Min <= value && value <= t.spans[0].Max
	}
	at, _ := slices.BinarySearchFunc(t.spans, value, func(s Span, value uint64) int { return cmp.Compare(s.Max, value) })
	return at < len(t.spans) && t.spans[at].Min <= value
}

func merge(spans []Span) (merged []Span) {
	for _, span := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Min, b.Min) }) {
		switch last := len(merged) - 1; {
		case span.Min > span.Max:
		case last >= 0 && span.Min <= merged[last].Max:
			merged[last].Max = max(merged[last].Max, span.Max)
		default:
			merged = append(merged, span)
		}
	}
	return merged
}
