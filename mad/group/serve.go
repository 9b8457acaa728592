package group

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// signatureSA marks the MGIDs that the SA makes up.
const signatureSA = 0xa01b

// Change serves a Set, which joins a group and may create it, or a Delete, which leaves one.
// It returns the record to answer with, or the status of a refusal.
func (t *Table) Change(method wire.Method, r Request, requester Port) (attr.MCMemberRecord, wire.MADStatus) {
	var status wire.MADStatus
	switch {
	case !r.gives(attr.MemberToJoin):
		status = wire.StatusInsufficientComponents
	case !r.hasValidCodes():
		status = wire.StatusRequestInvalid
	case r.PortGID.Prefix() != wire.DefaultGIDPrefix:
		status = wire.StatusInvalidGID
	case method == wire.MethodDelete:
		status = t.leave(&r, requester)
	default:
		status = t.join(&r, requester)
	}
	return exact(r.MCMemberRecord), status
}

func (r *Request) hasValidCodes() bool {
	return (!r.gives(attr.MemberRateAndSelector) || r.Rate.Rank() >= 0) && (!r.gives(attr.MemberMTUAndSelector) || r.MTU.Valid())
}

// join turns the request's record into the answer, if it succeeds.
func (t *Table) join(r *Request, requester Port) wire.MADStatus {
	port, known := t.FindPort(r.PortGID.GUID())
	proxy := port.GUID != requester.GUID
	if !known || proxy && !sharePartition(port, requester) || r.gives(attr.MemberPKey) && !r.PKey.Valid() {
		return wire.StatusRequestInvalid
	}
	g := t.byMGID[r.MGID]
	if g == nil {
		var status wire.MADStatus
		if g, status = t.create(*r, port); status != 0 {
			return status
		}
		defer t.dissolveIfUnused(g) // Its creator may yet be refused.
	} else if !r.agreesWith(&g.record) {
		return wire.StatusRequestInvalid
	}
	m, isMember := g.members[port.GUID]
	if r.JoinState == 0 || !r.admits(&g.record) || port.Unfit(&g.record) != "" || isMember && !g.mayChange(port.GUID, requester) {
		return wire.StatusRequestInvalid
	}
	m.state, m.proxy = m.state|r.JoinState, m.proxy || proxy && !isMember
	t.setState(g, port.GUID, m)
	answer := g.record
	answer.PortGID, answer.JoinState, answer.ProxyJoin = r.PortGID, m.state, r.ProxyJoin
	r.MCMemberRecord = answer
	return 0
}

func sharePartition(a, b Port) bool {
	return slices.ContainsFunc(a.Keys, func(key wire.PKey) bool { return slices.ContainsFunc(b.Keys, key.Matches) })
}

func (p Port) rateRank() int { return attr.PathRateOf(p.Info.Rate()).Rank() }

// Unfit says why the port cannot be a member of a group, or is empty if it can.
func (p Port) Unfit(group *attr.MCMemberRecord) string {
	switch {
	case !p.HasKey(group.PKey):
		return "the port is not in the group's partition"
	case p.Info.NeighborMTU < group.MTU:
		return "the port's MTU is below the group's"
	case p.rateRank() < group.Rate.Rank():
		return "the port's link is slower than the group's rate"
	}
	return ""
}

// mayChange reports whether a requester may change a member's state. A port that has joined by itself keeps that right to itself.
func (g *group) mayChange(member wire.GUID, requester Port) bool {
	if g.members[member].proxy {
		return requester.HasKey(g.record.PKey)
	}
	return requester.GUID == member
}

// agreesWith reports whether a group has the keys and the header fields that the request gives.
func (r *Request) agreesWith(group *attr.MCMemberRecord) bool {
	agrees := func(component uint64, same bool) bool { return same || !r.gives(component) }
	return agrees(attr.MemberQKey, r.QKey == group.QKey) &&
		agrees(attr.MemberPKey, r.PKey.Partition() == group.PKey.Partition() && (r.PKey|group.PKey).Full()) &&
		agrees(attr.MemberTrafficClass, r.TrafficClass == group.TrafficClass) &&
		agrees(attr.MemberSL, r.SL == group.SL) &&
		agrees(attr.MemberFlowLabel, r.FlowLabel == group.FlowLabel) &&
		agrees(attr.MemberHopLimit, r.HopLimit == group.HopLimit)
}

// admits reports whether a group's MTU and rate meet the request's selectors.
func (r *Request) admits(group *attr.MCMemberRecord) bool {
	return (!r.gives(attr.MemberMTUSelector) || r.MTUSelector.Admits(int(group.MTU), int(r.MTU))) &&
		(!r.gives(attr.MemberRateSelector) || r.RateSelector.Admits(group.Rate.Rank(), r.Rate.Rank()))
}

// create makes the group that a join asks for, with the highest MTU and rate that the request and the port allow.
func (t *Table) create(r Request, port Port) (*group, wire.MADStatus) {
	switch {
	case !r.JoinState.IsFull():
		return nil, wire.StatusRequestInvalid
	case !r.gives(attr.MemberToCreate):
		return nil, wire.StatusInsufficientComponents
	case r.MGID == wire.GID{}:
		r.MGID = t.newMGID(&r)
	case !isValidMGID(r.MGID), !t.fitsBroadcast(&r):
		return nil, wire.StatusRequestInvalid
	}
	mtu, rank := int(port.Info.NeighborMTU), port.rateRank()
	if r.gives(attr.MemberMTUAndSelector) {
		mtu = r.MTUSelector.Choose(mtu, int(r.MTU))
	}
	if r.gives(attr.MemberRateAndSelector) {
		rank = r.RateSelector.Choose(rank, r.Rate.Rank())
	}
	if r.MTU = wire.MTU(mtu); !r.MTU.Valid() || rank < 0 {
		return nil, wire.StatusRequestInvalid
	}
	r.Rate = attr.PathRateOfRank(rank)
	if g := t.add(r.MCMemberRecord); g != nil {
		return g, 0
	}
	return nil, wire.StatusNoResources
}

// newMGID makes up the MGID of a group whose creator has given none. It has the form of OpenSM's, with a count after the subnet's prefix.
func (t *Table) newMGID(r *Request) wire.GID {
	mgid := wire.NewGID(0xff12<<48|signatureSA<<32|wire.DefaultGIDPrefix>>32, 0)
	if r.gives(attr.MemberScope) {
		mgid = mgid.WithScope(r.Scope)
	}
	for {
		binary.LittleEndian.PutUint32(mgid[10:], t.named)
		if t.named++; t.byMGID[mgid] == nil {
			return mgid
		}
	}
}

// isValidMGID reports whether a client may give a new group the MGID.
func isValidMGID(mgid wire.GID) bool {
	const reservedFlags = 0xe0
	return mgid.IsMulticast() &&
		(mgid.IsIPoIB() || mgid[1]&reservedFlags == 0 && (mgid.Signature() != signatureSA || mgid.Scope() != wire.LinkLocal))
}

// fitsBroadcast holds a new group of IPoIB to RFC 4391: its partition must have a broadcast group, whose settings it shares.
func (t *Table) fitsBroadcast(r *Request) bool {
	mgid := wire.BroadcastMGID(0).WithScope(r.MGID.Scope())
	if copy(mgid[4:6], r.MGID[4:6]); !r.MGID.IsIPoIB() || r.MGID == mgid { // The key counts with its membership bit.
		return true
	}
	broadcast := t.byMGID[mgid]
	return broadcast != nil && r.agreesWith(&broadcast.record)
}

// leave puts the state that the port is left with in the request's record, if it succeeds.
func (t *Table) leave(r *Request, requester Port) wire.MADStatus {
	g, port := t.byMGID[r.MGID], r.PortGID.GUID()
	if g == nil || r.JoinState == 0 || r.JoinState&^g.members[port].state != 0 || !g.mayChange(port, requester) {
		return wire.StatusRequestInvalid
	}
	m := g.members[port]
	if m.state &^= r.JoinState; g.full == 0 { // OpenSM keeps no part of a membership then.
		m.state = 0
	}
	t.setState(g, port, m)
	r.Scope, r.JoinState = g.record.Scope, g.members[port].state
	return 0
}

// Find serves a query, and gives offer each record that fits. A requester learns only of the groups of its own partitions.
// A trusted one gets a record for each member, and any other one for each group, without its members.
func (t *Table) Find(r Request, requester Port, trusted bool, offer func(*attr.MCMemberRecord)) wire.MADStatus {
	if !r.hasValidCodes() {
		return wire.StatusRequestInvalid
	}
	groups := []*group{t.byMGID[r.MGID]}
	if !r.gives(attr.MemberMGID) {
		groups = t.inOrder()
	}
	for _, g := range groups {
		if g == nil || !requester.HasKey(g.record.PKey) || !r.fitsGroup(&g.record) {
			continue
		}
		for _, record := range g.records(&r, trusted) {
			if r.gives(attr.MemberScope) && r.Scope != record.Scope || r.gives(attr.MemberJoinState) && r.JoinState != record.JoinState {
				continue
			}
			if !trusted {
				record.PortGID, record.JoinState, record.ProxyJoin = wire.GID{}, 0, false
			}
			offer(&record)
		}
	}
	return 0
}

func (r *Request) fitsGroup(group *attr.MCMemberRecord) bool {
	return r.agreesWith(group) && r.admits(group) &&
		(!r.gives(attr.MemberMLID) || r.MLID == group.MLID) && (!r.gives(attr.MemberProxyJoin) || r.ProxyJoin == group.ProxyJoin)
}

// records returns those of a group that a query is about: of the port that it names, of all members, or of the group itself.
func (g *group) records(r *Request, trusted bool) (records []attr.MCMemberRecord) {
	var ports []wire.GUID
	switch {
	case r.gives(attr.MemberPortGID):
		ports = append(ports, r.PortGID.GUID())
	case trusted:
		ports = slices.Sorted(maps.Keys(g.members))
	default:
		return append(records, g.record)
	}
	for _, port := range ports {
		if m, isMember := g.members[port]; isMember {
			record := g.record
			record.PortGID, record.JoinState, record.ProxyJoin = wire.NewGID(wire.DefaultGIDPrefix, port), m.state, m.proxy
			records = append(records, record)
		}
	}
	return records
}
