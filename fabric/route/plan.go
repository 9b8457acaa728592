// Package route plans a subnet: the LIDs of its ports, and the tables that its switches and ports hold.
//
// A [Plan] depends on GUIDs, cables and [Options], never on the order of a topology's nodes, so a
// subnet manager that discovers the fabric arrives at the same plan as a program that reads its file.
//
// Limitations: only unicast is routed. Paths are weighed by their number of cables, not by rate or
// delay, and never cross a CA or router. All ports share one SL-to-VL map and one pair of arbitration tables.
package route

import (
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// Options are the settings of a subnet. The zero value gives OpenSM's defaults.
type Options struct {
	Engine Engine
	// Roots are the node GUIDs of the top switches, for UpDown and FatTree. By default they are the
	// switches farthest from any CA, or the one of lowest GUID if all tie.
	Roots []wire.GUID

	// LMC gives each port of a CA or router 2^LMC LIDs. A switch always has one.
	LMC uint8
	// LIDs holds, by port GUID, base LIDs that are already assigned. A port keeps its own unless that
	// is invalid or taken, and those of ports that are gone stay reserved. See [Plan.LIDs].
	LIDs map[wire.GUID]wire.LID

	// Partitions gives ports their keys. Manager is the port GUID that SELF stands for there;
	// by default a testbed gives that of [topo.Topology.FirstEndPort].
	Partitions *Partitions
	Manager    wire.GUID
	// FixedPKeys holds, by port GUID, the tables of end ports that keep their own whatever Partitions says.
	FixedPKeys map[wire.GUID][]wire.PKey
	// PKeyCapacity returns the number of slots in a port's P_Key table. Nil stands for enough.
	// A testbed and a subnet manager know the ports, and put their own in its place.
	PKeyCapacity func(topo.Endpoint) int
	// NoEnforcement leaves the checking of P_Keys to end ports.
	NoEnforcement bool

	SLToVL wire.SLToVL
	// Arbitration is [wire.DefaultVLArbitration] if both its tables are empty.
	Arbitration wire.VLArbitration
}

// Plan is what a subnet manager sets in a fabric. It never changes once made.
type Plan struct {
	topology *topo.Topology
	graph    *graph
	lids     *lidMap
	tables   [][]wire.PortNum // By vertex.
	roots    []*topo.Node     // Those that UpDown or FatTree took as the top, in order of GUID.
	warnings []error

	keys    *keyring
	enforce bool

	slToVL      wire.SLToVL
	arbitration wire.VLArbitration
}

// New plans a subnet. The pieces of a topology that is not connected share one range of LIDs, and
// have no routes to each other.
func New(t *topo.Topology, options Options) (*Plan, error) {
	p, err := newPlan(t, options)
	if err != nil {
		return nil, err
	}
	balancer, slopes, err := p.prepare(options.Engine, options.Roots)
	if err != nil {
		return nil, err
	}
	p.tables = forwardingTables(p.graph, p.lids, balancer, slopes)
	return p, nil
}

// Validate returns the error and the warnings that [New] would give, without the work of filling forwarding tables.
func Validate(t *topo.Topology, options Options) (warnings []error, err error) {
	p, err := newPlan(t, options)
	if err != nil {
		return nil, err
	}
	_, _, err = p.prepare(options.Engine, options.Roots)
	return p.warnings, err
}

// newPlan plans all but the routes.
func newPlan(t *topo.Topology, options Options) (*Plan, error) {
	if err := checkLanes(options.SLToVL, options.Arbitration); err != nil {
		return nil, err
	}
	lids, err := assignLIDs(t, options.LMC, options.LIDs)
	if err != nil {
		return nil, err
	}
	p := &Plan{topology: t, graph: newGraph(t), lids: lids, slToVL: options.SLToVL, arbitration: options.Arbitration}
	if len(p.arbitration.High)+len(p.arbitration.Low) == 0 {
		defaults := wire.DefaultVLArbitration()
		p.arbitration.High, p.arbitration.Low = defaults.High, defaults.Low
	}
	p.keys, p.enforce = newKeyring(t, options), !options.NoEnforcement
	p.warnings = append(options.Partitions.Warnings(), p.keys.warnings.List()...)
	return p, nil
}

// refuse starts an error in a setting, whose place in a file only the caller knows.
func refuse(format string, args ...any) *input.Error { return input.Position{}.Errorf(format, args...) }

// LID returns the base LID of a port, or 0 for a port of a CA or router that has no cable. Every port
// of a switch gives that of port 0.
func (p *Plan) LID(end topo.Endpoint) wire.LID { return p.lids.of(end) }

// LMC returns the LID mask count of a port.
func (p *Plan) LMC(end topo.Endpoint) uint8 {
	if p.topology.Node(end.Node).Type() == wire.Switch {
		return 0
	}
	return p.lids.lmc
}

// MaxLID returns the highest LID assigned, which is the LinearFDBTop of every switch.
func (p *Plan) MaxLID() wire.LID { return p.lids.top() }

// Owner returns the end port that answers to a LID.
func (p *Plan) Owner(lid wire.LID) (topo.Endpoint, bool) {
	if lid > p.MaxLID() || p.lids.owner[lid] == 0 {
		return topo.Endpoint{}, false
	}
	return p.topology.ByPortGUID(p.lids.owner[lid])
}

// LIDs returns every base LID by port GUID, to pass as [Options.LIDs] when the fabric has changed.
func (p *Plan) LIDs() map[wire.GUID]wire.LID { return maps.Clone(p.lids.base) }

// ForwardingTable returns the exit port of a switch for each LID up to MaxLID: 0 for its own, and
// [wire.NoPort] where there is no route. It is nil for other nodes.
//
// The tables of a full subnet take 187 MB, so this is the plan's own slice: copy it before changing it.
func (p *Plan) ForwardingTable(node topo.NodeIndex) []wire.PortNum {
	if v, ok := p.graph.vertices[p.topology.Node(node).GUID()]; ok {
		return slices.Clip(p.tables[v])
	}
	return nil
}

// SLToVL returns the map that every port holds.
func (p *Plan) SLToVL() wire.SLToVL { return p.slToVL }

// Arbitration returns the tables that every port holds. The caller must not change their entries.
func (p *Plan) Arbitration() wire.VLArbitration { return p.arbitration }

// HOQLife returns how long a packet may wait at the head of a port's queue. As in OpenSM that is 1.07 s between
// switches and 268 ms towards a CA or router, whose own ports have no limit. So many such drops in a row stall the lane.
func (p *Plan) HOQLife(port topo.Endpoint) (life wire.TimeCode, stallCount uint8) {
	const betweenSwitches, towardsHost, drops = 18, 16, 7
	if port.Port == 0 || p.topology.Node(port.Node).Type() != wire.Switch {
		return wire.Unlimited, drops
	}
	if _, facesHost := p.facedHost(port); facesHost {
		return towardsHost, drops
	}
	return betweenSwitches, drops
}

// Warnings returns what the user should know about settings that could not be followed in full.
func (p *Plan) Warnings() []error { return slices.Clone(p.warnings) }
