package testbed

import (
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
)

// BringUp installs the tables that a subnet manager would send, and makes every port Active, in no simulated time.
// No manager runs afterwards: no trap is sent and nothing reroutes, but a link that comes back is Active at once.
func (t *Testbed) BringUp() error {
	plan, err := route.New(t.Topology(), t.routeOptions())
	if err != nil {
		return err
	}
	t.plan = plan
	t.fabric.Activate()
	arbitration := plan.Arbitration()
	for spec := range t.Topology().Nodes() {
		agent := t.SMA(spec.Index())
		node := &route.Node{Index: spec.Index(), PortInfo: agent.PortInfo}
		if spec.Type() == wire.Switch {
			node.SwitchInfo = attr.SwitchInfoOf(agent)
		}
		t.installTables(node, &arbitration)
		t.installPorts(node)
		t.installCongestion(spec)
	}
	t.UpdatePortGroups()
	return nil
}

// installTables gives the tables to the node's agent block by block. Two kinds are shared with the plan instead, to save memory:
// the forwarding tables of a full subnet take 187 MB, and all ports have the same arbitration tables.
func (t *Testbed) installTables(node *route.Node, arbitration *wire.VLArbitration) {
	for _, table := range t.plan.Tables(node) {
		at := topo.Endpoint{Node: node.Index, Port: table.Port}
		switch table.Attribute {
		case wire.AttrLinearForwardingTable:
			t.switches[node.Index].SetForwarding(t.plan.ForwardingTable(node.Index))
		case wire.AttrVLArbitrationTable:
			t.fabric.Port(at).SetArbitration(arbitration)
		default:
			for modifier, block := range table.Blocks {
				t.set(at, table.Attribute, modifier, block)
			}
		}
	}
}

// installPorts gives each port its settings and its P_Keys, and a switch its own settings too.
func (t *Testbed) installPorts(node *route.Node) {
	install := func(port wire.PortNum, far *attr.PortInfo) {
		at := topo.Endpoint{Node: node.Index, Port: port}
		t.SMA(node.Index).InstallPortInfo(port, new(t.plan.PortInfo(node, port, far)))
		t.fabric.Port(at).SetPKeys(t.plan.PKeys(at))
	}
	for port, peer := range t.Topology().Node(node.Index).Peers() {
		install(port, new(t.SMA(peer.Node).PortInfo(peer.Port)))
	}
	if h := t.hcas[node.Index]; h != nil {
		h.ReloadPKeys()
		return
	}
	install(0, nil)
	info := t.plan.SwitchInfo(node)
	t.set(topo.Endpoint{Node: node.Index}, wire.AttrSwitchInfo, 0, route.Encoded(&info))
}

func (t *Testbed) set(at topo.Endpoint, id wire.Attribute, modifier uint32, block route.Block) {
	if status := t.SMA(at.Node).Set(at.Port, id, modifier, &block); status != 0 {
		sim.Broken("%v refuses the plan's attribute %#04x for port %d, with status %#04x", t.Topology().Node(at.Node), uint16(id), at.Port, uint16(status))
	}
}

// routeOptions adds what a subnet manager would learn from the nodes.
func (t *Testbed) routeOptions() route.Options {
	options := t.options.Route
	if end, ok := t.Topology().FirstEndPort(); options.Manager == 0 && ok {
		options.Manager = t.Topology().PortGUID(end)
	}
	options.PKeyCapacity = func(end topo.Endpoint) int { return sma.PKeyCapacity(t.Topology().Node(end.Node), end.Port) }
	return options
}

// Plan returns the LIDs and tables that [Testbed.BringUp] has installed, or nil.
func (t *Testbed) Plan() *route.Plan { return t.plan }
