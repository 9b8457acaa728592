package testbed

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad/sma"
)

// BringUp installs the tables that a subnet manager would send, and makes every port Active, in no simulated time.
// No manager runs afterwards: no trap is sent and nothing reroutes, but a link that comes back is Active at once.
func (t *Testbed) BringUp() error {
	plan, err := route.New(t.Topology(), t.routeOptions())
	if err != nil {
		return err
	}
	t.plan = plan
	arbitration := plan.Arbitration()
	for spec := range t.Topology().Nodes() {
		node := t.fabric.Node(spec.Index())
		for end := range spec.EndPorts() {
			node.Port(end.Port).SetLID(plan.LID(end), plan.LMC(end))
			node.Port(end.Port).SetPKeys(plan.PKeys(end))
		}
		if spec.Type() == wire.Switch {
			t.switches[spec.Index()].SetForwarding(plan.ForwardingTable(spec.Index()))
		} else {
			t.hcas[spec.Index()].ReloadPKeys()
		}
		for number := range spec.Peers() {
			port := node.Port(number)
			port.SetSLToVL(plan.SLToVL())
			port.SetArbitration(&arbitration)
			if spec.Type() == wire.Switch {
				t.installSwitchPort(port)
			}
		}
	}
	t.fabric.Activate()
	return nil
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

func (t *Testbed) installSwitchPort(port *fabric.Port) {
	enforces := t.plan.Enforces(port.Endpoint())
	port.SetPKeys(t.plan.PKeys(port.Endpoint()))
	port.SetEnforcement(enforces, enforces)
	port.SetHOQLife(t.plan.HOQLife(port.Endpoint()))
}

// Plan returns the LIDs and tables that [Testbed.BringUp] has installed, or nil.
func (t *Testbed) Plan() *route.Plan { return t.plan }
