package faults

import (
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// outageType is a way to put something out of service.
type outageType uint8

const (
	cutLink outageType = iota
	stallNode
	powerOff
)

// outages lists the faults that hold each thing out of service, so that one's "until" does not undo another.
type outages map[outageKey][]*outage

type outageKey struct {
	kind outageType
	end  topo.Endpoint // Of a node, port 0.
}

// outage puts a link or node out of service, or back in.
type outage struct {
	site
	kind   outageType
	out    bool
	run    *steps.Run
	acted  uint64
	undone bool
	// lifted are the faults that a mending has overruled.
	lifted []*outage
}

func outageKind(name string, what outageType, out bool, help string) *kind {
	return &kind{name, help, func() action { return &outage{kind: what, out: out} }}
}

func (o *outage) keys(l *List) spec.Keys {
	if o.kind == cutLink {
		return o.linkKeys(l)
	}
	return o.nodeKeys(l)
}

func (o *outage) check(at *spec.Value) error {
	if o.kind == cutLink {
		return o.checkLink(at)
	}
	return nil
}

func (o *outage) install(r *steps.Run, _ string) error {
	o.run = r
	return nil
}

func (o *outage) begin() {
	o.hold(func(holders []*outage) []*outage {
		if o.out || len(holders) > 0 {
			o.acted++
		}
		if o.out {
			return append(holders, o)
		}
		o.lifted = holders
		return nil
	})
}

// undo of a mending puts those faults back that have not ended meanwhile.
func (o *outage) undo() {
	o.undone = true
	o.hold(func(holders []*outage) []*outage {
		return slices.DeleteFunc(append(holders, o.lifted...), func(holder *outage) bool { return holder.undone })
	})
}

func (o *outage) acts() (count uint64, required bool) { return o.acted, true }

// hold changes which faults keep the site out of service.
func (o *outage) hold(change func(holders []*outage) []*outage) {
	key := outageKey{o.kind, topo.Endpoint{Node: o.node.Index()}}
	if o.kind == cutLink {
		key.end = o.link()
	}
	holders := *steps.Shared(o.run, func() *outages { return &outages{} })
	wasOut := len(holders[key]) > 0
	holders[key] = change(holders[key])
	switch inService, f := len(holders[key]) == 0, o.run.Bed.Fabric(); {
	case inService && !wasOut:
	case o.kind == cutLink:
		f.SetLinkUp(key.end, inService)
	case o.kind == stallNode:
		f.SetStalled(key.end.Node, !inService)
	default:
		o.run.SetPower(key.end.Node, inService)
	}
}
