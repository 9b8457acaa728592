package clock

import (
	"slices"

	"github.com/ibfab/ibfab/bridge/internal/spin"
)

// memoryWatch says which writes of the device an idle process wants to hear of.
type memoryWatch struct {
	// messages is set if a thread polls. What it looks at is not known, so any whole message or completion counts.
	messages bool
	// words are those that threads spin on, and those of the shared locks that they wait for.
	words []spin.Word
}

func (w *memoryWatch) set(r request) {
	w.messages, w.words = r.flags&idling != 0, w.words[:0]
	for rest := r.tail; len(rest) >= spin.WordSize; rest = rest[spin.WordSize:] {
		w.words = append(w.words, spin.Word{Address: byteOrder.Uint64(rest)})
	}
}

func (w *memoryWatch) clear() { w.messages, w.words = false, w.words[:0] }

func (w *memoryWatch) covers(address uint64, size int) bool {
	return slices.ContainsFunc(w.words, func(word spin.Word) bool {
		return word.Address+spin.WordSize > address && word.Address < address+uint64(size)
	})
}

// word reads the process's memory.
func (conn *connection) word(address uint64) spin.Word {
	var value [spin.WordSize]byte
	_, _ = conn.memory.ReadAt(value[:], int64(address)) // A word that cannot be read counts as 0.
	return spin.Word{Address: address, Value: byteOrder.Uint64(value[:])}
}

// watchSharedMemory follows a turn. It notes what the words hold that the process now spins on, and ends the spins of
// other processes on its node whose words it has changed.
func (c *Clock) watchSharedMemory(writer *process) {
	for i, word := range writer.watch.words {
		writer.watch.words[i] = writer.conn.word(word.Address)
	}
	for _, p := range c.processes {
		changed := func(word spin.Word) bool { return p.conn.word(word.Address) != word }
		if p != writer && p.node == writer.node && slices.ContainsFunc(p.watch.words, changed) {
			p.deadline = c.Engine.Now()
		}
	}
}

// Wrote says that bytes from the device have just landed in the memory of a process. They are final if they are a
// completion or the end of an RDMA write. A thread that polls, or spins on those bytes, goes on at this very time.
// It may be called from a node's event.
func (c *Clock) Wrote(realPID int, address uint64, size int, final bool) {
	p := c.findReal(realPID)
	if p == nil {
		return
	}
	if final {
		p.job.spent = 0 // A program that gets messages is not stuck, however long it polls.
	}
	heard := final && p.watch.messages
	if heard || p.watch.covers(address, size) {
		p.answer.written = p.answer.written || heard
		p.deadline = c.Engine.Now()
		c.runSoon()
	}
}
