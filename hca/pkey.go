package hca

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
	"github.com/ibfab/ibfab/sim"
)

// PKeyCacheConfig says how the driver knows its ports' P_Key tables. With the zero value it reads them once, and
// keeps its copies exact by watching the Sets that it passes to the device.
//
// The driver needs a key for each MAD that it posts. Other QPs hold an index, which the device looks up in the
// table itself, as it does to check each packet that arrives.
type PKeyCacheConfig struct {
	// Off makes each look-up a device command, which the host waits for.
	Off bool
	// Lag is how long after a Set the cache follows it and the change is announced. A port that becomes active catches up at once.
	Lag sim.Duration
}

// ErrNoPKey is wrapped by the error of a look-up for a port, index or partition that is not there.
var ErrNoPKey = errors.New("hca: no such P_Key")

// QueryPKey returns the key in a slot of a port's table, which is 0 if the slot is empty.
func (h *HCA) QueryPKey(port wire.PortNum, index uint16) (wire.PKey, error) {
	if err := h.checkPKeyPort(port); err != nil {
		return 0, err
	}
	if slots := sma.PKeyCapacity(h.node.Spec(), port); int(index) >= slots {
		return 0, fmt.Errorf("%w: the table of port %d has slots 0 to %d, and no %d", ErrNoPKey, port, slots-1, index)
	}
	if h.config.PKeyCache.Off {
		block, err := madInterface(h.madCommand).pkeyBlock(new(exchange), port, int(index/attr.PKeysPerBlock))
		return block[index%attr.PKeysPerBlock], err
	}
	cache, err := h.cachedPKeys(port)
	if err != nil {
		return 0, err
	}
	return cache[index], nil
}

// FindPKey returns the slot of a port's table that has a key's partition, a full member's rather than a limited one's.
func (h *HCA) FindPKey(port wire.PortNum, key wire.PKey) (index uint16, err error) {
	table, err := h.PKeys(port)
	if err != nil {
		return 0, err
	}
	index, ok := attr.MatchPKey(table, key|wire.FullMember)
	if !ok {
		return 0, fmt.Errorf("%w: port %d is not in partition %v", ErrNoPKey, port, key.Partition())
	}
	return index, nil
}

// PKeys returns a copy of a port's whole table, as the driver knows it.
func (h *HCA) PKeys(port wire.PortNum) ([]wire.PKey, error) {
	if err := h.checkPKeyPort(port); err != nil {
		return nil, err
	}
	if h.config.PKeyCache.Off {
		return madInterface(h.madCommand).readPKeys(port)
	}
	cache, err := h.cachedPKeys(port)
	return slices.Clone(cache), err
}

// ReloadPKeys has the driver read its tables afresh, as at its start.
// It is for those who install a table in a port without an SMP, which the driver cannot see.
func (h *HCA) ReloadPKeys() { h.ports.caches, h.ports.lagging = nil, nil }

func (h *HCA) checkPKeyPort(port wire.PortNum) error {
	if !h.hasPort(port) {
		return fmt.Errorf("%w: %v has no port %d", ErrNoPKey, h.node.Spec(), port)
	}
	return nil
}

// cachedPKeys fills the cache of a port at its first use, so that a host that never needs one costs nothing.
// That comes before any Set and takes no host time, so all is as if the driver had done it at its start.
func (h *HCA) cachedPKeys(port wire.PortNum) (cache pkeyCache, err error) {
	if h.ports.caches == nil {
		h.ports.caches = make([]pkeyCache, h.node.Spec().NumPorts()+1)
	}
	if h.ports.caches[port] == nil {
		h.ports.caches[port], err = madInterface(h.startUpCommand).readPKeys(port)
	}
	return h.ports.caches[port], err
}

func (h *HCA) startUpCommand(port wire.PortNum, from mad.Address, m, reply *wire.MAD) mad.Verdict {
	h.commands++
	return h.SMA().Process(port, from, m, reply)
}
