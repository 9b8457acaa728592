package study

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/testbed"
)

// mostActs is how many acts are written out at once, since every packet is held against each of them.
// Beyond manyActs, it pays to look for a shorter stretch first.
const mostActs, manyActs = 5000, 500

// act is what a fault did to one packet.
type act struct {
	fault  string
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

// staysWhole picks out a fault that leaves nothing to chance, and harms either very many packets or none. The latter is
// a fault of a link or node, or one that has missed, which is a failure.
func (s *shrinker) staysWhole(f *fault) bool {
	return !f.isRandom() && (s.harmed[f.id] == 0 || s.harmed[f.id] > manyActs)
}

func (s *shrinker) countHarmed() error {
	s.harmed = make(map[string]int)
	_, _, err := s.run(s.faults, func(bed *testbed.Testbed) {
		bed.Fabric().Observe(fabric.On(fabric.FaultAct), func(e *fabric.Event) {
			if !e.Packet.IsCopy() {
				s.harmed[e.Fault.Name()]++
			}
		})
	})
	return err
}

// recordActs returns the acts to write out, in the order of time. Of very many, it returns the first and the last mostActs.
// The run is done twice, so that only the packets that matter need counting.
func (s *shrinker) recordActs() (acts []act, err error) {
	if err := s.countHarmed(); err != nil {
		return nil, err
	}
	wanted, all := make(map[string]bool), 0
	for _, f := range s.faults {
		if wanted[f.id] = !s.staysWhole(f); wanted[f.id] {
			all += s.harmed[f.id]
		}
	}
	sent := make(map[identity]uint64)
	watch := func(bed *testbed.Testbed) {
		acts = nil
		for id := range sent {
			sent[id] = 0
		}
		seen := 0
		bed.Fabric().Observe(fabric.On(fabric.Tx, fabric.Forward, fabric.FaultAct), func(e *fabric.Event) {
			switch {
			case e.Packet.IsCopy(): // No fault can name one.
			case e.Kind != fabric.FaultAct:
				countIfKnown(sent, identities(e))
			case wanted[e.Fault.Name()]:
				if seen++; seen <= mostActs || seen > all-mostActs {
					id := identities(e)[0]
					sent[id] = max(sent[id], 1)
					acts = append(acts, act{e.Fault.Name(), id, bed.Topology().Node(e.Node).ID(), sent[id] - 1})
				}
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

// stretchesOf returns the sets of acts that shrinking may start from, shortest first. Of many acts, the first few often
// suffice, when a run loses too much, or the last few, when it ends at its failure.
func stretchesOf(acts []act) (stretches [][]act) {
	all := len(acts)
	for _, n := range []int{mostActs / 1000, mostActs / 100, mostActs / 10, mostActs} {
		if all > manyActs && n < all {
			stretches = append(stretches, acts[:n], acts[all-n:])
		}
	}
	if all <= mostActs {
		stretches = append(stretches, acts)
	}
	return stretches
}

func countIfKnown(counts map[identity]uint64, ids []identity) {
	for _, id := range ids {
		if count, known := counts[id]; known {
			counts[id] = count + 1
		}
	}
}

// explicitFaults puts those of the acts that are its own in the place of each fault.
func (s *shrinker) explicitFaults(acts []act) (explicit []*fault) {
	for _, f := range s.faults {
		if s.staysWhole(f) {
			explicit = append(explicit, f)
		} else if s.harmed[f.id] == 0 {
			explicit = append(explicit, &fault{id: f.id, origin: f.origin, source: f.source, silenced: true})
		}
		for _, a := range acts {
			if a.fault == f.id {
				explicit = append(explicit, &fault{origin: f.origin, source: f.source, act: &a})
			}
		}
	}
	return renumbered(explicit)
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
