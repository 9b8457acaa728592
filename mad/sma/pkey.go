package sma

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// Slots in a P_Key table. An SM reads every block of every port in its first sweep, so the many ports of switches
// have fewer than those of hosts.
const (
	hostPKeys        = 128
	managementPKeys  = 32
	enforcementPKeys = 64
)

// PKeyCapacity returns the number of slots in the P_Key table of a port.
func PKeyCapacity(node *topo.Node, port wire.PortNum) int {
	switch {
	case node.Type() != wire.Switch:
		return hostPKeys
	case port == 0:
		return managementPKeys
	}
	return enforcementPKeys
}

// MatchPKey returns the slot of a table that may talk to the holder of a key: a full member's if there is one.
func MatchPKey(table []wire.PKey, key wire.PKey) (index uint16, ok bool) {
	slot := slices.Index(table, key|wire.FullMember)
	if slot < 0 && key.Full() {
		slot = slices.Index(table, key.Partition())
	}
	return uint16(max(slot, 0)), slot >= 0 && key.Valid()
}

func (a *Agent) servePKeys(r *request) wire.MADStatus {
	p, first := a.tableOwner(r, r.m.Modifier()>>16), int(r.m.Modifier()&0xffff)*wire.PKeysPerBlock
	if p == nil || first >= PKeyCapacity(a.node.Spec(), p.Number()) {
		return wire.StatusInvalidField
	}
	var block wire.PKeyBlock
	if r.set {
		block.Decode(r.given)
		p.SetPKeys(withBlock(p.PKeys(), first, block[:]))
	} else if readBlock(block[:], p.PKeys(), first) == 0 {
		return success // The reply is zeros already.
	}
	block.Encode(r.reply)
	return success
}
