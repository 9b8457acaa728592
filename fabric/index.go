package fabric

import (
	"cmp"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
)

// matcherIndex holds the matchers of observers or of faults. It finds those that select an event without trying
// them all, and knows which kinds of event anyone looks for at each node. Only the director changes it.
type matcherIndex[T any] struct {
	unkeyed []indexEntry[T] // Those that name neither a few nodes nor one value of a field.
	keyed   map[indexKey][]indexEntry[T]
	shapes  []indexKey // Each combination of a field and of whether a node is named, that a key has had.

	everywhere kindCounts
	atNode     []kindCounts // Allocated at first use.
}

type indexEntry[T any] struct {
	matcher *Matcher
	rank    uint64 // Matches are given in this order.
	item    T
}

// indexKey is what an event must have if any matcher that is filed under the key is to select it.
type indexKey struct {
	node  topo.NodeIndex // Or anyNode.
	field uint32         // A [Field]. EventField, with the value 0, stands for none.
	value uint64
}

const (
	anyNode topo.NodeIndex = -1
	// mostKeyedNodes is the most nodes that one matcher is filed under.
	mostKeyedNodes = 8
)

// kindCounts has, for each kind of event, how many matchers look for it.
type kindCounts [kindCount]int32

func (c *kindCounts) add(kinds kindSet, change int32) {
	for kind := range kindCount {
		c[kind] += change * int32(kinds>>kind&1)
	}
}

func (c *kindCounts) kinds() (kinds kindSet) {
	for kind, count := range c {
		kinds |= kindSet(min(count, 1)) << kind
	}
	return kinds
}

// kindsAt returns the kinds of event that some matcher may select at a node.
func (x *matcherIndex[T]) kindsAt(node topo.NodeIndex) kindSet {
	if x.atNode == nil {
		return x.everywhere.kinds()
	}
	return x.everywhere.kinds() | x.atNode[node].kinds()
}

// set adds an entry or removes it, and updates what the fabric's nodes know of who watches them.
func (x *matcherIndex[T]) set(f *Fabric, entry indexEntry[T], present bool) {
	nodes, named := entry.matcher.nodes(len(f.nodes))
	key := indexKey{node: anyNode}
	if field, value, found := entry.matcher.widestExactField(); found {
		key.field, key.value = uint32(field), value
	}
	switch {
	case named && len(nodes) <= mostKeyedNodes:
		for _, key.node = range nodes {
			x.setKeyed(key, entry, present)
		}
	case key.field != 0:
		x.setKeyed(key, entry, present)
	default:
		x.unkeyed = withEntry(x.unkeyed, entry, present)
	}

	change := int32(-1)
	if present {
		change = 1
	}
	if !named {
		before := x.everywhere.kinds()
		if x.everywhere.add(entry.matcher.kinds(), change); x.everywhere.kinds() != before {
			for i := range f.nodes {
				f.nodes[i].reviewWatchers()
			}
		}
		return
	}
	if x.atNode == nil {
		x.atNode = make([]kindCounts, len(f.nodes))
	}
	for _, node := range nodes {
		x.atNode[node].add(entry.matcher.kinds(), change)
		f.nodes[node].reviewWatchers()
	}
}

func (x *matcherIndex[T]) setKeyed(key indexKey, entry indexEntry[T], present bool) {
	if x.keyed == nil {
		x.keyed = map[indexKey][]indexEntry[T]{}
	}
	if x.keyed[key] = withEntry(x.keyed[key], entry, present); len(x.keyed[key]) == 0 {
		delete(x.keyed, key)
	}
	if shape := (indexKey{node: min(key.node, 0), field: key.field}); !slices.Contains(x.shapes, shape) {
		x.shapes = append(x.shapes, shape)
	}
}

// withEntry adds an entry to a list that is sorted by rank, or removes it.
func withEntry[T any](list []indexEntry[T], entry indexEntry[T], present bool) []indexEntry[T] {
	at, _ := slices.BinarySearchFunc(list, entry, byRank)
	if present {
		return slices.Insert(list, at, entry)
	}
	return slices.Delete(list, at, at+1)
}

func byRank[T any](a, b indexEntry[T]) int { return cmp.Compare(a.rank, b.rank) }

// find appends the entries whose matchers select an event to an empty list, in the order of their ranks.
func (x *matcherIndex[T]) find(found []indexEntry[T], e *Event) []indexEntry[T] {
	found = appendMatches(found, x.unkeyed, e)
	sorted := true
	for _, key := range x.shapes {
		if key.node != anyNode {
			key.node = e.Node
		}
		if key.field != 0 {
			key.value, _ = e.Value(Field(key.field))
		}
		before := len(found)
		found = appendMatches(found, x.keyed[key], e)
		sorted = sorted && (before == 0 || before == len(found))
	}
	if !sorted {
		slices.SortFunc(found, byRank)
	}
	return found
}

func appendMatches[T any](found, candidates []indexEntry[T], e *Event) []indexEntry[T] {
	for _, entry := range candidates {
		if entry.matcher.Matches(e) {
			found = append(found, entry)
		}
	}
	return found
}

// nodes returns the nodes outside which the matcher selects nothing, if it names any. There are so many in all.
func (m *Matcher) nodes(count int) (nodes []topo.NodeIndex, named bool) {
	at := slices.IndexFunc(m.terms, func(t term) bool { return t.field == NodeField })
	if at < 0 {
		return nil, false
	}
	for _, span := range m.terms[at].spans {
		for node := span.Min; node <= span.Max && node < uint64(count); node++ {
			nodes = append(nodes, topo.NodeIndex(node))
		}
	}
	return nodes, true
}

// widestExactField returns a field other than the node of which the matcher allows only one value.
// Of several it takes the one with the most bits, which is likeliest to tell matchers apart.
func (m *Matcher) widestExactField() (field Field, value uint64, found bool) {
	for _, t := range m.terms {
		exact := t.field != NodeField && len(t.spans) == 1 && t.spans[0].Min == t.spans[0].Max
		if exact && (!found || t.field.Max() > field.Max()) {
			field, value, found = t.field, t.spans[0].Min, true
		}
	}
	return field, value, found
}
