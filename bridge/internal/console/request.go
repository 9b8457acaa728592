package console

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// request is one line being read and answered. It keeps its first error, after which what it returns is of no use.
type request struct {
	topology  *topo.Topology
	rest      string
	err       error
	showUsage bool

	output strings.Builder
	wait   sim.Duration
}

func (r *request) printf(format string, args ...any) { fmt.Fprintf(&r.output, format, args...) }

// printing is all that a command without effects has to do.
func (r *request) printing(format string, args ...any) func() error {
	r.printf(format, args...)
	return func() error { return nil }
}

func (r *request) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *request) misused(format string, args ...any) {
	if r.err == nil {
		r.err, r.showUsage = fmt.Errorf(format, args...), true
	}
}

// more reports whether anything but a comment is left.
func (r *request) more() bool {
	r.rest = strings.TrimSpace(r.rest)
	return r.rest != "" && r.rest[0] != '#'
}

func (r *request) word(what string) string {
	return r.until(what, unicode.IsSpace)
}

func (r *request) until(what string, ends func(rune) bool) (text string) {
	if !r.more() {
		r.misused("%s is missing", what)
		return ""
	}
	end := strings.IndexFunc(r.rest, ends)
	if end < 0 {
		end = len(r.rest)
	}
	text, r.rest = r.rest[:end], r.rest[end:]
	return text
}

func (r *request) number(what string, least, most uint64) uint64 {
	return r.parseNumber(r.word(what), what, least, most)
}

func (r *request) parseNumber(text, what string, least, most uint64) uint64 {
	n, err := unit.ParseUint(strings.TrimSpace(text))
	if err != nil && strings.HasPrefix(text, "0") { // ibsim would take 010 for 8.
		r.fail(err)
	}
	if err != nil || n < least || n > most {
		r.misused("%q is not %s from %d to %d", text, what, least, most)
		return least
	}
	return n
}

func (r *request) duration() sim.Duration {
	const longest = 24 * sim.Hour
	text := r.word("a time")
	picoseconds, err := unit.Time.Parse(text)
	if err != nil {
		picoseconds, err = unit.Time.Parse(text + "s")
	}
	if err != nil || picoseconds < 0 || picoseconds > int64(longest) {
		r.misused("%q is not a number of seconds or a time such as 250ms, of at most a day", text)
	}
	return sim.Duration(picoseconds)
}

func (r *request) rate() wire.LinkRate {
	rate, err := wire.ParseLinkRate(r.word("a rate"))
	r.fail(err)
	return rate
}

// place is a node, or one of its ports.
type place struct {
	node    *topo.Node
	port    wire.PortNum
	hasPort bool
}

// place reads "name" or "name"[port]. The quotes may be left out, since a shell takes them off.
func (r *request) place() (p place) {
	var name string
	if r.more() && r.rest[0] == '"' {
		var closed bool
		if name, r.rest, closed = strings.Cut(r.rest[1:], `"`); !closed {
			r.misused("a quote is not closed")
		}
	} else {
		name = r.until("a node", func(c rune) bool { return c == '[' || unicode.IsSpace(c) })
	}
	if r.err == nil {
		p.node, r.err = r.topology.SelectOne(name)
	}
	if r.err != nil {
		return place{node: r.topology.Node(0)}
	}
	if !r.more() || r.rest[0] != '[' {
		return p
	}

	number, rest, closed := strings.Cut(r.rest[1:], "]")
	if r.rest = rest; !closed {
		r.misused("a bracket is not closed")
	}
	p.port = wire.PortNum(r.parseNumber(number, "a port of "+p.node.String(), uint64(p.node.FirstPort()), uint64(p.node.NumPorts())))
	p.hasPort = true
	return p
}

func (r *request) node() *topo.Node {
	p := r.place()
	if p.hasPort {
		r.misused("it takes a whole node, not a port")
	}
	return p.node
}

func (r *request) port() topo.Endpoint {
	p := r.place()
	if !p.hasPort {
		r.misused("a port of %v is missing", p.node)
	}
	return topo.Endpoint{Node: p.node.Index(), Port: p.port}
}

// ports returns the one port, or all of the node's, with a switch's port 0.
func (p place) ports() (ends []topo.Endpoint) {
	first, last := p.node.FirstPort(), wire.PortNum(p.node.NumPorts())
	if p.hasPort {
		first, last = p.port, p.port
	}
	for port := first; port <= last; port++ {
		ends = append(ends, topo.Endpoint{Node: p.node.Index(), Port: port})
	}
	return ends
}

func (p place) String() string {
	if p.hasPort {
		return fmt.Sprintf("%q[%d]", p.node.ID(), p.port)
	}
	return strconv.Quote(p.node.ID())
}

func (c *Console) name(end topo.Endpoint) place {
	return place{c.fabric.Topology().Node(end.Node), end.Port, true}
}
