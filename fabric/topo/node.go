package topo

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
)

// Node is a CA, switch or router.
type Node struct {
	spec  NodeSpec
	index NodeIndex
	ports []port // By port number. Port 0 is never cabled.
	host  *Host
}

type port struct {
	guid  wire.GUID // Zero until stated.
	peer  Endpoint  // Port 0 means no cable.
	cable int32     // Index into Topology.cables.
	lid   wire.LID  // Zero if the file gives none.
	lmc   uint8
}

// Index returns the node's position in its topology.
func (n *Node) Index() NodeIndex { return n.index }

// ID returns the name by which the topology refers to the node. It is unique.
func (n *Node) ID() string { return n.spec.ID }

// Description returns the NodeDescription, which several nodes may share.
func (n *Node) Description() string { return n.spec.Description }

// Type returns the kind of node.
func (n *Node) Type() wire.NodeType { return n.spec.Type }

// The identity that Mellanox gives to the aggregation nodes in its switches.
const (
	mellanoxOUI            wire.OUI = 0x0002c9
	aggregationDeviceID             = 0xcf09
	aggregationDescription          = "Mellanox Technologies Aggregation Node"
)

// IsAggregation reports whether the node is a SHARP aggregation node: the CA that a Quantum switch holds on its last port.
// It has a LID and answers MADs, but it runs no programs.
func (n *Node) IsAggregation() bool {
	return n.Type() == wire.CA &&
		(n.VendorID() == mellanoxOUI && n.DeviceID() == aggregationDeviceID || strings.Contains(n.Description(), aggregationDescription))
}

// IsHCA reports whether the node is a host's adapter, which is any CA but an aggregation node.
func (n *Node) IsHCA() bool { return n.Type() == wire.CA && !n.IsAggregation() }

// CheckRunsPrograms returns an error for an aggregation node, which cannot stand where a program has to run:
// at either end of traffic, or as the home of a subnet manager or a tool.
func (n *Node) CheckRunsPrograms() error {
	if n.IsAggregation() {
		return refuse("%v is a SHARP aggregation node, which runs no programs", n).Remedy("select a host, such as ca.first")
	}
	return nil
}

// GUID returns the node GUID. It is unique.
func (n *Node) GUID() wire.GUID { return n.spec.GUID }

// SystemGUID returns the system image GUID, which the nodes of one enclosure share.
func (n *Node) SystemGUID() wire.GUID { return n.spec.SystemGUID }

// VendorID returns the maker's OUI.
func (n *Node) VendorID() wire.OUI { return n.spec.VendorID }

// DeviceID returns the maker's number for the model.
func (n *Node) DeviceID() uint16 { return n.spec.DeviceID }

// NumPorts returns the number of ports, cabled or not, without a switch's port 0.
func (n *Node) NumPorts() int { return n.spec.NumPorts }

// EnhancedPort0 reports whether the node is a switch whose port 0 has the abilities of a CA's port.
func (n *Node) EnhancedPort0() bool { return n.spec.EnhancedPort0 }

// PortGUID returns the GUID of a port. All ports of a switch share that of port 0. Where none was
// stated it is the node GUID plus the port number, as in ibsim.
func (n *Node) PortGUID(p wire.PortNum) wire.GUID {
	if p = n.endPortOf(p); n.has(p) && n.ports[p].guid != 0 {
		return n.ports[p].guid
	}
	return n.GUID() + wire.GUID(p)
}

// LID returns the base LID and the LMC that the topology's file gives an end port. LID 0 means that it gives none.
// They are as written: two ports may clash, and a LID may be misaligned or no unicast LID.
func (n *Node) LID(p wire.PortNum) (base wire.LID, lmc uint8) {
	if p = n.endPortOf(p); !n.has(p) {
		return 0, 0
	}
	return n.ports[p].lid, n.ports[p].lmc
}

// endPortOf returns the port that holds the GUID and LID of port p, which on a switch is port 0.
func (n *Node) endPortOf(p wire.PortNum) wire.PortNum {
	if n.Type() == wire.Switch {
		return 0
	}
	return p
}

func (n *Node) has(p wire.PortNum) bool { return int(p) < len(n.ports) }

// Peer returns the port at the far end of the cable in port p, if there is one.
func (n *Node) Peer(p wire.PortNum) (Endpoint, bool) {
	if !n.has(p) {
		return Endpoint{}, false
	}
	return n.ports[p].peer, n.ports[p].peer.Port != 0
}

// Peers yields each cabled port, in rising order, with its far end.
func (n *Node) Peers() iter.Seq2[wire.PortNum, Endpoint] {
	return func(yield func(wire.PortNum, Endpoint) bool) {
		for p, port := range n.ports {
			if port.peer.Port != 0 && !yield(wire.PortNum(p), port.peer) {
				return
			}
		}
	}
}

// FirstPort returns the lowest port number that the node has: 0 on a switch, and otherwise 1.
func (n *Node) FirstPort() wire.PortNum {
	if n.Type() == wire.Switch {
		return 0
	}
	return 1
}

// UsualPort returns the first of [Node.EndPorts], which a node uses unless it is told otherwise.
// A CA or router without a cable has none, and gives port 1 and false.
func (n *Node) UsualPort() (Endpoint, bool) {
	for end := range n.EndPorts() {
		return end, true
	}
	return Endpoint{n.index, n.FirstPort()}, false
}

// EndPorts yields the ports that get a LID: port 0 of a switch, or the cabled ports of any other node.
func (n *Node) EndPorts() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		if n.Type() == wire.Switch {
			yield(Endpoint{n.index, 0})
			return
		}
		for p := range n.Peers() {
			if !yield(Endpoint{n.index, p}) {
				return
			}
		}
	}
}

// String names the node for a message: its id, and its description if that says more.
func (n *Node) String() string {
	if n.Description() == n.ID() {
		return fmt.Sprintf("%q", n.ID())
	}
	return fmt.Sprintf("%q (%s)", n.ID(), strings.Trim(strconv.Quote(n.Description()), `"`))
}
