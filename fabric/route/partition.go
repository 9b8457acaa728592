package route

import (
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// defaultName is what OpenSM calls the partition 0x7fff.
const defaultName = "Default"

// A Partition is a key, and the end ports that hold it.
type Partition struct {
	Name string
	PKey wire.PKey // The membership bit is ignored.
	// Full and Limited hold port GUIDs. A port that is in both is a full member.
	Full, Limited []wire.GUID
}

// Partitions says which ports hold which keys. It never changes once made. Nil stands for the default
// partition alone, with every port a full member.
//
// As in OpenSM, every port holds the key 0x7fff: as a limited member, and the manager's port as a full one,
// unless a definition says otherwise.
type Partitions struct {
	definitions []definition
	warnings    []error
}

// A definition is one statement of partitions.conf. Several may have one key.
type definition struct {
	name    string
	key     wire.PKey // Without the membership bit.
	first   bool      // Its members hold the key in slot 0.
	sl      wire.SL
	members []member

	ipoib      bool        // The partition has IPoIB's broadcast group.
	groupFlags []groupFlag // They apply to that group and to those listed.
	groups     []groupLine
}

// A member is a mention of some ports in a definition.
type member struct {
	scope scope
	guid  wire.GUID // For onePort.
	full  bool
	at    input.Position
}

// A scope tells which ports a member stands for.
type scope uint8

const (
	noPorts scope = iota
	allPorts
	allCAs
	allSwitches
	allRouters
	managerPort
	onePort
)

// scopeNames is in the order in which OpenSM tries abbreviations.
var scopeNames = []string{
	noPorts: "NONE", allPorts: "ALL", allCAs: "ALL_CAS", allSwitches: "ALL_SWITCHES", allRouters: "ALL_ROUTERS", managerPort: "SELF",
}

// openDefault makes every port a full member of the default partition.
func openDefault() definition {
	return definition{name: defaultName, key: wire.DefaultPartition, ipoib: true, members: []member{{scope: allPorts, full: true}}}
}

// NewPartitions returns the given partitions, each with IPoIB's broadcast group. If 0x7fff is not among them it is added, with
// every port a full member.
func NewPartitions(partitions ...Partition) (*Partitions, error) {
	p := new(Partitions)
	for _, partition := range partitions {
		key := partition.PKey.Partition()
		if !key.Valid() {
			return nil, refuse("the partition %q cannot have the key %v", partition.Name, partition.PKey).Remedy("use 0x1 to 0x7fff")
		}
		if i := p.find(key); i >= 0 {
			return nil, refuse("the partitions %q and %q both have the key %v", p.definitions[i].name, partition.Name, key).
				Remedy("give each its own; the top bit does not count")
		}
		p.definitions = append(p.definitions, definition{name: partition.Name, key: key, ipoib: true, members: listed(partition.Full, partition.Limited)})
	}
	if p.find(wire.DefaultPartition) < 0 {
		p.definitions = slices.Insert(p.definitions, 0, openDefault())
	}
	return p, nil
}

func listed(full, limited []wire.GUID) []member {
	members := make([]member, 0, len(full)+len(limited))
	for i, guid := range slices.Concat(limited, full) {
		members = append(members, member{scope: onePort, guid: guid, full: i >= len(limited)})
	}
	return members
}

// find returns the index of the first definition of a key, or -1.
func (p *Partitions) find(key wire.PKey) int {
	return slices.IndexFunc(p.definitions, func(d definition) bool { return d.key == key })
}

func (p *Partitions) all() []definition {
	if p == nil {
		return []definition{openDefault()}
	}
	return p.definitions
}

// Names returns the names that definitions give their partitions, sorted.
func (p *Partitions) Names() (names []string) {
	for _, d := range p.all() {
		if d.name != "" {
			names = append(names, d.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Key returns the key of a partition, without the membership bit. A partition goes by any name that a definition
// gives it, or by its key as a number; 0x7fff also goes by "default".
func (p *Partitions) Key(name string) (wire.PKey, error) {
	var keys []wire.PKey
	for _, d := range p.all() {
		if d.name == name && !slices.Contains(keys, d.key) {
			keys = append(keys, d.key)
		}
	}
	number, isNumber := parseNumber(name, 16)
	switch {
	case len(keys) == 1:
		return keys[0], nil
	case len(keys) > 1:
		return 0, refuse("several partitions are called %q: %v", name, keys).Remedy("give the key in place of the name")
	case strings.EqualFold(name, defaultName):
		return wire.DefaultPartition, nil
	case isNumber && isOctal(name):
		return 0, refuse("the key %s starts with 0", name).Remedy("drop the zero, or start a hexadecimal number with 0x")
	case isNumber && wire.PKey(number).Valid():
		return wire.PKey(number).Partition(), nil
	}
	names := append(slices.DeleteFunc(p.Names(), func(known string) bool { return strings.EqualFold(known, defaultName) }), "default")
	return 0, refuse("there is no partition %q", name).Remedy("%s", input.Suggest(name, names))
}

// With returns a copy in which the partition that has the key of changed has those members and no others.
// If there is none, it is added, with a broadcast group. The key must be valid, as those from [Partitions.Key] are.
func (p *Partitions) With(changed Partition) *Partitions {
	key := changed.PKey.Partition()
	next := &Partitions{definitions: slices.Clone(p.all())}
	for i := range next.definitions {
		if next.definitions[i].key == key {
			next.definitions[i].members = nil
		}
	}
	if next.find(key) < 0 {
		next.definitions = append(next.definitions, definition{name: changed.Name, key: key, ipoib: true})
	}
	next.definitions[next.find(key)].members = listed(changed.Full, changed.Limited)
	return next
}

// Warnings returns the oddities that were tolerated in the file.
func (p *Partitions) Warnings() []error {
	if p == nil {
		return nil
	}
	return slices.Clone(p.warnings)
}
