package steps

import (
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"math"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
)

// DigestWithPrograms starts the digest of a run that has real programs, and returns what reads it.
//
// Tools such as osmtest send uninitialised memory in the unused fields of a MAD, which may differ although the run is
// the same. So unlike the fabric's own digest, this one leaves out the bytes that come from a program.
func (r *Run) DigestWithPrograms() func() fabric.Digest {
	hash, castagnoli, sent := fnv.New64a(), crc32.MakeTable(crc32.Castagnoli), &programsOf(r).sent
	var record []byte
	r.Bed.Fabric().Observe(fabric.On(fabric.Tx, fabric.Rx, fabric.Drop), func(e *fabric.Event) {
		p := e.Packet
		record = record[:0]
		payload := p.Payload()
		if e.MAD != nil {
			record, payload = append(record, e.MAD[:wire.MADHeaderSize]...), sent.modelsPart(p.Origin(), e.MAD)
		}
		for _, word := range [...]uint64{
			uint64(e.At), uint64(e.Node), uint64(e.Port), uint64(e.Kind), uint64(e.SLID), uint64(e.DLID), uint64(e.SL), uint64(e.QP),
			uint64(p.BTH.Opcode), uint64(p.BTH.PKey), uint64(p.BTH.PSN), uint64(p.Size()), uint64(crc32.Checksum(payload, castagnoli)),
		} {
			record = binary.LittleEndian.AppendUint64(record, word)
		}
		hash.Write(record)
	})
	return func() fabric.Digest { return fabric.Digest(hash.Sum64()) }
}

// messageKey is what the packets of one message have in common.
type messageKey struct {
	tid      wire.TID
	sender   topo.NodeIndex
	class    wire.Class
	response bool
}

// anySender is in the key of a message whose sender the packet at hand does not show.
const anySender topo.NodeIndex = math.MaxInt32

// sentMessages remembers the messages that programs have sent. To bound its memory it forgets the older half whenever
// the newer is full, by when those messages have long left the fabric.
type sentMessages struct{ newer, older map[messageKey]bool }

func (s *sentMessages) add(sender topo.NodeIndex, m *wire.MAD) {
	const halfSize = 1 << 18
	if s.newer == nil || len(s.newer) >= halfSize {
		s.older, s.newer = s.newer, map[messageKey]bool{}
	}
	s.newer[messageKey{m.TID(), sender, m.Class(), m.IsResponse()}] = true
	s.newer[messageKey{m.TID(), anySender, m.Class(), m.IsResponse()}] = true
}

func (s *sentMessages) has(key messageKey) bool { return s.newer[key] || s.older[key] }

// modelsPart returns those bytes behind a MAD's common header that no program has supplied.
func (s *sentMessages) modelsPart(origin topo.NodeIndex, m *wire.MAD) []byte {
	if m.Class() == wire.ClassSubnDirected { // Each switch on the route sends it anew.
		origin = anySender
	}
	switch {
	case s.has(messageKey{m.TID(), origin, m.Class(), m.IsResponse()}):
		return nil
	case !s.has(messageKey{m.TID(), anySender, m.Class(), !m.IsResponse()}):
		return m[wire.MADHeaderSize:]

	// This answers a program. An agent copies the request and replaces the attribute, unless it refuses the request.
	case m.Status()&^wire.StatusReturning != 0:
		return nil
	case m.Class().IsSubn():
		return m.SMPData()[:]
	case m.Class() == wire.ClassPerf:
		return m.PerfData()[:]
	}
	return m[m.Class().DataOffset():]
}
