package mad

import "github.com/ibfab/ibfab/fabric/wire"

// Address names a remote QP, and the way to it from a local port. The MAD layer, the verbs and the adapter all use it.
// The address that a packet came from is also where to send the answer.
type Address struct {
	LID       wire.LID
	QP        wire.QPN
	SL        wire.SL
	PKeyIndex uint16 // A slot of the local port's table.
	PathBits  uint8  // Which of the local port's LIDs is used, if its LMC is above 0.
	// Port is the local port. For a MAD that has arrived, it is the port that it came in by. Agents that send need not
	// set it: [Device.Post] gets the exit port of an SMP on a directed route, and 0 for whatever goes by LID.
	Port wire.PortNum
	// GRH is the global route header, or nil for a local route. It must not change once it is used, and no SMP can have one.
	// Its SGID is one of the local port's GIDs, or zero for the first. For a MAD that has arrived with a GRH,
	// it is the header for the answer: see [wire.GRH.Reply].
	GRH *wire.GRH
}

// Equal reports whether two addresses are the same. Unlike ==, it compares the contents of their GRHs.
func (a Address) Equal(other Address) bool {
	if a.GRH != nil && other.GRH != nil && *a.GRH == *other.GRH {
		a.GRH = other.GRH
	}
	return a == other
}

// LRH returns the local route header of a packet that goes to the address from a source LID.
func (a Address) LRH(source wire.LID) wire.LRH { return wire.LRH{SL: a.SL, DLID: a.LID, SLID: source} }

// MADHeaders returns the headers of a MAD that a port's QP0 or QP1 sends to the address.
// The caller has looked up the source LID and the P_Key, by the address's path bits and index.
func (a Address) MADHeaders(from wire.QPN, source wire.LID, pkey wire.PKey) wire.Headers {
	h := wire.Headers{
		LRH:  a.LRH(source),
		GRH:  a.GRH,
		BTH:  wire.BTH{Opcode: wire.Datagram, PKey: pkey, DestQP: a.QP},
		DETH: wire.DETH{QKey: wire.QP1QKey, SourceQP: from},
	}
	if from == wire.QP0 {
		h.LRH.VL, h.BTH.DestQP, h.DETH.QKey = wire.VL15, wire.QP0, 0
		if a.LID == wire.PermissiveLID {
			h.LRH.SLID = wire.PermissiveLID
		}
	}
	return h
}
