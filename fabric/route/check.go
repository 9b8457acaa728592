package route

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// maxExamples bounds [Gaps.Examples].
const maxExamples = 10

// Findings are what a check of a plan's routes has found.
type Findings struct {
	// Subnets has one end port of each part of the fabric that no path joins to the rest. Paths never cross a CA or router.
	Subnets []topo.Endpoint
	// Pairs counts the ordered pairs of different end ports, switches' ports 0 included.
	Pairs int64
	// Unreachable holds the pairs in which the first has no route to some LID of the second, unless they are in Omitted.
	Unreachable Gaps
	// Omitted holds the pairs of one subnet that include a switch or an aggregation node, and for which the first switch has no entry.
	// Engines leave such routes out on purpose, as updn does between two roots.
	Omitted Gaps
	// CreditLoop is a cycle of switch ports, or empty if there is none. Some route leaves by each port and then by the next,
	// so that under load each can wait for the next one's credits for ever.
	CreditLoop []topo.Endpoint
	// Loads has an entry for each direction of each cable between two switches.
	Loads []Load
	// Groups describes the port groups that adaptive routing would derive from the tables.
	Groups GroupFindings
}

// Passed reports whether the routes are fit for use.
func (f *Findings) Passed() bool {
	return f.Unreachable.Count == 0 && len(f.CreditLoop) == 0 && len(f.Groups.CreditLoop) == 0
}

// Gaps are pairs of end ports without a route.
type Gaps struct {
	Count    int64
	Examples []Pair // The first few.
}

// Pair is the two ends of a route.
type Pair struct{ From, To topo.Endpoint }

func (g *Gaps) add(from, to topo.Endpoint) {
	if g.Count++; len(g.Examples) < maxExamples {
		g.Examples = append(g.Examples, Pair{from, to})
	}
}

// Load counts the routes that leave a switch by one port. There is a route from each host to each LID of every other.
type Load struct {
	Port   topo.Endpoint
	Routes int64
}

// Check follows the forwarding tables from every end port to every other. For credit loops it heeds only the routes among
// hosts, since management traffic is too light to fill buffers. All ports map SLs to VLs alike, so a loop is one on every lane in use.
func (p *Plan) Check() Findings {
	c, g := newChecker(p), p.graph
	for _, target := range c.ends {
		c.checkTarget(target)
	}
	found := c.findings
	found.Subnets, found.Pairs = c.subnets(), int64(len(c.ends))*int64(max(len(c.ends)-1, 0))
	found.CreditLoop = c.creditLoop()
	found.Groups = c.checkGroups(newGrouper(g, p.tables, filled(len(g.arcs), true)).derive())
	for i, a := range g.arcs {
		if a.to != g.arcs[a.reverse].to {
			found.Loads = append(found.Loads, Load{g.exit(a), c.routes[i]})
		}
	}
	return found
}

// exit returns the port by which an arc leaves its switch.
func (g *graph) exit(a arc) topo.Endpoint {
	return topo.Endpoint{Node: g.switches[g.arcs[a.reverse].to].Index(), Port: a.port}
}

// creditLoop returns a cycle among the turns that have been noted so far, if there is one.
func (c *checker) creditLoop() (loop []topo.Endpoint) {
	for _, i := range c.waits.cycle() {
		loop = append(loop, c.graph.exit(c.graph.arcs[i]))
	}
	return loop
}

// An outcome is what becomes of a packet for one LID that has come to a switch.
type outcome uint8

const (
	unknown outcome = iota
	arrives
	omitted // This switch has no entry for it.
	lost
)

// A hop is a step that packets for one LID take from a switch to the next.
type hop struct {
	from vertex
	arc  int32
}

type checker struct {
	*Plan
	ends       []topo.Endpoint // In order of LID.
	backToBack []topo.Endpoint // The end ports that are cabled to no switch.
	arcAt      [][]int32       // By switch and port.
	leaves     []vertex
	others     []vertex
	waits      *dependencies
	routes     []int64 // By arc.
	findings   Findings

	// columns holds the exits of all switches for each LID of one block, since a walk across the tables themselves
	// would miss the cache at every step.
	columns [attr.LIDsPerBlock][]wire.PortNum
	block   int

	// These describe the LID that is being checked.
	exits    []wire.PortNum // By switch.
	last     vertex         // The switch that must deliver it,
	lastExit wire.PortNum   // and the port by which it must.
	outcomes []outcome      // By switch.
	hops     []hop          // Those on the way of packets that arrive, each after all that follow it.
	senders  []int64        // By switch: the hosts whose packets pass it.
	walk     []hop

	worst []outcome // By switch, over all LIDs of the target.
}

func newChecker(p *Plan) *checker {
	g := p.graph
	c := &checker{
		Plan: p, arcAt: g.arcsByPort(), waits: newDependencies(g), routes: make([]int64, len(g.arcs)), block: -1,
		leaves: g.where(g.isLeaf), others: g.where(func(v vertex) bool { return !g.isLeaf(v) }),
		outcomes: make([]outcome, g.size()), worst: make([]outcome, g.size()), senders: make([]int64, g.size()),
	}
	for lid := range p.MaxLID() + 1 {
		if end, owned := p.Owner(lid); owned && p.LID(end) == lid {
			c.ends = append(c.ends, end)
			if last, _ := c.lastHop(end); last == unreached {
				c.backToBack = append(c.backToBack, end)
			}
		}
	}
	return c
}

func (c *checker) peer(end topo.Endpoint) topo.Endpoint {
	far, _ := c.topology.Node(end.Node).Peer(end.Port)
	return far
}

func (c *checker) subnets() []topo.Endpoint {
	var ports []topo.Endpoint
	for _, component := range c.graph.components {
		ports = append(ports, topo.Endpoint{Node: c.graph.switches[component[0]].Index()})
	}
	for _, end := range c.backToBack {
		if c.LID(end) < c.LID(c.peer(end)) {
			ports = append(ports, end)
		}
	}
	return ports
}

// lastHop returns the switch and port by which packets reach an end port, or unreached if it is cabled to no switch.
func (c *checker) lastHop(end topo.Endpoint) (vertex, wire.PortNum) {
	if end.Port != 0 {
		end = c.peer(end)
	}
	if v, isSwitch := c.graph.vertices[c.topology.Node(end.Node).GUID()]; isSwitch {
		return v, end.Port
	}
	return unreached, 0
}

func (c *checker) checkTarget(target topo.Endpoint) {
	toHost := isHost(c.topology.Node(target.Node))
	c.last, c.lastExit = c.lastHop(target)
	clear(c.worst)
	for offset := range wire.LID(1) << c.LMC(target) {
		clear(c.outcomes)
		c.exits, c.hops = c.column(c.LID(target)+offset), c.hops[:0]
		// The leaves go first, so that no other walk has covered a part of the routes among hosts before they are noted.
		for _, v := range c.leaves {
			c.worst[v] = max(c.worst[v], c.follow(v, toHost))
		}
		if toHost {
			c.countRoutes()
		}
		for _, v := range c.others {
			c.worst[v] = max(c.worst[v], c.follow(v, false))
		}
	}
	for v, worst := range c.worst {
		if worst != arrives {
			c.noteGaps(vertex(v), target, toHost)
		}
	}
	for _, source := range c.backToBack {
		if source != target && c.peer(source) != target {
			c.findings.Unreachable.add(source, target)
		}
	}
}

// noteGaps records that neither a switch nor the ports attached to it reach a target.
func (c *checker) noteGaps(v vertex, target topo.Endpoint, toHost bool) {
	g := c.graph
	onPurpose := c.worst[v] == omitted && c.last != unreached && g.component[v] == g.component[c.last]
	note := func(source topo.Endpoint, fromHost bool) {
		switch {
		case source == target:
		case onPurpose && (!fromHost || !toHost):
			c.findings.Omitted.add(source, target)
		default:
			c.findings.Unreachable.add(source, target)
		}
	}
	note(topo.Endpoint{Node: g.switches[v].Index()}, false)
	for _, a := range g.attached[v] {
		note(a.end, a.isHost)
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

// follow walks from a switch until it knows the outcome of a packet, and notes that for every switch on the way.
func (c *checker) follow(start vertex, amongHosts bool) outcome {
	c.walk = c.walk[:0]
	v := start
	for {
		port, next := c.exits[v], int32(noArc)
		if int(port) < len(c.arcAt[v]) {
			next = c.arcAt[v][port]
		}
		if amongHosts && len(c.walk) > 0 && next != noArc {
			c.waits.add(c.walk[len(c.walk)-1].arc, port)
		}
		if c.outcomes[v] != unknown {
			break
		}
		c.outcomes[v] = lost // It stays so if the walk comes round to v again.
		if next == noArc {
			if v == c.last && port == c.lastExit {
				c.outcomes[v] = arrives
			} else if port == wire.NoPort {
				c.outcomes[v] = omitted
			}
			break
		}
		c.walk, v = append(c.walk, hop{v, next}), c.graph.arcs[next].to
	}
	if c.outcomes[v] == arrives {
		for _, h := range slices.Backward(c.walk) {
			c.outcomes[h.from], c.hops = arrives, append(c.hops, h)
		}
	}
	return c.outcomes[start]
}

// countRoutes adds the routes from all hosts to one LID to the arcs that they take.
func (c *checker) countRoutes() {
	for _, h := range c.hops {
		c.senders[h.from] = int64(c.graph.hostCount[h.from])
	}
	for _, h := range slices.Backward(c.hops) {
		c.routes[h.arc] += c.senders[h.from]
		c.senders[c.graph.arcs[h.arc].to] += c.senders[h.from]
	}
}
