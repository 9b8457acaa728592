// Package testbed turns a topology into a running fabric, with an HCA or a switch at every node.
// It is where a Go program starts: it then registers MAD agents and snoopers, posts work, adds faults and runs time forward.
//
// Limitations: a router is modelled as an HCA, and forwards nothing. Real programs run only in scenarios.
package testbed

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
	ibswitch "github.com/ibfab/ibfab/switch"
)

// Options holds the settings of a testbed. The zero value has every default.
type Options struct {
	Fabric fabric.Config
	Route  route.Options
	// Adaptive turns adaptive routing on.
	Adaptive AdaptiveRouting
	// Node, if set, is called for each node to change its settings.
	Node func(node *topo.Node, config *NodeConfig)
}

// NodeConfig holds the settings of one node. A field left zero has its default.
type NodeConfig struct {
	MAD        mad.Config // Of each port's MAD layer.
	HCA        hca.Config // Of a CA or a router.
	VL15Buffer int        // In packets.
	// Snoop puts a snooper on both QPs of each end port, and makes each of its calls a [fabric.Snoop] event.
	Snoop mad.SnoopPoints
}

// hasNegative leaves the HCA's settings to the HCA.
func (c *NodeConfig) hasNegative() bool {
	p := &c.MAD.Profile
	return min(c.MAD.SendQueue, c.MAD.RecvQueue, c.VL15Buffer, p.Window) < 0 || min(p.AckTimeout, p.TimeLimit, p.Linger) < 0
}

// Testbed is a fabric whose nodes all have their models.
type Testbed struct {
	fabric     *fabric.Fabric
	options    Options
	hcas       []*hca.HCA // By node; nil for a switch.
	switches   []*ibswitch.Switch
	plan       *route.Plan
	portGroups *groupUpdates // Nil without adaptive routing.
	multicast  multicast
}

// New returns a testbed at power-on: its links are up, and its ports have no LIDs but those of the topology's file.
// [Testbed.BringUp] configures it at once.
func New(topology *topo.Topology, options Options) (*Testbed, error) {
	f, err := fabric.New(topology, options.Fabric)
	if err != nil {
		return nil, err
	}
	t := &Testbed{
		fabric: f, options: options,
		hcas: make([]*hca.HCA, topology.Len()), switches: make([]*ibswitch.Switch, topology.Len()),
	}
	t.presetLIDs()
	t.presetPKeys()
	for spec := range topology.Nodes() {
		var config NodeConfig
		if options.Node != nil {
			options.Node(spec, &config)
		}
		if config.hasNegative() {
			return nil, input.Position{}.Errorf("a size or a time in the settings of %v is negative", spec).Remedy("leave it 0 for its default")
		}
		if err := t.addModel(f.Node(spec.Index()), &config); err != nil {
			return nil, err
		}
		if err := t.announceSnoops(spec, config.Snoop); err != nil {
			return nil, err
		}
	}
	t.enableAdaptiveRouting()
	return t, nil
}

func (t *Testbed) addModel(node *fabric.Node, config *NodeConfig) (err error) {
	announceTimeouts(node, &config.MAD)
	if config.VL15Buffer > 0 {
		node.SetVL15Buffer(config.VL15Buffer)
	}
	if node.Spec().Type() == wire.Switch {
		t.switches[node.Index()] = ibswitch.New(node, ibswitch.Config{MAD: config.MAD})
		return nil
	}
	config.HCA.SMPBuffers = cmp.Or(config.HCA.SMPBuffers, config.VL15Buffer)
	t.hcas[node.Index()], err = hca.New(node, config.HCA, config.MAD)
	return err
}

// Fabric returns the links and ports, with their faults and observers.
func (t *Testbed) Fabric() *fabric.Fabric { return t.fabric }

// Engine returns the engine that runs the testbed.
func (t *Testbed) Engine() *sim.Engine { return t.fabric.Engine() }

// Topology returns the topology that the testbed was made from.
func (t *Testbed) Topology() *topo.Topology { return t.fabric.Topology() }

// RunFor runs the testbed for a stretch of simulated time.
func (t *Testbed) RunFor(d sim.Duration) { t.Engine().Run(t.Engine().Now().Add(d)) }

// HCA returns the model of a CA or a router, or nil for a switch.
func (t *Testbed) HCA(node topo.NodeIndex) *hca.HCA { return t.hcas[node] }

// MAD returns the MAD layer of a port, cabled or not, or nil if a CA has no such port.
// All ports of a switch have that of its port 0.
func (t *Testbed) MAD(end topo.Endpoint) *mad.Layer {
	if s := t.switches[end.Node]; s != nil {
		return s.MAD()
	}
	return t.hcas[end.Node].MAD(end.Port)
}

// SMA returns a node's subnet and performance management agents.
func (t *Testbed) SMA(node topo.NodeIndex) *sma.Agent {
	if s := t.switches[node]; s != nil {
		return s.SMA()
	}
	return t.hcas[node].SMA()
}

// EndPort returns the port by which a node is usually addressed: see [topo.Node.UsualPort].
func (t *Testbed) EndPort(node topo.NodeIndex) topo.Endpoint {
	end, _ := t.Topology().Node(node).UsualPort()
	return end
}

// LID returns the base LID that a port has now, or 0. All ports of a switch have that of its port 0.
func (t *Testbed) LID(end topo.Endpoint) wire.LID {
	if t.switches[end.Node] != nil {
		end.Port = 0
	}
	if port := t.fabric.Port(end); port != nil {
		return port.LID()
	}
	return 0
}
