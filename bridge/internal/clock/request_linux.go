package clock

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ibfab/ibfab/bridge/internal/spin"
)

// serve answers a request of the process that has the turn. It returns false if the request is not well formed.
func (p *process) serve(r request) bool {
	c := p.clock
	switch r.op {
	case opIdle:
		p.idle(r)
	case opChild:
		if r.id <= 0 { // Given to kill(2), such an id would stand for many processes.
			return false
		}
		p.yield(reply{value: int64(firstPID) + int64(len(c.real))})
		c.add(r.id, p.job, p)
	case opKill:
		p.yield(reply{})
		p.answer.value = int64(p.kill(r.id, unix.Signal(r.signal)))
	case opExec:
		if err := checkProgram(string(r.tail)); err != nil {
			p.job.stop(err)
		} else {
			p.conn.send(reply{})
		}
	case opTimer:
		if r.id < 0 || r.id >= maxTimers {
			return false
		}
		p.conn.send(p.setTimer(r))
	case opRealPID:
		p.conn.send(reply{value: int64(c.realID(r.id))})
	case opSimulatedPID:
		p.conn.send(reply{value: int64(c.simulatedID(r.id))})
	case opSpin:
		p.conn.send(p.conn.proveSpin(r))
	case opWakeAll:
		for _, other := range c.processes {
			other.signalled = true
		}
		p.conn.send(reply{})
	default:
		return false
	}
	return true
}

// idle ends the turn of a process whose threads all wait.
func (p *process) idle(r request) {
	p.job.busy = r.flags&busy != 0
	p.watch.set(r)
	// Counting from now keeps the picoseconds that programs cannot see, so that a sleep lasts just as long as asked.
	now := p.clock.Engine.Now()
	p.wait(min(now.Add((max(r.time, 0) - toNanos(now.Sub(0))).duration()), max(r.resume, now)))
}

// proveSpin answers a thread that has run for a while, and asks whether it spins. If it does, the reply has the
// state that it must take on, and the words of memory that it must wait for.
func (conn *connection) proveSpin(r request) reply {
	var registers spin.Registers
	if _, err := binary.Decode(r.tail, byteOrder, &registers); err != nil || conn.memory == nil {
		return reply{value: notSpinning}
	}
	loop, proved := spin.Prove(registers, conn.memory)
	if !proved {
		return reply{value: notSpinning}
	}
	tail := appendWords(appendWords(nil, loop.General[:]...), loop.IP, loop.Flags, loop.FSBase)
	for _, word := range loop.Words {
		tail = appendWords(tail, word.Address, word.Value)
	}
	return reply{value: int64(len(loop.Words)), tail: tail}
}
