package attr

import "github.com/ibfab/ibfab/fabric/wire"

// JoinState holds the ways in which a port belongs to a multicast group.
type JoinState uint8

// The ways to belong to a group.
const (
	FullMember         JoinState = 1 << iota // It sends and receives, and keeps the group in being.
	NonMember                                // It sends and receives.
	SendOnlyNonMember                        // It only sends.
	SendOnlyFullMember                       // It only sends, and keeps the group in being.
)

// IsFull reports whether a port in this state may create a group, and keeps it in being.
func (s JoinState) IsFull() bool { return s&(FullMember|SendOnlyFullMember) != 0 }

// Receives reports whether a port in this state wants the group's packets.
func (s JoinState) Receives() bool { return s&(FullMember|NonMember) != 0 }

// Components of an [MCMemberRecord].
const (
	MemberMGID = 1 << iota
	MemberPortGID
	MemberQKey
	MemberMLID
	MemberMTUSelector
	MemberMTU
	MemberTrafficClass
	MemberPKey
	MemberRateSelector
	MemberRate
	MemberLifeSelector
	MemberLife
	MemberSL
	MemberFlowLabel
	MemberHopLimit
	MemberScope
	MemberJoinState
	MemberProxyJoin

	// MemberToJoin are those that every join and leave must give.
	MemberToJoin = MemberMGID | MemberPortGID | MemberJoinState
	// MemberToCreate are those that a join must give to create a group.
	MemberToCreate = MemberToJoin | MemberQKey | MemberTrafficClass | MemberPKey | MemberSL | MemberFlowLabel

	MemberMTUAndSelector  = MemberMTU | MemberMTUSelector
	MemberRateAndSelector = MemberRate | MemberRateSelector
)

// MCMemberRecord describes a multicast group, and one port's membership of it.
type MCMemberRecord struct {
	MGID, PortGID wire.GID
	QKey          wire.QKey
	MLID          wire.LID
	MTUSelector   Selector
	MTU           wire.MTU
	TrafficClass  uint8
	PKey          wire.PKey
	RateSelector  Selector
	Rate          PathRate
	LifeSelector  Selector
	Life          wire.TimeCode
	SL            wire.SL
	FlowLabel     uint32
	HopLimit      uint8
	Scope         wire.Scope
	JoinState     JoinState
	ProxyJoin     bool // Another port has asked on this one's behalf.
}

// Size implements [Record].
func (*MCMemberRecord) Size() int { return 56 }

func (r *MCMemberRecord) layout(c *codec) {
	c.octets(r.MGID[:])
	c.octets(r.PortGID[:])
	field(c, &r.QKey, 32)
	field(c, &r.MLID, 16)
	field(c, &r.MTUSelector, 2)
	field(c, &r.MTU, 6)
	field(c, &r.TrafficClass, 8)
	field(c, &r.PKey, 16)
	field(c, &r.RateSelector, 2)
	field(c, &r.Rate, 6)
	field(c, &r.LifeSelector, 2)
	field(c, &r.Life, 6)
	field(c, &r.SL, 4)
	field(c, &r.FlowLabel, 20)
	field(c, &r.HopLimit, 8)
	field(c, &r.Scope, 4)
	field(c, &r.JoinState, 4)
	c.flag(&r.ProxyJoin)
	c.reserved(23)
}

// PortsPerMask is how many ports one entry of a [MulticastBlock] covers.
const PortsPerMask = 16

// MulticastModifier returns the modifier for a block of a switch's multicast table. The position counts ports in sixteens.
func MulticastModifier(block, position int) uint32 { return uint32(position)<<28 | uint32(block) }

// MulticastRecord is a MulticastForwardingTableRecord: a block of a switch's multicast table.
type MulticastRecord struct {
	LID      wire.LID
	Position uint8
	Block    uint16
	Masks    MulticastBlock
}

// MulticastRecordReserved are the components of a [MulticastRecord] that hold nothing.
const MulticastRecordReserved = 1<<2 | 1<<4

// Size implements [Record].
func (*MulticastRecord) Size() int { return 72 }

func (r *MulticastRecord) layout(c *codec) {
	field(c, &r.LID, 16)
	field(c, &r.Position, 4)
	c.reserved(3)
	field(c, &r.Block, 9)
	c.reserved(32)
	c.joined(len(r.Masks))
	r.Masks.layout(c)
}
