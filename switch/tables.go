package ibswitch

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// tables holds a switch's forwarding tables. Its exported methods are how the SMA reads and writes them.
type tables struct {
	// linear has the exit port for each LID up to LinearFDBTop.
	linear []wire.PortNum
	// written has every entry that an SMP has written, even above LinearFDBTop, and begins with linear.
	// It is nil while linear is shared with the plan that it came from.
	written []wire.PortNum
	multicastTable
	// linearWritten, if not nil, is called when an SMP writes to the linear table or changes its size.
	linearWritten func()
}

// Forwarding returns the linear forwarding table: the exit port for each LID up to LinearFDBTop.
func (t *tables) Forwarding() []wire.PortNum { return t.linear }

// SetForwarding installs a whole linear forwarding table without SMPs. The switch copies it only if an SMP changes it.
func (t *tables) SetForwarding(table []wire.PortNum) { t.linear, t.written = table, nil }

// SetLinearTop sets the highest LID that is forwarded.
func (t *tables) SetLinearTop(top wire.LID) {
	if size := int(top) + 1; size != len(t.linear) {
		t.linear = t.writable(size)[:size]
	}
}

// LinearBlock returns the entries of the linear table from a LID on.
func (t *tables) LinearBlock(first wire.LID) (block attr.LinearBlock) {
	table := t.written
	if table == nil {
		table = t.linear
	}
	for i := copy(block[:], table[min(int(first), len(table)):]); i < len(block); i++ {
		block[i] = wire.NoPort
	}
	return block
}

// SetLinearBlock writes the entries of the linear table from a LID on.
func (t *tables) SetLinearBlock(first wire.LID, block attr.LinearBlock) {
	copy(t.writable(int(first) + len(block))[first:], block[:])
}

// writable returns the switch's own copy of the linear table, with at least so many entries.
func (t *tables) writable(size int) []wire.PortNum {
	if t.linearWritten != nil {
		t.linearWritten()
	}
	if t.written == nil {
		t.written = slices.Clone(t.linear)
	}
	for t.written = slices.Grow(t.written, max(0, size-len(t.written))); len(t.written) < size; {
		t.written = append(t.written, wire.NoPort)
	}
	t.linear = t.written[:len(t.linear)]
	return t.written
}
