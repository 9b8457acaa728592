package route

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// maxExamples bounds [Findings.Examples].
const maxExamples = 10

// Findings are the faults of a plan's routes.
type Findings struct {
	// Pairs counts the ordered pairs of different end ports, switches' ports 0 included.
	Pairs int64
	// Unreachable counts those in which the first has no route to some LID of the second.
	Unreachable int64
	// Examples holds the first few of them.
	Examples []Pair
	// CreditLoop is a cycle of switch ports, or empty if there is none. Some route leaves by each port and then by the next,
	// so that under load each can wait for the next one's credits for ever.
	CreditLoop []topo.Endpoint
}

// Pair is the two ends of a route.
type Pair struct{ From, To topo.Endpoint }

// Check follows the forwarding tables from every end port to every other. For credit loops it heeds only the routes among
// CAs and routers, since a switch's own traffic is too light to fill buffers. All ports map SLs to VLs alike, so a loop is
// one on every lane in use.
func (p *Plan) Check() Findings {
	c := newChecker(p)
	for _, target := range c.ends {
		c.checkTarget(target)
	}
	c.findings.Pairs = int64(len(c.ends)) * int64(max(len(c.ends)-1, 0))
	for _, i := range c.waits.cycle() {
		a := p.graph.arcs[i]
		c.findings.CreditLoop = append(c.findings.CreditLoop,
			topo.Endpoint{Node: p.graph.switches[p.graph.arcs[a.reverse].to].Index(), Port: a.port})
	}
	return c.findings
}

// A fate is what becomes of a packet for one LID that has come to a switch.
type fate uint8

const (
	unknown fate = iota
	arrives
	lost
)

type checker struct {
	*Plan
	ends     []topo.Endpoint // In order of LID.
	unwired  []topo.Endpoint // Those that are cabled to no switch.
	arcAt    [][]int32       // By switch and port.
	waits    *dependencies
	order    []vertex // Leaves go first, so that the routes of hosts are noted whole before any other walk joins them.
	leaves   int
	findings Findings

	// columns holds the exits of all switches for each LID of one block, since a walk across the tables themselves
	// would miss the cache at every step.
	columns [attr.LIDsPerBlock][]wire.PortNum
	block   int

	// These are by switch, for the target at hand.
	fates  []fate
	cutOff []bool
	walk   []vertex
}

func newChecker(p *Plan) *checker {
	g := p.graph
	c := &checker{
		Plan: p, arcAt: g.arcsByPort(), waits: newDependencies(g), block: -1,
		fates: make([]fate, g.size()), cutOff: make([]bool, g.size()),
	}
	var others []vertex
	for v := range g.size() {
		if g.isLeaf(v) {
			c.order = append(c.order, v)
		} else {
			others = append(others, v)
		}
	}
	c.leaves, c.order = len(c.order), append(c.order, others...)
	for lid := range p.MaxLID() + 1 {
		if end, owned := p.Owner(lid); owned && p.LID(end) == lid {
			c.ends = append(c.ends, end)
			if _, _, wired := c.lastHop(end); !wired {
				c.unwired = append(c.unwired, end)
			}
		}
	}
	return c
}

// lastHop returns the switch and port by which packets reach an end port.
func (c *checker) lastHop(end topo.Endpoint) (vertex, wire.PortNum, bool) {
	if end.Port != 0 {
		end, _ = c.topology.Node(end.Node).Peer(end.Port)
	}
	v, isSwitch := c.graph.vertices[c.topology.Node(end.Node).GUID()]
	if !isSwitch {
		return unreached, 0, false
	}
	return v, end.Port, true
}

func (c *checker) checkTarget(target topo.Endpoint) {
	clear(c.cutOff)
	last, exit, _ := c.lastHop(target)
	for offset := range wire.LID(1) << c.LMC(target) {
		clear(c.fates)
		exits := c.column(c.LID(target) + offset)
		for i, v := range c.order {
			if c.follow(v, exits, last, exit, i < c.leaves && target.Port != 0) == lost {
				c.cutOff[v] = true
			}
		}
	}
	for v, cut := range c.cutOff {
		if cut {
			c.noteUnreachable(topo.Endpoint{Node: c.graph.switches[v].Index()}, target)
			for _, h := range c.graph.hosts[v] {
				c.noteUnreachable(h.end, target)
			}
		}
	}
	for _, source := range c.unwired {
		if far, _ := c.topology.Node(source.Node).Peer(source.Port); far != target {
			c.noteUnreachable(source, target)
		}
	}
}

// column returns each switch's exit for a LID.
func (c *checker) column(lid wire.LID) []wire.PortNum {
	if block := int(lid) / attr.LIDsPerBlock; block != c.block {
		c.block = block
		for i := range c.columns {
			c.columns[i] = c.columns[i][:0]
		}
		for _, table := range c.tables {
			for i, port := range table[block*attr.LIDsPerBlock : min((block+1)*attr.LIDsPerBlock, len(table))] {
				c.columns[i] = append(c.columns[i], port)
			}
		}
	}
	return c.columns[lid%attr.LIDsPerBlock]
}

// follow walks from a switch until it knows the fate of a packet, which must leave the switch last by exit.
func (c *checker) follow(v vertex, exits []wire.PortNum, last vertex, exit wire.PortNum, noteWaits bool) fate {
	c.walk = c.walk[:0]
	came := int32(noArc)
	for {
		port, next := exits[v], int32(noArc)
		if int(port) < len(c.arcAt[v]) {
			next = c.arcAt[v][port]
		}
		if noteWaits && came != noArc && next != noArc {
			c.waits.add(came, port)
		}
		if c.fates[v] != unknown {
			break
		}
		c.fates[v], c.walk = lost, append(c.walk, v) // It stays so if the walk comes round to v again.
		if next == noArc {
			if v == last && port == exit {
				c.fates[v] = arrives
			}
			break
		}
		came, v = next, c.graph.arcs[next].to
	}
	for _, passed := range c.walk {
		c.fates[passed] = c.fates[v]
	}
	return c.fates[v]
}

func (c *checker) noteUnreachable(from, to topo.Endpoint) {
	if from == to {
		return
	}
	if c.findings.Unreachable++; len(c.findings.Examples) < maxExamples {
		c.findings.Examples = append(c.findings.Examples, Pair{from, to})
	}
}
