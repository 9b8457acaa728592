package sma

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/sim"
)

// The levels of M_KeyProtectBits above 0. At every level a Set needs the key (IBA 14.2.4).
const (
	hideKey    = 1 // A Get without the key is answered, with 0 for the key.
	refuseGets = 2
)

// lease lets a new SM recover a port whose own has died: the protection ends if, for M_KeyLeasePeriod after a
// violation, no SMP has had the key. Nothing shows until the next SMP, so it needs no timer.
type lease struct {
	running bool
	end     sim.Time
}

func (a *Agent) expireLease(end *port) {
	if end.lease.running && a.node.Sim().Now() >= end.lease.end {
		end.lease.running, end.stored.MKeyProtect = false, 0
	}
}

// knowsKey reports whether an SMP may do anything at an end port.
func knowsKey(end *port, from mad.Address, m *wire.MAD) bool {
	return end.stored.MKey == 0 || m.MKey() == end.stored.MKey || from == FromDriver()
}

// admitRequest checks the M_Key of the port that a request came by. Each port of a CA has a key of its own,
// so one whose settings are asked for through another checks too.
func (a *Agent) admitRequest(r *request) bool {
	if !a.admit(r.end, r.from, r.m) {
		return false
	}
	switch r.m.Attribute() {
	case wire.AttrPortInfo, wire.AttrPortInfoExtended, wire.AttrMellanoxPortInfo:
		if other := a.named(r, portInModifier(r.m)); other != nil && a.endPort(other.Number()) != r.end {
			return a.admit(other, r.from, r.m)
		}
	}
	return true
}

// admit checks an SMP's M_Key. One that fails is counted and trapped, and gets no answer.
func (a *Agent) admit(end *port, from mad.Address, m *wire.MAD) bool {
	a.expireLease(end)
	switch {
	case from == FromDriver():
		return true
	case knowsKey(end, from, m):
		end.lease.running = false
		return true
	case m.Method() == wire.MethodGet && end.stored.MKeyProtect < refuseGets:
		return true
	}
	countViolation(&end.stored.MKeyViolations)
	if period := end.stored.MKeyLease; period > 0 && !end.lease.running {
		end.lease = lease{true, a.node.Sim().Now().Add(sim.Duration(period) * sim.Second)}
	}
	if m.Method() != wire.MethodTrapRepress { // An SM without the key would repress that trap too, without end.
		a.reportBadMKey(end, from, m)
	}
	return false
}
