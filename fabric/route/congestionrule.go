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
	const (
		// roundTrip is about how long a mark takes to slow the packets that reach the switch which made it.
		roundTrip = 3 * sim.Microsecond
		// Near the full rate, so many marks would stop a flow. More would leave too few entries for the rest of the table.
		leastMarks, mostMarks = 32, 96
	)
	hosts, packetTime := hostLinks(t, link)
	// The marks of one round trip come before any has had an effect. Together they may take a third of the link's rate.
	// Where the table cannot be that gentle, the switches mark only some packets.
	marks := max(leastMarks, int64(3*roundTrip/packetTime))
	packetsPerMark := (marks + mostMarks/2) / mostMarks
	packetsPerMark = max(1, packetsPerMark)
	// If all hosts send to one, each must still get its marks faster than its timer takes them back.
	period := packetTime * sim.Duration(packetsPerMark*(hosts*5/4+64))
	return Congestion{
		Marking: attr.Marking{Threshold: 8, PacketSize: 8, Rate: uint16(packetsPerMark - 1)},
		SLs:     math.MaxUint16,
		Reaction: attr.Reaction{
			Timer: uint16(min(max(period/attr.CongestionTickPicoseconds, 1), math.MaxUint16)), Increase: 1,
		},
		Table: suitedTable(min(marks/packetsPerMark, mostMarks), min(max(2*hosts, 64), attr.MaxMultiplier)),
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

// suitedTable returns a table that ends at 1/slowest of the link's rate. Each entry takes 1/marks of the link's rate from the one
// before, but never more than a fraction of what is left. That fraction is the least, from an eighth up, with which the table fits.
func suitedTable(marks, slowest int64) []attr.CCTEntry {
	const full = 1 << 30 // The link's rate.
	for percent := int64(12); ; percent++ {
		var table []attr.CCTEntry
		for rate := int64(full); rate > full/slowest; rate -= min(full/marks, rate*percent/100) {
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
