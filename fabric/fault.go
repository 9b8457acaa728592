package fabric

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/sim"
)

// Harm is what a fault does to a packet.
type Harm uint8

// The harms.
const (
	Lose      Harm = iota + 1 // It takes its time on the wire, but never arrives.
	Corrupt                   // A bit is flipped, and the node that it is for drops it.
	Duplicate                 // A copy follows it.
	Delay                     // It leaves later, and others may overtake it.
	Rewrite                   // Fields are changed, and the CRCs stay valid.
)

// PacketFault describes a fault that harms packets as they leave a node.
// It counts and draws at each node on its own, and whatever other faults do. It never matches a fault's copy.
type PacketFault struct {
	Harm Harm
	// Match is tried on each Tx and Forward event. Unless it names a node or a kind, only on Tx.
	Match Matcher
	Skip  uint64       // So many matches are let through first.
	Times uint64       // The most packets that are harmed, or 0 for all.
	Rate  sim.Chance   // The chance that a match is harmed. It has no default: write [sim.Certain].
	By    sim.Duration // For Delay.
	Set   []Setting    // For Rewrite. A field that a packet lacks is left out.
}

// Setting is a new value for a packet's field.
type Setting struct {
	Field Field
	Value uint64
}

// Fault is a fault that a fabric knows of. It does nothing until it is started.
type Fault struct {
	spec   PacketFault
	fabric *Fabric
	name   string
	number faultNumber
	active bool
	perBit bool // The rate is for each bit, and copies are not spared.
	// A fault that matches at only one node keeps its state here. The nodes keep that of any other.
	atOneNode bool
	state     faultState
	acts      atomic.Uint64
}

// faultNumber counts a fabric's faults from 1.
type faultNumber uint32

// faultState is a fault's memory at one node.
type faultState struct {
	matched, acted uint64
	rand           *sim.Rand
}

// AddFault makes a fault known. Its name seeds its random streams, so that other faults do not affect it.
func (f *Fabric) AddFault(name string, spec PacketFault) (*Fault, error) {
	if err := spec.check(); err != nil {
		return nil, fmt.Errorf("fault %s: %w", name, err)
	}
	if !spec.Match.namesNode && !spec.Match.namesKind {
		spec.Match = spec.Match.Where(EventField, uint64(Tx))
	}
	spec.Set = slices.Clone(spec.Set)
	fault := &Fault{spec: spec, fabric: f, name: name, number: faultNumber(len(f.faults) + 1)}
	nodes, _ := spec.Match.nodes(len(f.nodes))
	fault.atOneNode = len(nodes) == 1
	f.faults = append(f.faults, fault)
	return fault, nil
}

func (s *PacketFault) check() error {
	switch {
	case s.Harm < Lose || s.Harm > Rewrite:
		return errors.New("it has no harm to do")
	case s.Rate > sim.Certain:
		return errors.New("its rate is above 100%")
	case s.Harm == Delay && s.By <= 0:
		return errors.New("a delay must be above zero")
	case s.Harm == Rewrite && len(s.Set) == 0:
		return errors.New("a rewrite needs a field to set")
	}
	for _, setting := range s.Set {
		if !setting.Field.Rewritable() || setting.Value > setting.Field.Max() {
			return fmt.Errorf("%v cannot be set to %d", setting.Field, setting.Value)
		}
	}
	return nil
}

// AddBitErrors makes known a fault that flips each bit on a port's link with some chance, in both directions.
func (f *Fabric) AddBitErrors(name string, end topo.Endpoint, perBit sim.Chance) (*Fault, error) {
	p := f.Port(end)
	switch {
	case p == nil:
		return nil, fmt.Errorf("fault %s: the fabric has no port %d at node %d", name, end.Port, end.Node)
	case !p.cabled():
		return nil, fmt.Errorf("fault %s: port %d of %v has no cable", name, end.Port, p.node.spec)
	}
	far := p.peer().Endpoint()
	onLink := On(Tx, Forward).Where(NodeField, uint64(end.Node), uint64(far.Node)).And(func(e *Event) bool {
		from := topo.Endpoint{Node: e.Node, Port: e.Port}
		return (from == end || from == far) && e.Packet.flags&loopsBack == 0
	})
	fault, err := f.AddFault(name, PacketFault{Harm: Corrupt, Match: onLink, Rate: perBit})
	if err == nil {
		fault.perBit = true
	}
	return fault, err
}

// Name returns the name that the fault was given.
func (f *Fault) Name() string { return f.name }

// Harm returns what the fault does.
func (f *Fault) Harm() Harm { return f.spec.Harm }

// Number returns the fault's value of [FaultField]. A fabric's faults count from 1, in the order they were added.
func (f *Fault) Number() uint64 { return uint64(f.number) }

// Start lets the fault act from now on. Like [Fault.Stop], it is for the director.
func (f *Fault) Start() { f.setActive(true) }

// Stop ends what [Fault.Start] began. The fault keeps its counts.
func (f *Fault) Stop() { f.setActive(false) }

func (f *Fault) setActive(active bool) {
	if f.active != active {
		f.active = active
		f.fabric.activeFaults.set(f.fabric, indexEntry[*Fault]{&f.spec.Match, uint64(f.number), f}, active)
	}
}

// Acts returns how many packets the fault has harmed, at all nodes together.
func (f *Fault) Acts() uint64 { return f.acts.Load() }

// stateAt returns what the fault remembers at a node.
func (f *Fault) stateAt(n *Node) *faultState {
	if f.atOneNode {
		return &f.state
	}
	state := n.faults[f.number]
	if state == nil {
		if n.faults == nil {
			n.faults = map[faultNumber]*faultState{}
		}
		state = new(faultState)
		n.faults[f.number] = state
	}
	return state
}

// decide counts a packet that the fault has matched at a node, and reports whether the fault acts on it.
func (f *Fault) decide(n *Node, packet *Packet) (ordinal uint64, acts bool) {
	state := f.stateAt(n)
	ordinal = state.matched
	state.matched++
	if ordinal < f.spec.Skip || f.spec.Times != 0 && state.acted == f.spec.Times {
		return ordinal, false
	}
	if f.spec.Rate != sim.Certain {
		if state.rand == nil {
			state.rand = sim.NewRand(n.fabric.config.Seed, "fault", f.name, n.spec.ID())
		}
		chance := f.spec.Rate
		if f.perBit {
			chance = chance.InAnyOf(8 * packet.Size())
		}
		if !state.rand.Hit(chance) {
			return ordinal, false
		}
	}
	state.acted++
	f.acts.Add(1)
	return ordinal, true
}
