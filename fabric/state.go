package fabric

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
)

// TrainingTime is how long a link stays down when a port retrains it. Real links take seconds.
const TrainingTime = 100 * sim.Microsecond

// State returns the port's logical state.
func (p *Port) State() wire.PortState { return p.state }

// PhysState returns the state of the port's physical layer.
func (p *Port) PhysState() wire.PhysState {
	switch {
	case p.state != wire.PortDown:
		return wire.PhysLinkUp
	case p.disabled:
		return wire.PhysDisabled
	}
	return wire.PhysPolling
}

// SetState moves a port whose link is up to Init, Armed or Active. Only a change of the link enters or leaves Down.
func (p *Port) SetState(state wire.PortState) {
	if p.state != wire.PortDown && state != p.state && state >= wire.PortInit && state <= wire.PortActive {
		p.enter(state)
	}
}

func (p *Port) enter(state wire.PortState) {
	p.setState(state)
	p.node.Emit(Event{Kind: PortState, Port: p.number, State: state})
	if changed := p.node.hooks.StateChanged; changed != nil {
		changed(p)
	}
}

// Enabled returns the widths and speeds that the port may train to. An empty set stands for all.
func (p *Port) Enabled() (wire.WidthSet, wire.SpeedSet) { return p.widths, p.speeds }

// SetEnabled sets what [Port.Enabled] returns. It counts when the link next trains.
func (p *Port) SetEnabled(widths wire.WidthSet, speeds wire.SpeedSet) {
	p.widths, p.speeds = widths, speeds
}

// Retrain takes the link down at both ends after [sim.StopNotice]. After [TrainingTime] it comes up again, if it may.
func (p *Port) Retrain() {
	f := p.node.fabric
	p.node.sim.RequestStop(sim.StopNotice, func() {
		f.takeDown(p)
		f.engine.At(f.engine.Now().Add(TrainingTime), func() { f.settle(p) })
	})
}

// Disable takes the link down as [Port.Retrain] does, and keeps it down.
func (p *Port) Disable() {
	p.disabled = true
	p.Retrain()
}

// Enable lets a disabled port train again.
func (p *Port) Enable() {
	if p.disabled {
		p.disabled = false
		p.Retrain()
	}
}
