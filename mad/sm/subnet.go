package sm

import (
	"fmt"
	"iter"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// maxFailedSweeps is how many sweeps in a row a node may fail before it is left out. A single failure may be the fault of a
// link on the way to it.
const maxFailedSweeps = 2

// subnet is all that SMPs have told of the fabric. It is kept from one sweep to the next, and stays consistent
// even if a sweep is abandoned halfway.
type subnet struct {
	nodes map[wire.GUID]*node
	known []*node // The same, in order of discovery.
	own   *port   // The manager's.

	changed []*port // End ports that have told of a change in themselves, for the next sweep to read.

	planned          *route.Plan
	topology         *topo.Topology // That of the plan.
	trees            *route.Trees   // Likewise.
	needsPlanning    bool           // Cables or settings have changed since the last plan.
	linkAdded        bool           // A link has been found since the last plan.
	needsConfiguring bool           // Some port may differ from the plan.
	upEventDue       bool           // Something was planned, written or trapped since the subnet was last declared up.
}

// A node is a CA, router or switch that has answered at some time.
type node struct {
	info         attr.NodeInfo
	description  attr.NodeDescription
	ports        []port // By number. Entry 0 is unused but in a switch.
	failedSweeps int

	reachedIn int64          // The number of the last sweep that reached it.
	index     topo.NodeIndex // In the last plan's topology.
	trees     *route.Trees   // Those of that plan.

	switchInfo attr.SwitchInfo // Zero unless it is a switch.
}

// A port is an end port, or an outer port of a switch.
type port struct {
	node   *node
	number wire.PortNum
	info   attr.PortInfo
	far    *port

	// These are for end ports.
	guid     wire.GUID
	route    directedRoute
	upToDate bool        // What is known of the port, and on a switch of all its ports, is up to date.
	slots    []wire.PKey // The partition that each slot was last given to, even if the port has left it since.
	// mustReregister tells that the port was Active before the SA knew it, and has not yet been told so.
	mustReregister bool
	congestion     []route.CongestionSet // The settings of congestion control that the port is known to hold.

	pkeys          []wire.PKey             // The whole table, or nil if it is not known.
	written        map[blockID]route.Block // The blocks of its other tables that it is known to hold. Port 0 has those of a whole switch.
	mayHaveChanged bool                    // Its switch has shown PortStateChange since the port was read.
	silent         bool                    // The link is up, but nobody answers beyond it.

	// These are the numbers of the last sweeps that reached the port, sent a probe through it, and followed its known link.
	reachedIn, probedIn, followedIn int64
}

func (n *node) isSwitch() bool { return n.info.Type == wire.Switch }

func (n *node) excluded() bool { return n.failedSweeps >= maxFailedSweeps }

func (n *node) String() string {
	if description := n.description.String(); description != "" {
		return fmt.Sprintf("%q (%v)", description, n.info.NodeGUID)
	}
	return n.info.NodeGUID.String()
}

// outerPorts yields the ports that can have a cable.
func (n *node) outerPorts() iter.Seq[*port] {
	return func(yield func(*port) bool) {
		for i := 1; i < len(n.ports); i++ {
			if !yield(&n.ports[i]) {
				return
			}
		}
	}
}

// end returns the end port through which p is managed: itself, or port 0 of its switch.
func (p *port) end() *port {
	if p.node.isSwitch() {
		return &p.node.ports[0]
	}
	return p
}

func (p *port) isEnd() bool { return p.end() == p }

func (p *port) endpoint() topo.Endpoint { return topo.Endpoint{Node: p.node.index, Port: p.number} }

func (p *port) lid() wire.LID { return p.end().info.LID }

func (p *port) gid() wire.GID { return wire.NewGID(wire.DefaultGIDPrefix, p.end().guid) }

// pkeyCapacity returns the number of slots in the port's P_Key table.
func (p *port) pkeyCapacity() int {
	if p.isEnd() {
		return int(p.node.info.PartitionCap)
	}
	return int(p.node.switchInfo.PartitionEnforcementCap)
}

// forgetTables notes that the port may have been reset.
func (p *port) forgetTables() { p.pkeys, p.written, p.congestion = nil, nil, nil }

// forgetTables notes that the node may have been reset.
func (n *node) forgetTables() {
	for i := range n.ports {
		n.ports[i].forgetTables()
	}
}

// identify returns the port that an SMP came in by, from the NodeInfo that it drew. It returns nil if that makes no sense.
func (s *subnet) identify(info attr.NodeInfo) *port {
	if info.Type < wire.CA || info.Type > wire.Router || info.NodeGUID == 0 || info.NumPorts == 0 || info.NumPorts > topo.MaxPorts ||
		info.LocalPort > info.NumPorts || info.LocalPort == 0 && info.Type != wire.Switch {
		return nil
	}
	n := s.nodes[info.NodeGUID]
	if n == nil {
		n = &node{info: info, ports: make([]port, int(info.NumPorts)+1)}
		for i := range n.ports {
			n.ports[i] = port{node: n, number: wire.PortNum(i)}
		}
		s.nodes[info.NodeGUID], s.known = n, append(s.known, n)
	}
	if n.info.Type != info.Type || n.info.NumPorts != info.NumPorts {
		return nil
	}
	p := &n.ports[info.LocalPort]
	if p.end().guid != info.PortGUID {
		p.end().guid, s.needsPlanning = info.PortGUID, true
	}
	n.info = info
	return p
}

func (s *subnet) link(a, b *port) {
	a.far, b.far, s.needsPlanning, s.linkAdded = b, a, true, true
}

// unlink forgets the cable in a port, if it has one. The end ports at both sides are then read again.
func (s *subnet) unlink(p *port) {
	if far := p.far; far != nil {
		p.far, far.far, s.needsPlanning = nil, nil, true
		p.end().upToDate, far.end().upToDate = false, false
	}
}

// disconnect forgets a node's cables and tables.
func (s *subnet) disconnect(n *node) {
	for p := range n.outerPorts() {
		s.unlink(p)
		p.end().upToDate = false
	}
	n.forgetTables()
}

// retryExcluded has the next sweep try again the links that were silent, and give one more chance to the nodes that are left out.
func (s *subnet) retryExcluded() {
	for _, n := range s.known {
		n.failedSweeps = min(n.failedSweeps, maxFailedSweeps-1)
		for p := range n.outerPorts() {
			p.silent = false
		}
	}
}
