package study

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// mostActs is how many acts are written out. Every packet is held against each of them.
const mostActs = 5000

// act is what a fault did to one packet.
type act struct {
	packet identity
	node   string
	// skip counts the packets of the same identity that left the node earlier.
	skip uint64
}

// identity is what tells a packet from those around it, and stays the same when it is sent again.
type identity struct {
	node   topo.NodeIndex
	naming int // In namings.
	values [6]uint64
}

// namings are the sets of fields that name a packet. The first that it has all of is used.
var namings = [][]fabric.Field{
	{fabric.SLIDField, fabric.DLIDField, fabric.MADMethodField, fabric.MADTIDField, fabric.RMPPTypeField, fabric.RMPPSegmentField},
	{fabric.SLIDField, fabric.DLIDField, fabric.MADMethodField, fabric.MADTIDField},
	{fabric.SLIDField, fabric.DLIDField, fabric.QPField, fabric.OpcodeField, fabric.PSNField},
}

// identities returns each identity under which a fault could match the packet of an event.
func identities(e *fabric.Event) (all []identity) {
	for naming, fields := range namings {
		id, complete := identity{node: e.Node, naming: naming}, true
		for i := 0; i < len(fields) && complete; i++ {
			id.values[i], complete = e.Value(fields[i])
		}
		if complete {
			all = append(all, id)
		}
	}
	return all
}

// recordActs returns the acts of each fault. The run is done twice, so that only the packets that matter need counting.
func (s *shrinker) recordActs() (map[string][]act, error) {
	sent := make(map[identity]uint64)
	var acts map[string][]act
	watch := func(bed *testbed.Testbed) {
		acts = make(map[string][]act)
		for id := range sent {
			sent[id] = 0
		}
		bed.Fabric().Observe(fabric.On(fabric.Tx, fabric.Forward, fabric.FaultAct), func(e *fabric.Event) {
			switch {
			case e.Packet.IsCopy(): // No fault can name one.
			case e.Kind != fabric.FaultAct:
				countIfKnown(sent, identities(e))
			case len(acts[e.Fault.Name()]) <= mostActs:
				id := identities(e)[0]
				sent[id] = max(sent[id], 1)
				acts[e.Fault.Name()] = append(acts[e.Fault.Name()], act{id, bed.Topology().Node(e.Node).ID(), sent[id] - 1})
			}
		})
	}
	for range 2 {
		if _, _, err := s.run(s.faults, watch); err != nil {
			return nil, err
		}
	}
	return acts, nil
}

func countIfKnown(counts map[identity]uint64, ids []identity) {
	for _, id := range ids {
		if count, known := counts[id]; known {
			counts[id] = count + 1
		}
	}
}

// explicitFaults puts its acts in the place of each packet fault. One that leaves nothing to chance stays whole
// if it has not acted, for that is a failure, or has acted too often to write out.
func (s *shrinker) explicitFaults() (explicit []*fault, err error) {
	acts, err := s.recordActs()
	for _, f := range s.faults {
		if count := len(acts[f.id]); !f.isRandom() && (count == 0 || count > mostActs/10) {
			explicit = append(explicit, f)
			continue
		}
		for _, a := range acts[f.id] {
			explicit = append(explicit, &fault{origin: f.origin, source: f.source, act: &a})
		}
	}
	return renumbered(explicit), err
}

// renumbered calls the acts of each fault after it: noise-1, noise-2 and so on.
func renumbered(faults []*fault) []*fault {
	taken, counts := make(map[string]bool), make(map[string]int)
	for _, f := range faults {
		taken[f.origin] = true
	}
	named := slices.Clone(faults)
	for i, f := range named {
		if f.act == nil {
			continue
		}
		id := f.origin
		for taken[id] {
			counts[f.origin]++
			id = fmt.Sprintf("%s-%d", f.origin, counts[f.origin])
		}
		taken[id], named[i] = true, &fault{id: id, origin: f.origin, source: f.source, act: f.act}
	}
	return named
}

// withFirstSendings moves the acts on each packet forward together, so that the earliest strikes it when it is first sent.
func withFirstSendings(faults []*fault) (moved []*fault, differs bool) {
	least := make(map[identity]uint64)
	for _, f := range faults {
		if f.act == nil {
			continue
		}
		if skip, seen := least[f.act.packet]; !seen || f.act.skip < skip {
			least[f.act.packet] = f.act.skip
		}
	}
	for _, f := range faults {
		if f.act != nil && least[f.act.packet] > 0 {
			sooner := *f.act
			sooner.skip -= least[f.act.packet]
			f, differs = &fault{id: f.id, origin: f.origin, source: f.source, act: &sooner}, true
		}
		moved = append(moved, f)
	}
	return moved, differs
}
