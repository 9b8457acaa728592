package route

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// What OpenSM gives a group of partitions.conf that says nothing else.
const (
	usualGroupMTU                = wire.MTU2048
	usualGroupRate attr.PathRate = 3 // 10 Gb/s
	ipoibQKey      wire.QKey     = 0x0b1b
)

// A groupFlag is one of groupFlags with its value.
type groupFlag struct {
	name  string
	value uint64
}

func (f groupFlag) String() string { return fmt.Sprintf("%s=%d", f.name, f.value) }

// A groupLine is a multicast group that a definition lists among its members.
type groupLine struct {
	mgid  wire.GID
	flags []groupFlag
}

// groupTerms are the settings that flags give a group.
type groupTerms struct {
	attr.MCMemberRecord
	scopes uint16 // A bit for each scope in which the group is made.
}

// UsualGroup returns the settings of a partition's broadcast group where no flag changes them.
func UsualGroup(partition wire.PKey) attr.MCMemberRecord {
	return attr.MCMemberRecord{MGID: wire.BroadcastMGID(partition), PKey: partition | wire.FullMember, QKey: ipoibQKey, MTU: usualGroupMTU, Rate: usualGroupRate}
}

func (t groupTerms) with(flags []groupFlag) groupTerms {
	for _, flag := range flags {
		switch value := flag.value; flag.name {
		case "mtu":
			t.MTU = wire.MTU(value)
		case "rate":
			t.Rate = attr.PathRate(value)
		case "scope":
			t.scopes |= 1 << value &^ 1
		case "Q_Key":
			t.QKey = wire.QKey(value)
		case "TClass":
			t.TrafficClass = uint8(value)
		case "sl":
			t.SL = wire.SL(value)
		case "FlowLabel":
			t.FlowLabel = uint32(value)
		}
	}
	return t
}

// terms returns what the flags before the colon give a definition's groups.
func (d *definition) terms() groupTerms {
	usual := groupTerms{MCMemberRecord: UsualGroup(d.key)}
	usual.QKey = 0 // Only the groups of IPoIB have one by default.
	return usual.with(d.groupFlags)
}

// misfit says why OpenSM passes over a line that names a group of IPoIB, or is empty.
func (d *definition) misfit(line groupLine) string {
	partition := d.terms()
	switch own, key := partition.with(line.flags), line.mgid.PKey(); {
	case !line.mgid.IsIPoIB():
	case key != 0 && key != partition.PKey && line.mgid != wire.BroadcastMGID(wire.DefaultPartition):
		return "the P_Key in its MGID is not the partition's"
	case own.Rate != partition.Rate, own.MTU != partition.MTU:
		return "its rate or MTU is not the partition's"
	}
	return ""
}

// Groups returns the multicast groups that the partitions call for, in the order in which they get their MLIDs.
// They are IPoIB's broadcast group of each partition that has the flag ipoib, and those of the mgid lines.
func (o *Options) Groups() (groups []attr.MCMemberRecord) {
	for _, d := range o.Partitions.all() {
		terms := d.terms()
		if !o.hasQoS() {
			terms.SL = 0
		}
		if broadcast := terms; d.ipoib {
			broadcast.scopes = 0 // OpenSM makes it link-local whatever the flags say.
			groups = broadcast.appendTo(groups)
		}
		for _, line := range d.groups {
			if terms.MGID, terms.TrafficClass = line.mgid, 0; d.misfit(line) == "" { // A line takes over every flag but TClass.
				groups = terms.with(line.flags).appendTo(groups)
			}
		}
	}
	return groups
}

// appendTo adds a group for each scope.
func (t groupTerms) appendTo(groups []attr.MCMemberRecord) []attr.MCMemberRecord {
	if t.MGID.IsIPoIB() {
		t.MGID, t.QKey = t.MGID.WithPKey(t.PKey), cmp.Or(t.QKey, ipoibQKey)
	}
	for scope := range wire.Scope(16) {
		if cmp.Or(t.scopes, 1<<wire.LinkLocal)>>scope&1 == 0 {
			continue
		}
		group := t.MCMemberRecord
		if group.MGID, group.Scope = t.MGID.WithScope(scope), scope; scope != wire.LinkLocal {
			group.HopLimit = 0xff
		}
		groups = append(groups, group)
	}
	return groups
}

// hasQoS reports whether the SL-to-VL map or the arbitration tables are set.
func (o *Options) hasQoS() bool {
	return len(o.Arbitration.High)+len(o.Arbitration.Low) > 0 || o.Arbitration.HighLimit > 0 || o.SLToVL != wire.SLToVL{}
}

// HasPorts returns a function that reports whether any end port is in a partition.
func (p *Plan) HasPorts() func(partition wire.PKey) bool {
	held := make(map[wire.PKey]bool)
	for node := range p.topology.Nodes() {
		for end := range node.EndPorts() {
			for _, key := range p.keys.wanted(end) {
				held[key.Partition()] = true
			}
		}
	}
	return func(partition wire.PKey) bool { return held[partition] }
}
