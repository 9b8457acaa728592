package fabric

import "github.com/ibfab/ibfab/fabric/wire"

// PresetSent has a lane that is in use count as if it had sent so many packets of no bytes.
func (p *Port) PresetSent(vl wire.VL, packets int64) {
	p.sendLane(vl).sent = sentTraffic(packets << sentShift)
}

// OverfillBuffer takes all room of a lane that is in use, without the far end's knowing.
func (p *Port) OverfillBuffer(vl wire.VL) { p.receiveLane(vl).used = p.capacity }
