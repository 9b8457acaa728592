package sma

import (
	"cmp"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/sim"
)

// setPortInfo makes all of a Set's changes or, if a field is invalid, none. It returns the attribute to answer with.
// An SM writes back what it read, so fields that are read-only or do not apply to the port are ignored.
func (a *Agent) setPortInfo(p *port, r *request) (attr.PortInfo, wire.MADStatus) {
	var given attr.PortInfo
	attr.Decode(&given, r.given)
	widths, speeds, ratesOK := p.askedRates(&given)
	hasAddress, hasLink := !a.isOuter(p), !a.isBasePort0(p)
	if hasAddress && !p.validAddress(&given) || hasLink && (!ratesOK || !p.validLink(&given)) {
		return a.portInfo(p.Number()), wire.StatusInvalidField
	}
	// These can only be reset, so that writing back an old reading loses nothing.
	clearIfZero(&p.stored.MKeyViolations, given.MKeyViolations)
	clearIfZero(&p.stored.PKeyViolations, given.PKeyViolations)
	clearIfZero(&p.stored.QKeyViolations, given.QKeyViolations)
	if hasAddress {
		a.setAddress(p, &given)
	}
	falls := false
	if hasLink {
		p.enableRates(widths, speeds)
		a.setLink(p, &given)
		falls = a.setState(p, r, &given)
	} else if p.LID() != 0 {
		p.SetState(wire.PortActive)
	}

	info := a.portInfo(p.Number())
	info.ClientReregister = given.ClientReregister && info.Capabilities&attr.CapClientReregister != 0
	if falls {
		info.State, info.PhysState = wire.PortDown, wire.PhysPolling
		if given.PhysState == wire.PhysDisabled || p.PhysState() == wire.PhysDisabled {
			info.PhysState = wire.PhysDisabled
		}
	}
	return info, success
}

func clearIfZero(count *uint16, given uint16) {
	if given == 0 {
		*count = 0
	}
}

func (p *port) validAddress(given *attr.PortInfo) bool {
	valid := func(lid, old wire.LID) bool { return lid == old || lid.IsUnicast() }
	return valid(given.LID, p.LID()) && valid(given.SMLID, p.stored.SMLID)
}

func (p *port) validLink(given *attr.PortInfo) bool {
	if given.NeighborMTU > p.stored.MTUCap || given.OperationalVLs > p.stored.VLCap ||
		given.PhysState > wire.PhysDisabled || given.LinkDownDefault > wire.PhysPolling {
		return false
	}
	switch {
	case given.State <= wire.PortDown:
		return true
	case given.PhysState != 0: // That takes the link down.
		return false
	}
	// A port goes up one state at a time, and only its link takes it to Init (IBA 7.2.7). It may be asked for the state
	// that it has, as it is when a response was lost.
	return given.State == p.State() || given.State == p.State()+1 && given.State > wire.PortInit && given.State <= wire.PortActive
}

func (a *Agent) setAddress(end *port, given *attr.PortInfo) {
	if a.isBasePort0(end) {
		given.LMC = 0
	}
	end.SetLID(given.LID, given.LMC)
	info := &end.stored
	info.MKey, info.MKeyLease, info.MKeyProtect = given.MKey, given.MKeyLease, given.MKeyProtect
	info.GIDPrefix, info.SMLID, info.SMSL, info.SubnetTimeout = given.GIDPrefix, given.SMLID, given.SMSL, given.SubnetTimeout
}

func (a *Agent) setLink(p *port, given *attr.PortInfo) {
	info := &p.stored
	info.LinkDownDefault = cmp.Or(given.LinkDownDefault, info.LinkDownDefault)
	p.SetMTU(cmp.Or(given.NeighborMTU, p.MTU()))
	p.SetOperationalVLs(cmp.Or(lanesInRange[given.OperationalVLs], p.OperationalVLs()))
	info.LocalPhyErrors, info.OverrunErrors = given.LocalPhyErrors, given.OverrunErrors
	if p.Arbitration().HighLimit != given.VLHighLimit {
		arbitration := *p.Arbitration()
		arbitration.HighLimit = given.VLHighLimit
		p.SetArbitration(&arbitration)
	}
	if a.isOuter(p) {
		p.SetHOQLife(given.HOQLife, given.VLStallCount)
		p.SetEnforcement(given.EnforceInbound, given.EnforceOutbound)
	} else if a.node.Spec().Type() == wire.Router {
		p.SetHOQLife(given.HOQLife, 0)
	}
}

// replyTime is how long a port keeps its link up for the answer to the Set that takes it down.
const replyTime = 20 * sim.Microsecond

// setState follows a valid Set's two states, and reports whether the link is about to fall.
func (a *Agent) setState(p *port, r *request, given *attr.PortInfo) bool {
	var change func()
	switch {
	case given.State > wire.PortDown:
		p.SetState(given.State)
		return false
	case p.Number() == 0: // Its link is within the switch, and is back at once.
		if given.State == wire.PortDown {
			p.SetState(wire.PortInit)
		}
		return false
	case given.PhysState == wire.PhysDisabled:
		change = p.Disable
	case given.PhysState != 0 && p.PhysState() == wire.PhysDisabled:
		change = p.Enable
	case given.PhysState != 0 || given.State == wire.PortDown: // A sleeping port is woken by its peer, which polls.
		change = p.Retrain
	default:
		return false
	}
	local := r.m.Class() == wire.ClassSubnDirected && r.m.HopCount() == 0 && r.m.DrSLID() == wire.PermissiveLID
	if p.Number() == a.arrival(r) && !local {
		clock := a.node.Sim()
		clock.NewTimer(change).Start(replyTime)
		clock.BusyUntil(clock.Now().Add(replyTime + sim.StopNotice))
	} else {
		change()
	}
	return true
}
