package attr

import (
	"math/bits"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// MatchPKey returns the slot of a table that may talk to the holder of a key: a full member's if there is one.
func MatchPKey(table []wire.PKey, key wire.PKey) (index uint16, ok bool) {
	slot := slices.Index(table, key|wire.FullMember)
	if slot < 0 && key.Full() {
		slot = slices.Index(table, key.Partition())
	}
	return uint16(max(slot, 0)), slot >= 0 && key.Valid()
}

// OpenSMOrder ranks partitions as OpenSM does on a little-endian machine, where it sorts their keys in network byte order.
func OpenSMOrder(key wire.PKey) uint16 { return bits.ReverseBytes16(uint16(key.Partition())) }
