package topo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// Select returns the nodes that the selectors fit, each once: in the order of the selectors, and
// within one selector in the order of the topology. Every selector must fit some node. It is read as
// the first of these that does:
//
//   - an id, or a description;
//   - a position: ca.first, ca.last, ca.17 (from 0), ca.0..63 or ca.*, and the same for switch, router and aggregation;
//   - a node or port GUID, in hexadecimal after 0x;
//   - the name of a [Host], which stands for its adapters in their order;
//   - a glob over ids and descriptions, or else over the names of hosts, with *, ? and [a-z].
//
// Aggregation nodes have no ca position, and a glob fits them only if it fits nothing else.
func (t *Topology) Select(selectors ...string) ([]*Node, error) {
	var selected []*Node
	seen := make(map[*Node]bool)
	for _, selector := range selectors {
		nodes, err := t.match(selector)
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			if !seen[n] {
				seen[n] = true
				selected = append(selected, n)
			}
		}
	}
	return selected, nil
}

// SelectOne is [Topology.Select] where exactly one node is needed.
func (t *Topology) SelectOne(selector string) (*Node, error) {
	nodes, err := t.match(selector)
	if err != nil {
		return nil, err
	}
	if len(nodes) > 1 {
		names := make([]string, len(nodes))
		for i, n := range nodes {
			names[i] = n.String()
		}
		return nil, refuse("%q fits %d nodes where one is needed: %s", selector, len(nodes), input.List(names)).
			Remedy("name one by its id or GUID")
	}
	return nodes[0], nil
}

// SelectPort returns the end port that a selector stands for: the one whose GUID it is, or else the
// first of the one node that it fits.
func (t *Topology) SelectPort(selector string) (Endpoint, error) {
	n, err := t.SelectOne(selector)
	if err != nil {
		return Endpoint{}, err
	}
	guid, _ := parseGUIDSelector(selector)
	if end, ok := t.ByPortGUID(guid); ok && end.Node == n.index {
		return end, nil
	}
	if end, ok := n.UsualPort(); ok {
		return end, nil
	}
	return Endpoint{}, refuse("%v has no cable", n).Remedy("cable it, or select another node")
}

// SelectProgramPort is [Topology.SelectPort] for a port that a program is to use. See [Node.CheckRunsPrograms].
func (t *Topology) SelectProgramPort(selector string) (Endpoint, error) {
	end, err := t.SelectPort(selector)
	if err != nil {
		return Endpoint{}, err
	}
	return end, t.nodes[end.Node].CheckRunsPrograms()
}

// FirstEndPort returns the usual port of the first HCA that has a cable, or else of the first switch or router that has an end port.
// A subnet manager is there unless it is told otherwise.
func (t *Topology) FirstEndPort() (Endpoint, bool) {
	for _, kind := range []string{"ca", "switch", "router"} {
		for _, n := range t.nodes {
			if end, ok := n.UsualPort(); ok && kinds[kind](n) {
				return end, true
			}
		}
	}
	return Endpoint{}, false
}

func (t *Topology) match(selector string) ([]*Node, error) {
	if n, ok := t.byID[selector]; ok {
		return []*Node{n}, nil
	}
	if nodes := t.filter(func(n *Node) bool { return n.Description() == selector }); nodes != nil {
		return nodes, nil
	}
	kind, position, _ := strings.Cut(selector, ".")
	if kinds[kind] != nil && isPosition(position) {
		return t.matchPosition(kind, position)
	}
	if guid, ok := parseGUIDSelector(selector); ok {
		return t.matchGUID(guid)
	}
	if host, ok := t.hostsByName[selector]; ok {
		return host.Adapters, nil
	}
	if strings.ContainsAny(selector, "*?[") {
		return t.matchGlob(selector)
	}
	return nil, refuse("no node is called %q", selector).Remedy("%s", t.suggest(selector))
}

// kinds are the words that can stand before a position, each with the test for its nodes.
var kinds = map[string]func(*Node) bool{
	"ca":          (*Node).IsHCA,
	"aggregation": (*Node).IsAggregation,
	"switch":      func(n *Node) bool { return n.Type() == wire.Switch },
	"router":      func(n *Node) bool { return n.Type() == wire.Router },
}

// positionRange returns the two ends of a position, which are the same for a single node. An end that is left open is the first or the last.
func positionRange(position string) (from, to string) {
	if position == "*" {
		return "first", "last"
	}
	if from, to, isRange := strings.Cut(position, ".."); isRange {
		return cmp.Or(from, "first"), cmp.Or(to, "last")
	}
	return position, position
}

// positionIndex returns the index that one end of a position has among so many nodes.
func positionIndex(end string, nodes int) (index int, ok bool) {
	switch end {
	case "first":
		return 0, true
	case "last":
		return nodes - 1, true
	}
	index, err := strconv.Atoi(end)
	return index, err == nil && strconv.Itoa(index) == end
}

func isPosition(text string) bool {
	from, to := positionRange(text)
	_, fromOK := positionIndex(from, 0)
	_, toOK := positionIndex(to, 0)
	return fromOK && toOK
}

func (t *Topology) matchPosition(kind, position string) ([]*Node, error) {
	nodes := t.filter(kinds[kind])
	if len(nodes) == 0 {
		return nil, refuse(`"%s.%s" fits nothing: the topology has no %s`, kind, position, kind).Remedy("select another kind of node")
	}
	from, to := positionRange(position)
	first, _ := positionIndex(from, len(nodes))
	last, _ := positionIndex(to, len(nodes))
	for _, index := range []int{first, last} {
		if index < 0 || index >= len(nodes) {
			return nil, refuse("there is no %s.%d", kind, index).Remedy("use %s.0 to %[1]s.%d", kind, len(nodes)-1)
		}
	}
	if first > last {
		return nil, refuse("the range %s.%s runs backwards", kind, position).Remedy("write %s.%s..%s", kind, to, from)
	}
	return nodes[first : last+1], nil
}

func parseGUIDSelector(selector string) (wire.GUID, bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(selector), "0x")
	guid, err := strconv.ParseUint(digits, 16, 64)
	if !ok || err != nil {
		return 0, false
	}
	return wire.GUID(guid), true
}

func (t *Topology) matchGUID(guid wire.GUID) ([]*Node, error) {
	if n, ok := t.ByGUID(guid); ok {
		return []*Node{n}, nil
	}
	if end, ok := t.ByPortGUID(guid); ok {
		return []*Node{t.nodes[end.Node]}, nil
	}
	guids := make([]string, len(t.nodes))
	for i, n := range t.nodes {
		guids[i] = n.GUID().String()
	}
	return nil, refuse("no node or cabled port has the GUID %v", guid).Remedy("%s", input.Suggest(guid.String(), guids))
}

func (t *Topology) matchGlob(glob string) ([]*Node, error) {
	// Descriptions hold slashes, at which path.Match would stop.
	hideSlashes := strings.NewReplacer("/", "\x00").Replace
	pattern := hideSlashes(glob)
	if _, err := path.Match(pattern, ""); err != nil {
		return nil, refuse("%q is not a valid glob", glob).Remedy(`close each [ with ], or write \[ for the character itself`)
	}
	fits := func(name string) bool {
		ok, _ := path.Match(pattern, hideSlashes(name)) // The pattern was checked above.
		return ok
	}
	nodes := t.filter(func(n *Node) bool { return fits(n.ID()) || fits(n.Description()) })
	if nodes == nil {
		nodes = t.filter(func(n *Node) bool { return n.host != nil && n.host.Name != "" && fits(n.host.Name) })
	}
	if nodes == nil {
		return nil, refuse("no node fits %q", glob).Remedy("%s", t.suggest(glob))
	}
	if others := slices.DeleteFunc(slices.Clone(nodes), (*Node).IsAggregation); len(others) > 0 {
		return others, nil
	}
	return nodes, nil
}

func (t *Topology) suggest(selector string) string {
	if guid, ok := parseGUIDSelector("0x" + selector); ok {
		if _, err := t.matchGUID(guid); err == nil {
			return fmt.Sprintf("did you mean the GUID 0x%s?", selector)
		}
	}
	var names []string
	for _, n := range t.nodes {
		// People type only the first word of a description.
		if strings.HasPrefix(n.Description(), selector+" ") {
			return fmt.Sprintf("did you mean %q?", n.Description())
		}
		names = append(names, n.Description())
	}
	others := []string{"ca.first", "ca.last", "ca.*", "switch.first", "switch.last", "switch.*"}
	for _, n := range t.nodes {
		others = append(others, n.ID())
	}
	for _, host := range t.hosts {
		if host.Name != "" {
			others = append(others, host.Name)
		}
	}
	if nearest, ok := input.Nearest(selector, slices.Concat(names, others)); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + input.List(names)
}
