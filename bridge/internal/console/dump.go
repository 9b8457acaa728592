package console

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// The words of ibsim's dump.
var (
	typeWords  = [...]string{wire.CA: "Ca", wire.Switch: "Switch", wire.Router: "Rt"}
	stateWords = [...]string{wire.PortDown: "Down", wire.PortInit: "Init", wire.PortArmed: "Armed", wire.PortActive: "Active"}
	physWords  = [...]string{wire.PhysPolling: "Polling", wire.PhysDisabled: "Disabled", wire.PhysLinkUp: "LinkUp"}
	speedWords = [...]string{
		wire.SDR: " 2.5G", wire.DDR: " 5.0G", wire.QDR: "10.0G", wire.FDR10: "FDR10", wire.FDR: " 14G", wire.EDR: " 25G",
		wire.HDR: " 50G", wire.NDR: "100G", wire.XDR: "200G",
	}
)

// largestDump keeps the tables of a large fabric, which would be gigabytes as text, from filling the server's memory.
const largestDump = 64 << 20

func (c *Console) dump(r *request) func() error {
	nodes := slices.Collect(c.fabric.Topology().Nodes())
	if r.more() {
		nodes = []*topo.Node{r.node()}
	}
	return func() error {
		r.printf("# Net status - %v after power-on\n", c.fabric.Engine().Now())
		for _, node := range nodes {
			if c.dumpNode(r, node); r.output.Len() > largestDump {
				return fmt.Errorf("the whole fabric takes more than %d MiB; name a node", largestDump>>20)
			}
		}
		r.printf("#  dumped %d nodes\n", len(nodes))
		return nil
	}
}

func (c *Console) dumpNode(r *request, node *topo.Node) {
	agent := c.nodes.SMA(node.Index())
	info := attr.NodeInfoOf(agent, node.FirstPort())
	r.printf("\n%s %d %q\tnodeguid %x\tsysimgguid %x\n",
		typeWords[node.Type()], node.NumPorts(), node.ID(), uint64(info.NodeGUID), uint64(info.SystemGUID))
	if node.Type() == wire.Switch {
		dumpForwarding(r, attr.SwitchInfoOf(agent), agent.Forwarding())
	}
	for _, end := range (place{node: node}).ports() {
		c.dumpPort(r, end)
	}
}

func dumpForwarding(r *request, info attr.SwitchInfo, table []wire.PortNum) {
	const perLine = 16
	change := 0
	if info.PortStateChange {
		change = 1
	}
	r.printf("#\tlinearcap %d FDBtop %d portchange %d\n", info.LinearFDBCap, info.LinearFDBTop, change)
	for first := 0; info.LinearFDBTop > 0 && first < len(table); first += perLine {
		line := table[first:min(first+perLine, len(table))]
		r.printf("#\tForwarding table %d-%d:", first, first+len(line)-1)
		for i, port := range line {
			r.printf(" [%d]%X", first+i, port)
		}
		r.printf("\n")
	}
}

func (c *Console) dumpPort(r *request, end topo.Endpoint) {
	agent, port := c.nodes.SMA(end.Node), c.fabric.Port(end)
	r.printf("%x\t[%d]\t", uint64(attr.NodeInfoOf(agent, end.Port).PortGUID), end.Port)
	switch far, _ := c.peer(end); {
	case end.Port == 0:
		r.printf(`"Sma Port"[0]`)
	case port.State() == wire.PortDown:
		r.printf("\t")
	default:
		r.printf("%v", c.name(far))
	}
	r.printf("\t")
	if end.Port == 0 || !c.isSwitch(end.Node) {
		r.printf(" lid %d lmc %d smlid %d", port.LID(), port.LMC(), attr.PortInfoOf(agent, end.Port).SMLID)
	}
	rate := port.Rate()
	if !rate.Valid() {
		rate = port.CableRate()
	}
	r.printf(" %2dx %s %s/%s", rate.Width, speedWords[rate.Speed], stateWords[port.State()], physWords[port.PhysState()])
	if l, ok := c.losses[end]; ok {
		r.printf("\t# err_rate %d", l.percent)
		if l.attribute != 0 {
			r.printf("\t# err_attr %d", l.attribute)
		}
	}
	r.printf("\n")
}
