package route

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// leastLoaded chooses among equally short paths as OpenSM's minhop and updn do. Each switch goes through the destinations on its
// own, and sends each by the exit that has been given the fewest so far. That balances every switch, but not the fabric.
type leastLoaded struct {
	*tableWriter
	load [][]int32        // By switch and port: how many LIDs of CAs and routers leave there.
	old  [][]wire.PortNum // By switch: its table in the previous plan, or nil.
	used []arc            // Kept only to spare mostDifferent an allocation.
}

func routeLeastLoaded(w *tableWriter, previous *Plan) {
	b := &leastLoaded{tableWriter: w, old: make([][]wire.PortNum, w.size())}
	for v, n := range w.switches {
		b.load = append(b.load, make([]int32, n.NumPorts()+1))
		if previous != nil {
			b.old[v] = previous.tableOf(n.GUID())
		}
	}
	destinations := b.destinationOrder()
	w.eachRoute(destinations, b.routeBaseLIDs)
	w.eachRoute(w.where(anySwitch), b.routeSwitchLID)
	for offset := wire.LID(1); offset < w.lidsPerPort; offset++ {
		w.eachRoute(destinations, func(v, target vertex, exits []arc) { b.routeLIDs(v, target, exits, offset) })
	}
}

// destinationOrder returns the switches that have attached ports, those with the most first. Among equals it compares GUIDs
// with their bytes reversed, because that is the order of OpenSM's tables on a little-endian machine.
func (b *leastLoaded) destinationOrder() []vertex {
	reversed := func(v vertex) uint64 { return bits.ReverseBytes64(uint64(b.switches[v].GUID())) }
	return slices.SortedFunc(slices.Values(b.where(b.hasAttachments)), func(u, v vertex) int {
		return cmp.Or(len(b.attached[v])-len(b.attached[u]), cmp.Compare(reversed(u), reversed(v)))
	})
}

// routeBaseLIDs is routeLIDs at offset 0. That is nearly all the work of planning, so it has a faster way for a switch with no
// old routes: it finds the lowest load once, and deals the LIDs out in rounds to the exits that have it.
func (b *leastLoaded) routeBaseLIDs(v, target vertex, exits []arc) {
	if b.old[v] != nil || len(exits) == 0 {
		b.routeLIDs(v, target, exits, 0)
		return
	}
	table, load, left := b.tables[v], b.load[v], b.baseLIDs[target]
	if only := exits[0].port; len(exits) == 1 {
		for _, lid := range left {
			table[lid] = only
		}
		load[only] += int32(len(left))
		return
	}
	for least := load[b.lightest(v, exits)]; ; least++ {
		for _, exit := range exits {
			if load[exit.port] != least {
				continue
			}
			table[left[0]] = exit.port
			load[exit.port]++
			if left = left[1:]; len(left) == 0 {
				return
			}
		}
	}
}

// routeLIDs has switch v choose an exit for one LID of each port that is attached to the target.
func (b *leastLoaded) routeLIDs(v, target vertex, exits []arc, offset wire.LID) {
	if len(exits) == 0 {
		return
	}
	for _, base := range b.baseLIDs[target] {
		port, kept := b.oldExit(v, base+offset, exits)
		switch {
		case kept:
		case offset == 0:
			port = b.lightest(v, exits)
		default:
			port = b.mostDifferent(v, exits, b.tables[v][base:base+offset])
		}
		b.tables[v][base+offset] = port
		b.load[v][port]++
	}
}

// routeSwitchLID adds nothing to the loads, since a switch receives only management traffic.
func (b *leastLoaded) routeSwitchLID(v, target vertex, exits []arc) {
	if len(exits) == 0 {
		return
	}
	port, kept := b.oldExit(v, b.switchLID[target], exits)
	if !kept {
		port = b.lightest(v, exits)
	}
	b.tables[v][b.switchLID[target]] = port
}

// oldExit returns the exit that a LID had in the previous plan, if it is still among the shortest.
func (b *leastLoaded) oldExit(v vertex, lid wire.LID, exits []arc) (wire.PortNum, bool) {
	if int(lid) >= len(b.old[v]) {
		return 0, false
	}
	port := b.old[v][lid]
	return port, slices.ContainsFunc(exits, func(exit arc) bool { return exit.port == port })
}

// lightest returns the exit with the lowest load, and among equals the lowest port.
func (b *leastLoaded) lightest(v vertex, exits []arc) wire.PortNum {
	const portBits = 8
	load, best := b.load[v], int32(math.MaxInt32)
	for _, exit := range exits {
		best = min(best, load[exit.port]<<portBits|int32(exit.port)) // One number orders by both, and needs no branch.
	}
	return wire.PortNum(best)
}

// mostDifferent chooses the exit for a further LID of a port, given the exits that its earlier LIDs have taken. It prefers an exit
// to a chassis that none of them leads to, then one to another switch, and then the lowest load. The exits are tried in a circle
// that starts after the one taken last, and the first wins a tie.
func (b *leastLoaded) mostDifferent(v vertex, exits []arc, taken []wire.PortNum) wire.PortNum {
	const newChassis, newSwitch, usedSwitch = 0, 1, 2
	var uses [math.MaxUint8 + 1]uint8 // By port.
	for _, port := range taken {
		uses[port]++
	}
	b.used = slices.DeleteFunc(append(b.used[:0], exits...), func(exit arc) bool { return uses[exit.port] == 0 })
	start := 1 + slices.IndexFunc(exits, func(exit arc) bool { return exit.port == taken[len(taken)-1] })

	best, bestKind, fewestLIDs := wire.NoPort, math.MaxInt, math.MaxInt
	for i := range exits {
		exit, kind, lids := exits[(start+i)%len(exits)], newChassis, 0
		for _, other := range b.used {
			if other.to == exit.to {
				kind, lids = usedSwitch, lids+int(uses[other.port])
			} else if b.switches[other.to].SystemGUID() == b.switches[exit.to].SystemGUID() {
				kind = max(kind, newSwitch)
			}
		}
		order := cmp.Compare(kind, bestKind)
		if order == 0 {
			order = cmp.Compare(b.load[v][exit.port], b.load[v][best])
		}
		// Among switches that are used already, OpenSM lets a later exit win a tie if its switch has fewer of this port's LIDs
		// than that of any exit which was the best before.
		if order < 0 || order == 0 && lids < fewestLIDs {
			best, bestKind, fewestLIDs = exit.port, kind, min(fewestLIDs, lids)
		}
	}
	return best
}
