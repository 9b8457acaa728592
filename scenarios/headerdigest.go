package scenarios

import (
	"encoding/binary"
	"hash/fnv"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
)

// digestHeaders gives the digest of a run with real programs. It leaves out what follows a MAD's common header,
// because tools such as osmtest send uninitialised memory there, which differs although the run is the same.
func digestHeaders(f *fabric.Fabric) func() fabric.Digest {
	hash := fnv.New64a()
	var record []byte
	f.Observe(fabric.On(fabric.Tx, fabric.Rx, fabric.Drop), func(e *fabric.Event) {
		p := e.Packet
		record = record[:0]
		for _, word := range [...]uint64{
			uint64(e.At), uint64(e.Node), uint64(e.Port), uint64(e.Kind), uint64(e.SLID), uint64(e.DLID), uint64(e.SL), uint64(e.QP),
			uint64(p.BTH.Opcode), uint64(p.BTH.PKey), uint64(p.BTH.PSN), uint64(p.Size()),
		} {
			record = binary.LittleEndian.AppendUint64(record, word)
		}
		if e.MAD != nil {
			record = append(record, e.MAD[:wire.MADHeaderSize]...)
		}
		hash.Write(record)
	})
	return func() fabric.Digest { return fabric.Digest(hash.Sum64()) }
}
