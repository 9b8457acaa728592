package route

import (
	"io"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/internal/input"
)

// Limits on a partitions.conf.
const (
	maxPartitionsFile = 64 << 20
	maxDefinitions    = 1 << 16 // Twice the number of keys.
	maxItems          = 1 << 21 // Members and flags.
	// maxWildcards bounds the work for each port, and is far beyond the slots in any port's table.
	maxWildcards = 4096
	// maxOddities ends the reading of the wrong file.
	maxOddities = 10_000
)

// ReadPartitionsFile reads OpenSM's partitions.conf. What OpenSM passes over goes to [Partitions.Warnings]. What would
// make it discard the whole file is an error, with the line and a remedy. The file is judged as it was saved, because
// OpenSM knows nothing of CRLF or byte order marks.
//
// The membership "both" counts as "full", as it does unless OpenSM is given allow_both_pkeys.
func ReadPartitionsFile(path string) (*Partitions, error) {
	text, err := input.ReadFileBytes(path, maxPartitionsFile)
	if err != nil {
		return nil, err
	}
	return parsePartitions(path, string(text))
}

// ReadPartitions is [ReadPartitionsFile] for a stream, which messages call by name.
func ReadPartitions(name string, r io.Reader) (*Partitions, error) {
	text, err := input.ReadBytes(name, r, maxPartitionsFile)
	if err != nil {
		return nil, err
	}
	return parsePartitions(name, string(text))
}

// confReader holds what has been read of a partitions.conf so far.
type confReader struct {
	at               input.Position
	line             string
	buffer           lineBuffer
	definitions      []definition
	warnings         input.Warnings
	items, wildcards int

	open        bool // The last definition has not met its semicolon.
	defaultFull bool // Its members are full ones unless they say otherwise.

	firstName map[wire.PKey]string
	keyOf     map[string]wire.PKey // By first name.
	generated map[wire.PKey]bool
	lastMade  wire.PKey
}

func parsePartitions(name, text string) (*Partitions, error) {
	r := &confReader{
		at:        input.Position{File: name},
		firstName: map[wire.PKey]string{wire.DefaultPartition: defaultName},
		keyOf:     map[string]wire.PKey{defaultName: wire.DefaultPartition},
		generated: make(map[wire.PKey]bool),
	}
	if err := r.readLines(text); err != nil {
		return nil, err
	}
	if len(r.definitions) == 0 {
		// To OpenSM, a file whose lines end in a carriage return alone is one line, which may be all comment.
		if strings.Contains(strings.ReplaceAll(text, "\r\n", "\n"), "\r") || strings.Contains(text, "\x00") {
			r.at.Line, r.line = 1, text
			return nil, r.discard(text, r.at.Errorf("no partition is defined"))
		}
		r.warnings.Add(input.Position{File: name}.Errorf("no partition is defined, so every port is a full member of the default one").
			Remedy("define one, as in Default=0x7fff : ALL=full ;"))
		r.definitions = []definition{openDefault()}
	}
	return &Partitions{definitions: r.definitions, warnings: r.warnings.List()}, nil
}

// readLine reads the statements of a line that has no comment.
func (r *confReader) readLine(rest string) error {
	for trimBlanks(rest) != "" {
		var statement string
		var ended bool
		statement, rest, ended = strings.Cut(rest, ";")
		if r.open && trimBlanks(statement) == "" {
			r.open = false
			return r.overrun(rest, "a semicolon that begins its line", "move it up, to follow the last member")
		}
		if !r.open {
			header, members, found := strings.Cut(statement, ":")
			if !found {
				return r.discard(statement, r.at.Errorf("%q does not begin a partition", clipped(trimBlanks(statement))).
					Remedy("write NAME=PKEY : MEMBERS ; with all up to the colon on one line, and one semicolon at the end"))
			}
			if err := r.readHeader(header); err != nil {
				return err
			}
			statement = members
		}
		group, err := r.readMembers(statement)
		if err != nil {
			return err
		}
		r.open = !ended
		switch {
		case ended && group == bareGroup:
			return r.overrun(rest, "a semicolon straight after an mgid", "put the members last, or NONE on a line below the mgid")
		case ended && group == badGroupWithFlags:
			return r.discard(statement, r.at.Errorf("a semicolon follows the flags of a group that has no multicast GID").Remedy(groupExample))
		}
	}
	return nil
}

func (r *confReader) current() *definition { return &r.definitions[len(r.definitions)-1] }

func (r *confReader) readHeader(header string) error {
	if len(r.definitions) == maxDefinitions {
		return r.at.Errorf("the file is beyond the limit of %d definitions", maxDefinitions).Remedy("join those that have the same key")
	}
	first, flags, _ := strings.Cut(header, ",")
	name, number, numbered := cutSetting(first)
	if !numbered && name != "" && name[0] >= '0' && name[0] <= '9' {
		name, number, numbered = "", name, true
	}
	var stated uint64
	if numbered {
		var ok bool
		if stated, ok = r.number(number, 64); !ok {
			return r.discard(number, r.at.Errorf("%q is not a P_Key", clipped(number)).Remedy("write a number up to 0x7fff, and a comma before each flag"))
		}
		if stated > 0xffff {
			r.warnings.Add(r.at.Errorf("the P_Key %s is too long, and counts as %v", clipped(number), wire.PKey(stated).Partition()).
				Remedy("write a number up to 0x7fff"))
		}
	}
	key, err := r.settleKey(name, wire.PKey(stated).Partition())
	if err != nil {
		return err
	}
	r.definitions, r.defaultFull = append(r.definitions, definition{name: strings.TrimPrefix(name, byteOrderMark), key: key}), false
	for flag := range strings.SplitSeq(flags, ",") {
		if err := r.countItem(flag); err != nil {
			return err
		}
		r.readFlag(flag)
	}
	return nil
}

// countItem notes a member or a flag, and ends the reading at a limit.
func (r *confReader) countItem(item string) error {
	if trimBlanks(item) != "" {
		r.items++
	}
	switch {
	case r.items > maxItems:
		return r.at.Errorf("the file is beyond the limit of %d members and flags", maxItems).Remedy("write ALL or ALL_CAS for long lists")
	case r.warnings.Len() > maxOddities:
		return r.at.Errorf("more than %d words so far have no meaning in a partitions.conf", maxOddities).Remedy("check that it is the right file")
	}
	return nil
}

// number is [parseNumber] with a warning where octal is unlikely to be meant.
func (r *confReader) number(text string, width int) (uint64, bool) {
	number, ok := parseNumber(text, width)
	if ok && isOctal(text) && number > 7 {
		r.warnings.Add(r.at.Errorf("%s starts with 0, so as in OpenSM it is octal, and counts as %#x", clipped(text), number).
			Remedy("drop the zero, or start a hexadecimal number with 0x"))
	}
	return number, ok
}

// maxKeptName is the longest name that OpenSM keeps whole, and so can find again.
const maxKeptName = 31

// settleKey gives a definition without a key that of an earlier one of its name, or else the lowest that is free so far.
func (r *confReader) settleKey(name string, key wire.PKey) (wire.PKey, error) {
	if r.generated[key] && r.firstName[key] != name {
		r.warnings.Add(r.at.Errorf("the key %v went to %q, which states none, so the two are one partition", key, r.firstName[key]).
			Remedy("give each a key of its own"))
	}
	if !key.Valid() {
		key = r.keyOf[name]
	}
	for !key.Valid() {
		if r.lastMade++; r.lastMade == wire.DefaultPartition {
			return 0, r.discard("", r.at.Errorf("no P_Key is left for this partition").Remedy("define fewer"))
		}
		if _, taken := r.firstName[r.lastMade]; !taken {
			key, r.generated[r.lastMade] = r.lastMade, true
		}
	}
	if _, known := r.firstName[key]; !known {
		r.firstName[key] = name
		if other, shared := r.keyOf[name]; name != "" && len(name) <= maxKeptName && (!shared || attr.OpenSMOrder(key) < attr.OpenSMOrder(other)) {
			r.keyOf[name] = key
		}
	}
	return key, nil
}

func (r *confReader) readFlag(flag string) {
	d := r.current()
	name, value, valued := cutSetting(flag)
	switch word := expand(name, partitionFlags); {
	case name == "":
	case name == "indx0":
		d.first = true
	case word == "ipoib":
		d.ipoib = true
	case word == "defmember":
		if membership := expand(value, memberships); valued && membership != "" {
			r.defaultFull = membership != "limited"
		} else {
			r.warnings.Add(r.at.Errorf("defmember=%s is ignored", clipped(value)).Remedy("%s", input.Suggest(value, memberships)))
		}
	case word == "":
		r.warnings.Add(r.at.Errorf("the flag %q is unknown, and ignored", clipped(name)).
			Remedy("%s", input.Suggest(name, append(slices.Clip(partitionFlags), "indx0"))))
	default:
		if number, ok := r.groupValue(word, value); ok {
			d.groupFlags = append(d.groupFlags, groupFlag{word, number})
			if word == "sl" {
				d.sl = wire.SL(number)
			}
		}
	}
}

// groupValue reads the value of one of groupFlags.
func (r *confReader) groupValue(flag, value string) (uint64, bool) {
	width := groupFlagBits[flag]
	number, ok := r.number(strings.TrimSpace(value), width)
	if !ok {
		r.warnings.Add(r.at.Errorf("%s=%s is ignored", flag, clipped(value)).Remedy("write a number up to %d", uint64(1)<<width-1))
	}
	return number, ok
}

// lastGroup tells how a list of members ends. After some multicast groups OpenSM misreads what follows a semicolon.
type lastGroup uint8

const (
	noGroup           lastGroup = iota // Or one that does no harm.
	bareGroup                          // A group without flags.
	badGroupWithFlags                  // A group whose GID is wrong.
)

const groupExample = "write one such as mgid=ff12:401b::1"

func (r *confReader) readMembers(list string) (lastGroup, error) {
	for rest := list; rest != ""; {
		var item string
		var more bool
		item, rest, more = strings.Cut(rest, ",")
		if err := r.countItem(item); err != nil {
			return noGroup, err
		}
		name, value, valued := cutSetting(item)
		if name == "mgid" {
			if !valued {
				return noGroup, r.at.Errorf("mgid has no value, at which OpenSM would crash").Remedy(groupExample)
			}
			return r.readGroup(value, rest, more)
		}
		m := member{scope: onePort, full: r.defaultFull, at: r.at}
		if word := expand(name, scopeNames); word != "" {
			m.scope = scope(slices.Index(scopeNames, word))
		} else if guid, ok := r.number(name, 64); ok && guid != 0 {
			m.guid = wire.GUID(guid)
		} else {
			return noGroup, r.discard(name, r.badMember(name, list))
		}
		switch m.scope {
		case noPorts:
			continue
		case allPorts, allCAs, allSwitches, allRouters:
			if r.wildcards++; r.wildcards > maxWildcards {
				return noGroup, r.at.Errorf("the file is beyond the limit of %d members such as ALL", maxWildcards).
					Remedy("list ports by their GUIDs: no table has room for so many keys")
			}
		}
		if valued {
			m.full = r.isFull(value)
		}
		r.current().members = append(r.current().members, m)
	}
	return noGroup, nil
}

func (r *confReader) isFull(value string) bool {
	membership := expand(value, memberships)
	if membership == "" {
		r.warnings.Add(r.at.Errorf("the membership %q is unknown, and counts as limited", clipped(value)).
			Remedy("%s", input.Suggest(value, memberships)))
	}
	return membership == "full" || membership == "both"
}

func (r *confReader) badMember(name, list string) *input.Error {
	err := r.at.Errorf("%q is not a port GUID", clipped(name))
	switch nearest, near := input.Nearest(name, scopeNames); {
	case expand(name, partitionFlags) != "":
		return err.Remedy("put flags before the colon, with a comma before each")
	case r.open && strings.Contains(list, ":"):
		return err.Remedy("if a partition begins here, end the one before with a semicolon")
	case near:
		return err.Remedy("did you mean %q?", nearest)
	}
	return err.Remedy("write 0x and its digits, or one of %s, with commas between members", input.List(scopeNames))
}

// readGroup reads a multicast group, whose flags take the rest of the line.
func (r *confReader) readGroup(gid, flags string, flagged bool) (lastGroup, error) {
	mgid, err := wire.ParseMGID(gid)
	if err != nil {
		r.warnings.Add(r.at.Errorf("%q is not a multicast GID, and is ignored", clipped(gid)).Remedy(groupExample))
		if flagged {
			return badGroupWithFlags, nil
		}
		return noGroup, nil
	}
	line := groupLine{mgid: mgid}
	for flag := range strings.SplitSeq(flags, ",") {
		if err := r.countItem(flag); err != nil {
			return noGroup, err
		}
		name, value, _ := cutSetting(flag)
		if name == "" {
			continue
		}
		if word := expand(name, groupFlags); word == "" {
			r.warnings.Add(r.at.Errorf("%q is not a flag of a multicast group, and is ignored", clipped(name)).
				Remedy("begin members on a new line; the flags are %s", input.List(groupFlags)))
		} else if number, ok := r.groupValue(word, value); ok {
			line.flags = append(line.flags, groupFlag{word, number})
		}
	}
	if misfit := r.current().misfit(line); misfit != "" {
		r.warnings.Add(r.at.Errorf("the IPoIB group %v is ignored, since %s", mgid, misfit).Remedy("leave that to the partition, as in mgid=ff12:401b::1"))
	}
	r.current().groups = append(r.current().groups, line)
	if !flagged {
		return bareGroup, nil
	}
	return noGroup, nil
}
