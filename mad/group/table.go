package group

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// MaxGroups is the number of multicast LIDs.
const MaxGroups = int(wire.PermissiveLID - wire.FirstMulticastLID)

// Request is what a MAD about an MCMemberRecord asks.
type Request struct {
	attr.MCMemberRecord
	Components uint64
}

func (r *Request) gives(components uint64) bool { return r.Components&components == components }

// Port is what a [Table] needs to know of an end port.
type Port struct {
	GUID wire.GUID
	Info *attr.PortInfo
	Keys []wire.PKey
}

// HasKey reports whether the port belongs to a partition, if only as a limited member. As in OpenSM, every port has an invalid key.
func (p Port) HasKey(key wire.PKey) bool {
	return !key.Valid() || slices.ContainsFunc(p.Keys, func(own wire.PKey) bool { return own.Partition() == key.Partition() })
}

// Table holds the groups of a subnet and their members. The zero value has none, and room for none.
type Table struct {
	// Capacity is how many MLIDs the switches can forward.
	Capacity int
	// FindPort returns the port of the subnet that has a GUID.
	FindPort func(wire.GUID) (Port, bool)
	// Notify, if not nil, is given trap 66 when a group gets its first full member, and trap 67 when it loses its last.
	Notify func(trap uint16, group *attr.MCMemberRecord)

	byMGID  map[wire.GID]*group
	byMLID  []*group // From the first multicast LID. One that is free has nil.
	changed map[wire.LID]bool
	named   uint32 // How many MGIDs the table has made up.
}

type group struct {
	record  attr.MCMemberRecord
	members map[wire.GUID]membership
	full    int  // How many of them are full members.
	defined bool // The partitions call for it, so it outlives its members.
}

type membership struct {
	state attr.JoinState
	proxy bool
}

// Define makes the groups that the partitions call for, unless they exist, and keeps them when they have no members. It stops
// keeping those of partitions that no port is in. It returns what it could not make.
func (t *Table) Define(groups []attr.MCMemberRecord, life wire.TimeCode, hasPorts func(partition wire.PKey) bool) (problems []error) {
	unplaced := 0
	for _, record := range groups {
		g := t.byMGID[record.MGID]
		if g == nil {
			record.Life, record.JoinState = life, attr.FullMember
			if problem := t.checkDefinition(&record); problem != "" {
				problems = append(problems, fmt.Errorf("the multicast group %v of partition %v is not made: %s", record.MGID, record.PKey.Partition(), problem))
				continue
			}
			if g = t.add(record); g == nil {
				unplaced++
				continue
			}
		}
		g.defined = true
	}
	if unplaced > 0 {
		problems = append(problems, fmt.Errorf("a switch holds %d multicast groups, so the last %d that the partitions call for are not made; define fewer", t.Capacity, unplaced))
	}
	for _, g := range t.byMLID {
		if g != nil && g.defined && !hasPorts(g.record.PKey.Partition()) {
			g.defined = false
			t.dissolveIfUnused(g)
		}
	}
	return problems
}

func (t *Table) checkDefinition(record *attr.MCMemberRecord) (problem string) {
	switch {
	case !isValidMGID(record.MGID):
		return "its MGID has reserved flags or the SA's own signature; begin it with ff12:0"
	case !t.fitsBroadcast(&Request{MCMemberRecord: *record}):
		return "the partition has no broadcast group of that scope; add the flag ipoib"
	case !record.MTU.Valid():
		return "its MTU has no meaning; write mtu=1 to mtu=5"
	case record.Rate.Rank() < 0:
		return "its rate has no meaning; write rate=2 to rate=24"
	}
	return ""
}

// add makes a group, with the MLID of the record if that is free and otherwise the lowest that is. It returns nil if none is.
func (t *Table) add(record attr.MCMemberRecord) *group {
	t.byMLID = append(t.byMLID, make([]*group, max(t.Capacity-len(t.byMLID), 0))...)
	entry := int(record.MLID) - int(wire.FirstMulticastLID)
	if entry < 0 || entry >= t.Capacity || t.byMLID[entry] != nil {
		if entry = slices.Index(t.byMLID[:t.Capacity], nil); entry < 0 {
			return nil
		}
	}
	record.MLID = wire.FirstMulticastLID + wire.LID(entry)
	g := &group{record: exact(record), members: make(map[wire.GUID]membership)}
	if t.byMGID == nil {
		t.byMGID, t.changed = make(map[wire.GID]*group), make(map[wire.LID]bool)
	}
	t.byMGID[record.MGID], t.byMLID[entry] = g, g
	return g
}

// exact returns a record with the selectors that every answer has.
func exact(record attr.MCMemberRecord) attr.MCMemberRecord {
	record.MTUSelector, record.RateSelector, record.LifeSelector = attr.Exactly, attr.Exactly, attr.Exactly
	return record
}

// dissolveIfUnused dismisses the members of a group that has no full one, and deletes the group unless the partitions call for it.
func (t *Table) dissolveIfUnused(g *group) {
	if g.full > 0 {
		return
	}
	if len(g.members) > 0 {
		clear(g.members)
		t.changed[g.record.MLID] = true
	}
	if !g.defined {
		delete(t.byMGID, g.record.MGID)
		t.byMLID[g.record.MLID-wire.FirstMulticastLID] = nil
	}
}

// setState gives a port its state in a group, where 0 ends its membership.
func (t *Table) setState(g *group, port wire.GUID, m membership) {
	before := g.members[port].state
	if g.members[port] = m; m.state == 0 {
		delete(g.members, port)
	}
	if before == 0 || m.state == 0 {
		t.changed[g.record.MLID] = true
	}
	switch {
	case m.state.IsFull() && !before.IsFull():
		if g.full++; g.full == 1 {
			t.notify(wire.TrapGroupCreated, g)
		}
	case before.IsFull() && !m.state.IsFull():
		if g.full--; g.full == 0 {
			t.notify(wire.TrapGroupDeleted, g)
			t.dissolveIfUnused(g)
		}
	}
}

func (t *Table) notify(trap uint16, g *group) {
	if t.Notify != nil {
		t.Notify(trap, &g.record)
	}
}

// DropLostPorts ends the memberships of the ports that are no longer in the subnet.
func (t *Table) DropLostPorts() {
	for _, g := range t.byMLID {
		if g == nil {
			continue
		}
		for port := range g.members { // The order cannot show: only the last full member causes a trap.
			if _, present := t.FindPort(port); !present {
				t.setState(g, port, membership{})
			}
		}
	}
}

// Group returns the record of a group.
func (t *Table) Group(mgid wire.GID) (record attr.MCMemberRecord, exists bool) {
	if g := t.byMGID[mgid]; g != nil {
		return g.record, true
	}
	return record, false
}

// HasMember reports whether a port belongs to a group in any way.
func (t *Table) HasMember(mgid wire.GID, port wire.GUID) bool {
	g := t.byMGID[mgid]
	return g != nil && g.members[port].state != 0
}

// Members returns the ports that the tree of an MLID must connect, in no particular order. As in OpenSM, those that only send are among them.
func (t *Table) Members(mlid wire.LID) []wire.GUID {
	if g := t.byMLID[mlid-wire.FirstMulticastLID]; g != nil {
		return slices.AppendSeq(make([]wire.GUID, 0, len(g.members)), maps.Keys(g.members))
	}
	return nil
}

// HasChanges reports whether [Table.TakeChanges] would return any.
func (t *Table) HasChanges() bool { return len(t.changed) > 0 }

// TakeChanges returns the MLIDs that have gained or lost a member since the last call.
func (t *Table) TakeChanges() []wire.LID {
	defer clear(t.changed)
	return slices.Sorted(maps.Keys(t.changed))
}

// ChangeAll counts every group that has members among the changes, for when the cables have changed.
func (t *Table) ChangeAll() {
	for _, g := range t.byMLID {
		if g != nil && len(g.members) > 0 {
			t.changed[g.record.MLID] = true
		}
	}
}

// inOrder returns the groups in order of MGID.
func (t *Table) inOrder() []*group {
	return slices.SortedFunc(maps.Values(t.byMGID), func(a, b *group) int { return bytes.Compare(a.record.MGID[:], b.record.MGID[:]) })
}
