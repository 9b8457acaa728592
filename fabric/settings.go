package fabric

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// portSettings is the part of a port that packets seldom touch.
type portSettings struct {
	pkeys          []wire.PKey
	inputLanes     []packedLanes // By input port.
	watchdog       *watchdog
	errors         *errorCounts
	details        *portDetails
	receivedBefore tally                  // What the lanes' counts of received traffic have spilled.
	sentBefore     *[wire.VL15 + 1]volume // The same for sent traffic, by VL.
	vl15Freed      []sim.Time             // When the SMPs that have been dealt with leave the buffer.

	rate       wire.LinkRate // What the link has trained to.
	cableRate  wire.LinkRate // What the cable was made for.
	rateLimit  wire.LinkRate // What the cable can do at present.
	widths     wire.WidthSet // Those enabled; none stands for all.
	speeds     wire.SpeedSet
	hoqLife    wire.TimeCode
	stallCount uint8
	disabled   bool
	cut        bool // By a fault.
}

// LID returns the port's base LID, or 0.
func (p *Port) LID() wire.LID { return p.lid }

// LMC returns how many low bits of a LID the port ignores.
func (p *Port) LMC() uint8 { return p.lmc }

// SetLID sets the addresses of an end port.
func (p *Port) SetLID(base wire.LID, lmc uint8) { p.lid, p.lmc = base, lmc }

// Owns reports whether lid is one of the port's addresses.
func (p *Port) Owns(lid wire.LID) bool { return p.lid != 0 && (lid^p.lid)>>p.lmc == 0 }

// Accepts reports whether a packet is addressed to the port: by one of its LIDs or, on VL 15, by the permissive one.
func (p *Port) Accepts(route *wire.LRH) bool {
	return p.Owns(route.DLID) || route.DLID == wire.PermissiveLID && route.VL == wire.VL15
}

// SourceLID returns the address of the port that path bits choose.
func (p *Port) SourceLID(pathBits uint8) wire.LID { return p.lid | wire.LID(pathBits)&(1<<p.lmc-1) }

var powerOnPKeys = []wire.PKey{wire.DefaultPKey}

// PKeys returns the port's P_Key table, which must not be changed. Slots beyond it are empty.
func (p *Port) PKeys() []wire.PKey { return p.pkeys }

// PKey returns the key in a slot of the port's table, or 0 if that is empty.
func (p *Port) PKey(index uint16) wire.PKey {
	switch {
	case index == 0:
		return p.firstKey
	case int(index) < len(p.pkeys):
		return p.pkeys[index]
	}
	return 0
}

// SetPKeys makes table the port's P_Key table. It is not copied, and must not be changed afterwards.
func (p *Port) SetPKeys(table []wire.PKey) {
	p.pkeys, p.fullKey, p.firstKey = table, 0, 0
	if len(table) > 0 {
		p.firstKey = table[0]
	}
	for _, key := range table {
		if key.Valid() && key.Full() {
			p.fullKey = key
			return
		}
	}
}

// Enforcement returns whether a switch port checks the P_Keys of packets that enter and that leave.
func (p *Port) Enforcement() (inbound, outbound bool) {
	return p.flags&enforcesInbound != 0, p.flags&enforcesOutbound != 0
}

// SetEnforcement sets what [Port.Enforcement] returns.
func (p *Port) SetEnforcement(inbound, outbound bool) {
	p.setFlag(enforcesInbound, inbound)
	p.setFlag(enforcesOutbound, outbound)
}

// AdmitsInbound reports whether a data packet with this key may enter a switch by the port:
// its sender must be a member, and may claim no more membership than it has.
func (p *Port) AdmitsInbound(key wire.PKey) bool {
	return p.flags&enforcesInbound == 0 || p.hasKey(key)
}

func (p *Port) hasKey(key wire.PKey) bool {
	return key.Valid() && (key|wire.FullMember == p.fullKey ||
		slices.Contains(p.pkeys, key) || slices.Contains(p.pkeys, key|wire.FullMember))
}

// AdmitsOutbound reports whether a data packet with this key may leave a switch by the port.
func (p *Port) AdmitsOutbound(key wire.PKey) bool {
	return p.flags&enforcesOutbound == 0 || p.matchesKey(key)
}

func (p *Port) matchesKey(key wire.PKey) bool {
	return key|wire.FullMember == p.fullKey || slices.ContainsFunc(p.pkeys, key.Matches)
}

// packedLanes is a [wire.SLToVL] in one word, with four bits for each service level.
type packedLanes uint64

func packLanes(table wire.SLToVL) (packed packedLanes) {
	for sl, vl := range table {
		packed |= packedLanes(vl&15) << (4 * sl)
	}
	return packed
}

func (l packedLanes) of(sl wire.SL) wire.VL { return wire.VL(l >> (4 * (sl & 15)) & 15) }

func (p *Port) lanesFrom(in wire.PortNum) packedLanes {
	if p.flags&mapsByInput != 0 {
		return p.inputLanes[in]
	}
	return p.slToVL
}

// VL returns the lane on which the port sends its own node's packets of a service level. VL 15 means that it discards them.
func (p *Port) VL(sl wire.SL) wire.VL { return p.VLFrom(0, sl) }

// VLFrom is [Port.VL] for packets that have come in by another port of a switch.
func (p *Port) VLFrom(in wire.PortNum, sl wire.SL) wire.VL {
	if vl := p.lanesFrom(in).of(sl); p.operates(vl) {
		return vl
	}
	return wire.VL15
}

// SLToVL returns the lanes for packets that leave by this port and came in by another. An end node's come from port 0.
func (p *Port) SLToVL(in wire.PortNum) (table wire.SLToVL) {
	for sl := range table {
		table[sl] = p.lanesFrom(in).of(wire.SL(sl))
	}
	return table
}

// SetSLToVL sets the lanes for packets that leave by this port, wherever they came in.
func (p *Port) SetSLToVL(table wire.SLToVL) {
	p.slToVL, p.inputLanes = packLanes(table), nil
	p.setFlag(mapsByInput, false)
}

// SetSLToVLFrom sets the lanes for packets that leave a switch by this port and came in by one other.
func (p *Port) SetSLToVLFrom(in wire.PortNum, table wire.SLToVL) {
	if packLanes(table) == p.lanesFrom(in) {
		return
	}
	if p.inputLanes == nil {
		p.inputLanes = slices.Repeat([]packedLanes{p.slToVL}, len(p.node.ports))
		p.setFlag(mapsByInput, true)
	}
	p.inputLanes[in] = packLanes(table)
}
