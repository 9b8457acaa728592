package route

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// This file has the text form of forwarding tables. dump_fts and ibroute print the first of these, and OpenSM writes the second
// to opensm-lfts.dump:
//
//	Unicast lids [0x0-0x9] of switch Lid 9 guid 0x0002c90200419cb8 (leaf 1):
//	  Lid  Out   Destination
//	       Port     Info
//	0x0004 017 : (Channel Adapter portguid 0x0002c90300001dd1: 'node 4')
//	1 valid lids dumped
//
//	Unicast lids [0-9] of switch Lid 9 guid 0x0002c90200419cb8 ('leaf 1'):
//	0x0004 017 # Channel Adapter portguid 0x0002c90300001dd1: 'node 4'
//	9 lids dumped

const (
	// maxDumpBytes has room for about 12 million entries, such as those of 1,000 switches and 11,000 hosts.
	maxDumpBytes = 1 << 30
	dumpRemedy   = "give the whole output of dump_fts or of ibroute for every switch, or OpenSM's opensm-lfts.dump"
)

var (
	dumpHeading = regexp.MustCompile(`^Unicast lids \[(\w+)-(\w+)\] of switch .*?\bguid (0x[0-9a-fA-F]{16})\b`)
	dumpEnding  = regexp.MustCompile(`^(\d+) (valid )?lids dumped`)
	// dumpNoise matches the column titles, comments, and the complaints that the tools print among their output.
	dumpNoise = regexp.MustCompile(`^(Lid\s+Out\b|Port\s+Info\b|#|ibwarn: |\S+: iberror: )`)
)

// A dump is a file of forwarding tables as it is written. Its LIDs are those of the subnet that it was taken from.
type dump struct {
	tables   []*dumpedTable
	bySwitch map[wire.GUID]*dumpedTable
	owners   map[wire.LID]wire.GUID // The port GUID of each LID for which the file gives one.
	warnings input.Warnings
}

type dumpedTable struct {
	at      input.Position // Of its heading.
	node    wire.GUID
	top     wire.LID // The highest LID that the heading announces.
	entries []dumpedEntry
	ended   bool
}

type dumpedEntry struct {
	lid  wire.LID
	exit wire.PortNum
	line int32
}

// parseDump checks all that can be checked without knowing the fabric.
func parseDump(name string, text []byte) (*dump, error) {
	d := &dump{bySwitch: make(map[wire.GUID]*dumpedTable), owners: make(map[wire.LID]wire.GUID)}
	at, inMulticast := input.Position{File: name}, false
	if noBreakSpace := []byte("\u00a0"); bytes.Contains(text, noBreakSpace) { // Text copied from a web page has them.
		text = bytes.ReplaceAll(text, noBreakSpace, []byte(" "))
	}
	for line := range bytes.Lines(text) {
		at.Line++
		var err error
		switch line = bytes.TrimSpace(line); {
		case bytes.HasPrefix(line, []byte("Unicast lids")):
			err, inMulticast = d.beginTable(at, line), false
		case bytes.HasPrefix(line, []byte("Multicast mlids")):
			inMulticast = true
		case len(line) == 0 || inMulticast:
		case bytes.HasPrefix(line, []byte("0x")):
			err = d.addEntry(at, line)
		case dumpEnding.Match(line):
			err = d.endTable(at, dumpEnding.FindSubmatch(line))
		case !dumpNoise.Match(line):
			d.warnings.Add(at.Errorf("%.60q is no part of a table, and is ignored", line).Remedy("remove the line"))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(d.tables) == 0 {
		return nil, input.Position{File: name}.Errorf("the file holds no unicast forwarding table").Remedy(dumpRemedy)
	}
	return d, d.checkLastTable()
}

// openTable returns the table that is being read, or nil.
func (d *dump) openTable() *dumpedTable {
	if n := len(d.tables); n > 0 && !d.tables[n-1].ended {
		return d.tables[n-1]
	}
	return nil
}

// checkLastTable refuses a table that is cut short. One that has reached its highest LID needs no closing line,
// since ibroute fails just before printing that on some switches.
func (d *dump) checkLastTable() error {
	t := d.openTable()
	if t == nil || t.lastLID() == int(t.top) {
		return nil
	}
	return t.at.Errorf("the table of switch %v is cut short: it ends at LID %d of %d", t.node, max(t.lastLID(), 0), t.top).Remedy(dumpRemedy)
}

// lastLID returns -1 if there is no entry yet.
func (t *dumpedTable) lastLID() int {
	if len(t.entries) == 0 {
		return -1
	}
	return int(t.entries[len(t.entries)-1].lid)
}

func (d *dump) beginTable(at input.Position, line []byte) error {
	if err := d.checkLastTable(); err != nil {
		return err
	}
	fields := dumpHeading.FindSubmatch(line)
	if fields == nil {
		return at.Errorf("the heading of a table lacks its range of LIDs or the GUID of its switch").Remedy(dumpRemedy)
	}
	first, firstOK := parseLID(fields[1])
	top, topOK := parseLID(fields[2])
	guid, _ := strconv.ParseUint(string(fields[3]), 0, 64) // The pattern lets only valid ones through.
	t := &dumpedTable{at: at, node: wire.GUID(guid), top: top}
	switch earlier := d.bySwitch[t.node]; {
	case !firstOK || !topOK:
		return at.Errorf("%.20s-%.20s is not a range of unicast LIDs", fields[1], fields[2]).Remedy(dumpRemedy)
	case first > 1:
		return at.Errorf("the table of switch %v is cut short: it begins at LID %d", t.node, first).Remedy("dump it without a range of LIDs")
	case earlier != nil:
		return at.Errorf("switch %v has a table at line %d already", t.node, earlier.at.Line).Remedy("keep one of them")
	}
	d.tables, d.bySwitch[t.node] = append(d.tables, t), t
	return nil
}

func parseLID(text []byte) (wire.LID, bool) {
	lid, err := strconv.ParseUint(string(text), 0, 16)
	return wire.LID(lid), err == nil && wire.LID(lid) <= wire.MaxUnicastLID
}

func (d *dump) endTable(at input.Position, fields [][]byte) error {
	t := d.openTable()
	if t == nil {
		return at.Errorf("a table ends here that has no heading").Remedy(dumpRemedy)
	}
	t.ended = true
	// The tools count their lines, but OpenSM gives the highest LID.
	count, byOpenSM := string(fields[1]), len(fields[2]) == 0 && string(fields[1]) == strconv.Itoa(int(t.top))
	if count != strconv.Itoa(len(t.entries)) && !byOpenSM {
		return at.Errorf("the table of switch %v is cut short or was edited: it has %d entries, and this line counts %.20s",
			t.node, len(t.entries), count).Remedy("dump it again, or correct the count")
	}
	return nil
}

// cutWord splits off the first word of a text.
func cutWord(text []byte) (word, rest []byte) {
	if i := bytes.IndexAny(text, " \t"); i >= 0 {
		return text[:i], bytes.TrimLeft(text[i:], " \t")
	}
	return text, nil
}

func (d *dump) addEntry(at input.Position, line []byte) error {
	lidText, rest := cutWord(line)
	exitText, destination := cutWord(rest)
	lid, lidOK := parseLID(lidText)
	exit, err := strconv.ParseUint(string(exitText), 10, 8)
	t := d.openTable()
	switch {
	case t == nil:
		return at.Errorf("an entry stands outside any table").Remedy(dumpRemedy)
	case !lidOK || err != nil || len(exitText) < 3 && len(destination) == 0: // A port has three digits, unless the line is cut short.
		return at.Errorf("%.40q, in the table of switch %v, is cut short or is no entry", line, t.node).
			Remedy("give a unicast LID and a port, as in 0x0004 017")
	case int(lid) <= t.lastLID() || lid > t.top:
		return at.Errorf("LID %d is out of order in the table of switch %v, whose LIDs rise to %d", lid, t.node, t.top).Remedy(dumpRemedy)
	}
	t.entries = append(t.entries, dumpedEntry{lid, wire.PortNum(exit), int32(at.Line)})
	return d.noteOwner(at, lid, destination)
}

// noteOwner records the port GUID that the rest of an entry gives, if it gives one.
func (d *dump) noteOwner(at input.Position, lid wire.LID, destination []byte) error {
	const digits = 16
	_, text, found := bytes.Cut(destination, []byte("portguid 0x"))
	if !found {
		return nil
	}
	number, err := strconv.ParseUint(string(text[:min(len(text), digits)]), 16, 64)
	switch guid, known := wire.GUID(number), d.owners[lid]; {
	case err != nil || len(text) < digits:
		return at.Errorf("the port GUID of LID %d, in the table of switch %v, is cut short or damaged", lid, d.openTable().node).Remedy(dumpRemedy)
	case known == 0:
		d.owners[lid] = guid
	case guid != known && guid != 0:
		return at.Errorf("LID %d belongs to port %v here, and to %v in an earlier table", lid, guid, known).
			Remedy("dump all tables from one subnet at one time")
	}
	return nil
}

// DumpTables returns the forwarding tables in the form of opensm-lfts.dump, which OpenSM's engine "file" loads.
func (p *Plan) DumpTables() string {
	var text strings.Builder
	for v, n := range p.graph.switches {
		fmt.Fprintf(&text, "Unicast lids [0-%d] of switch Lid %d guid 0x%016x ():\n", p.MaxLID(), p.lids.base[n.PortGUID(0)], uint64(n.GUID()))
		for lid, exit := range p.tables[v] {
			if exit != wire.NoPort {
				fmt.Fprintf(&text, "0x%04x %03d # portguid 0x%016x:\n", lid, exit, uint64(p.lids.owner[lid]))
			}
		}
		fmt.Fprintf(&text, "%d lids dumped\n", p.MaxLID())
	}
	return text.String()
}
