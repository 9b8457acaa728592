package route

import (
	"cmp"
	"math"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

// SuitedCongestion derives settings of congestion control from the number of a fabric's hosts and the rate of their links.
// Link is the rate of cables that state none. docs/congestion.md has the reasoning at length.
func SuitedCongestion(t *topo.Topology, link wire.LinkRate) Congestion {
	// A mark takes some microseconds to slow the packets that reach its switch, whatever the rate.
	// So that faster links do not overshoot further in that time, they mark a smaller share of their packets.
	const markInterval = 250 * sim.Nanosecond
	hosts, packetTime := hostLinks(t, link)
	packetsPerMark := max(2, (markInterval+packetTime/2)/packetTime)
	// If all hosts send to one, each must still get its marks faster than its timer takes them back.
	// But the recovery after any burst takes about ten periods, so the very largest incasts are given up for its sake.
	period := min(packetTime*packetsPerMark*sim.Duration(hosts*5/4+32), sim.Millisecond)
	return Congestion{
		Marking:  attr.Marking{Threshold: 8, PacketSize: 8, Rate: uint16(packetsPerMark - 1)},
		SLs:      math.MaxUint16,
		Reaction: attr.Reaction{Timer: uint16(period / attr.CongestionTickPicoseconds), Increase: 1},
		Table:    suitedTable(min(max(2*hosts, 64), attr.MaxMultiplier)),
	}
}

// hostLinks returns the number of cabled ports of hosts, and the time of the largest packet on the median of their links.
// So a few slow or fast cables do not change the settings of all.
func hostLinks(t *topo.Topology, link wire.LinkRate) (count int64, packetTime sim.Duration) {
	link = topo.Cable{Rate: link}.RateOr(topo.DefaultRate())
	var rates []wire.LinkRate
	for _, host := range t.HCAs() {
		for port := range host.Peers() {
			cable, _ := t.CableAt(topo.Endpoint{Node: host.Index(), Port: port})
			rates = append(rates, cable.RateOr(link))
		}
	}
	if len(rates) > 0 {
		slices.SortFunc(rates, func(a, b wire.LinkRate) int { return cmp.Compare(a.BitsPerSecond(), b.BitsPerSecond()) })
		link = rates[len(rates)/2]
	}
	numerator, denominator := link.ByteTime()
	return int64(len(rates)), sim.Duration(wire.MaxPayload * numerator / denominator)
}

// suitedTable returns a table that ends at 1/slowest of the link's rate. It has three parts.
//
// The first two waits that a table can express cost 11% and 20% of the rate. Each fills many entries, so that a flow which
// only has to make a little room stays there. Then each entry takes a 64th of the link's rate, so that a mark takes the same
// from a link however many flows share it. At last each takes a fraction of what is left: the least, from 12% up, that fits.
func suitedTable(slowest int64) []attr.CCTEntry {
	const full, repeats = 1 << 30, 20 // The link's rate, and the entries for each of the first two waits.
	head := slices.Concat(make([]attr.CCTEntry, 2), slices.Repeat([]attr.CCTEntry{entryFor(1)}, repeats), slices.Repeat([]attr.CCTEntry{entryFor(2)}, repeats))
	for percent := int64(12); ; percent++ {
		table := slices.Clone(head)
		for rate := int64(full * 3 / 4); rate > full/slowest; rate -= min(full/64, rate*percent/100) {
			table = append(table, entryFor((8*full+rate/2)/rate-8))
		}
		if table = append(table, entryFor(8*(slowest-1))); len(table) <= attr.MaxCCTEntries {
			return table
		}
	}
}

// entryFor returns the entry for a wait of so many eighths of a packet's time. A long wait is rounded, to keep OpenSM's
// option short: it reads only 1,022 characters of a line.
func entryFor(eighths int64) attr.CCTEntry {
	const roundedFrom = 1000
	if eighths >= roundedFrom {
		return attr.NewCCTEntry(0, uint16(eighths/8))
	}
	return attr.NewCCTEntry(attr.MaxShift, uint16(eighths))
}
