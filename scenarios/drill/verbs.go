package drill

import (
	"maps"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/rmpp"
)

// verb is a kind of input. Its errors are mistakes in the drill; a call that the layer refuses is an output.
type verb struct {
	keys          []string
	run           func(*node, values) error
	takesDefaults bool
	configures    bool
}

var verbs = map[string]*verb{
	"config":  {keys: keys("recvq sendq firmware"), run: (*node).configure, configures: true},
	"default": {keys: withMADKeys("qp agent timeout retries"), run: (*node).setDefaults},
	"wait":    {run: func(*node, values) error { return nil }},

	"register":   {keys: keys("agent class ver methods oui qp rmpp user-rmpp file"), run: (*node).register},
	"unregister": {keys: keys("agent"), run: (*node).unregister},
	"send":       {keys: withMADKeys("agent id timeout retries"), run: (*node).send, takesDefaults: true},
	"modify":     {keys: keys("id timeout"), run: (*node).modify},
	"cancel":     {keys: keys("id"), run: (*node).modify},

	"rx":       {keys: withMADKeys("qp"), run: (*node).receive, takesDefaults: true},
	"hold":     {run: (*node).hold},
	"complete": {keys: keys("count"), run: (*node).completeSome},
	"fail":     {keys: keys("vendor"), run: (*node).fail},
	"release":  {run: func(n *node, _ values) error { n.release(); return nil }},

	"open":  {keys: keys("file"), run: (*node).open},
	"close": {keys: keys("file"), run: (*node).close},
	"write": {keys: withMADKeys("agent size timeout retries"), run: (*node).write, takesDefaults: true},
	"read":  {keys: keys("file size"), run: (*node).read},
}

func keys(list string) []string { return strings.Fields(list) }

func withMADKeys(list string) []string { return slices.Concat(keys(list), madKeys) }

// mistake starts an error that belongs to the line that is running.
func mistake(format string, args ...any) *input.Error {
	return input.Position{}.Errorf(format, args...)
}

// queue reads the size of a queue. A 0 is clamped like any that is too small, where the layer would take it for the default.
func (vs values) queue(key string) int {
	if !vs.has(key) {
		return 0
	}
	return int(max(mad.MinQueue, vs.number(key, 0)))
}

func (n *node) configure(vs values) error {
	if n.layer != nil {
		return mistake("config comes after the node has started").Remedy("move it before every other input")
	}
	n.config = mad.Config{RecvQueue: vs.queue("recvq"), SendQueue: vs.queue("sendq")}
	firmware, ok := vs["firmware"]
	if !ok {
		return nil
	}
	profiles := rmpp.Profiles()
	if n.config.Profile, ok = profiles[firmware.text]; !ok {
		return firmware.wrong().Remedy("%s", input.Suggest(firmware.text, slices.Sorted(maps.Keys(profiles))))
	}
	return nil
}

func (n *node) setDefaults(vs values) error {
	if len(vs) == 0 {
		n.defaults = nil
	}
	n.defaults = n.defaults.with(vs)
	return nil
}

// with returns the values of both, and those of others where both have the key.
func (vs values) with(others values) values {
	both := make(values, len(vs)+len(others))
	maps.Copy(both, vs)
	maps.Copy(both, others)
	return both
}

func (n *node) receive(vs values) error {
	m, err := n.describe(vs, false)
	if err != nil {
		return err
	}
	first, last, err := m.segmentRange(true)
	if err != nil {
		return err
	}
	for segment := first; segment <= last && n.count(); segment++ {
		n.layer.Receive(vs.qp("qp"), vs.peer(), (*wire.MAD)(m.encode(segment, wire.MADSize)))
		n.settle()
	}
	return nil
}

func (n *node) hold(values) error {
	n.holding = true
	return nil
}

func (n *node) release() {
	n.holding = false
	n.settle()
}

func (n *node) completeSome(vs values) error {
	n.complete(vs.number("count", 1), mad.Completion{})
	return nil
}

func (n *node) fail(vs values) error {
	n.complete(1, mad.Completion{Failed: true, Vendor: uint32(vs.number("vendor", 0))})
	return nil
}
