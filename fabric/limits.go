package fabric

import "github.com/ibfab/ibfab/fabric/wire"

// MTU returns the port's NeighborMTU, which is the largest payload that it sends. At power-on it is 4096 bytes.
func (p *Port) MTU() wire.MTU {
	if p.flags&limitsMTU == 0 {
		return wire.MTU4096
	}
	return p.mtu
}

// SetMTU sets what [Port.MTU] returns. The port discards any longer packet that it is given from now on.
func (p *Port) SetMTU(mtu wire.MTU) {
	p.mtu = mtu
	p.setFlag(limitsMTU, mtu < wire.MTU4096)
}

func (p *Port) exceedsMTU(packet *Packet) bool {
	return p.flags&limitsMTU != 0 && packet.Len() > p.mtu.Bytes()
}

// OperationalVLs returns how many data lanes the port uses, from VL 0. At power-on it uses all 15.
func (p *Port) OperationalVLs() int { return int(p.operationalVLs) }

// SetOperationalVLs sets what [Port.OperationalVLs] returns. The port discards packets whose service level is mapped
// to any other data lane, and packets that arrive on one.
func (p *Port) SetOperationalVLs(count int) {
	p.operationalVLs = uint8(count)
	p.setFlag(limitsLanes, count < int(wire.VL15))
	p.review()
}

// operates reports whether a lane is VL 15 or one of the port's operational data lanes.
func (p *Port) operates(vl wire.VL) bool {
	return p.flags&limitsLanes == 0 || uint8(vl) < p.operationalVLs || vl == wire.VL15
}

// HOQLife returns how long a packet may wait at the head of a lane before it is dropped,
// and after how many such drops in a row the lane stalls, or 0.
func (p *Port) HOQLife() (life wire.TimeCode, stallCount uint8) { return p.hoqLife, p.stallCount }

// SetHOQLife sets what [Port.HOQLife] returns. At power-on the life is unlimited.
func (p *Port) SetHOQLife(life wire.TimeCode, stallCount uint8) {
	p.hoqLife, p.stallCount = life, stallCount
	p.reviewWatchdog()
}

// SwitchLife returns how long a packet on a data lane may wait in a switch, anywhere in its queue, before it is dropped.
func (n *Node) SwitchLife() wire.TimeCode { return n.switchLife }

// SetSwitchLife sets what [Node.SwitchLife] returns. At power-on the life is unlimited.
func (n *Node) SetSwitchLife(life wire.TimeCode) {
	n.switchLife = life
	for i := range n.ports {
		n.ports[i].reviewWatchdog()
	}
}
