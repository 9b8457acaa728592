package sm

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// setPKeys sets the table of an end port, and of the switch port that faces it.
func (s *sweep) setPKeys(end *port) {
	s.readPKeys(end, func() {
		table := s.subnet.planned.PKeys(end.endpoint())
		_, fixed := s.settings.FixedPKeys[end.guid]
		if !fixed {
			table = end.placeKeys(table)
		}
		// The switch goes first, so that a host never holds a new key which its switch would still refuse.
		own := func() {
			if !fixed {
				s.writePKeys(end, table, func() {})
			}
		}
		if far := end.far; far != nil && far.node.isSwitch() {
			s.readPKeys(far, func() { s.writePKeys(far, compact(table, far.pkeyCapacity()), own) })
		} else {
			own()
		}
	})
}

// compact closes the gaps in a table if it is too long with them.
func compact(table []wire.PKey, capacity int) []wire.PKey {
	if len(table) <= capacity {
		return table
	}
	return slices.DeleteFunc(slices.Clone(table), func(key wire.PKey) bool { return !key.Valid() })
}

// placeKeys returns a table that holds the wanted keys, the first of them in slot 0. Programs remember a key by its index, so a
// partition keeps its slot, and gets it back after an absence. A new one takes a slot that was never used, while there is any.
func (p *port) placeKeys(wanted []wire.PKey) []wire.PKey {
	if len(wanted) == 0 {
		return nil
	}
	if p.slots == nil {
		for _, key := range p.pkeys {
			p.slots = append(p.slots, key.Partition())
		}
	}
	table := make([]wire.PKey, len(p.slots))
	place := func(slot int, key wire.PKey) {
		if old := slices.Index(p.slots, key.Partition()); old >= 0 {
			p.slots[old] = 0
		}
		table[slot], p.slots[slot] = key, key.Partition()
	}
	place(0, wanted[0])
	var newKeys []wire.PKey
	for _, key := range wanted[1:] {
		if slot := slices.Index(p.slots, key.Partition()); slot >= 0 {
			table[slot] = key
		} else {
			newKeys = append(newKeys, key)
		}
	}
	for _, key := range newKeys {
		slot := slices.Index(p.slots, 0)
		if slot < 0 {
			slot = slices.Index(table, 0)
		}
		place(slot, key)
	}
	for len(table) > 0 && table[len(table)-1] == 0 {
		table = table[:len(table)-1]
	}
	return table
}

func pkeyModifier(p *port, block int) uint32 {
	if p.isEnd() {
		return attr.PKeyModifier(0, block)
	}
	return attr.PKeyModifier(p.number, block)
}

// readPKeys reads a port's table unless it is known, and then calls next.
func (s *sweep) readPKeys(p *port, next func()) {
	if p.pkeys != nil || p.pkeyCapacity() == 0 {
		next()
		return
	}
	blocks := make([]attr.PKeyBlock, blocksFor(p.pkeyCapacity(), attr.PKeysPerBlock))
	left := len(blocks)
	for i := range blocks {
		s.get(p.end(), wire.AttrPKeyTable, pkeyModifier(p, i), &blocks[i], func() {
			if left--; left > 0 {
				return
			}
			for _, block := range blocks {
				p.pkeys = append(p.pkeys, block[:]...)
			}
			p.pkeys = p.pkeys[:p.pkeyCapacity()]
			next()
		})
	}
}

// writePKeys writes the blocks of a known table that differ from the wanted one, and then calls next.
func (s *sweep) writePKeys(p *port, wanted []wire.PKey, next func()) {
	held := p.pkeys
	table := make([]wire.PKey, len(held))
	copy(table, wanted)
	if slices.Equal(table, held) {
		next()
		return
	}
	p.pkeys = nil // It is not known until every Set is answered.
	pending := 0
	for i := range blocksFor(len(table), attr.PKeysPerBlock) {
		if slices.Equal(blockOf(table, i), blockOf(held, i)) {
			continue
		}
		var block attr.PKeyBlock
		copy(block[:], blockOf(table, i))
		pending++
		s.set(p.end(), wire.AttrPKeyTable, pkeyModifier(p, i), &block, func([]byte) {
			if pending--; pending == 0 {
				p.pkeys = table
				next()
			}
		})
	}
}

// blockOf returns the part of a table that belongs in a block. It is short, or empty, at the table's end.
func blockOf(table []wire.PKey, block int) []wire.PKey {
	return table[min(block*attr.PKeysPerBlock, len(table)):min((block+1)*attr.PKeysPerBlock, len(table))]
}
