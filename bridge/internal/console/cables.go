package console

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// peer returns the far end of a port's cable, which may be unlinked.
func (c *Console) peer(end topo.Endpoint) (topo.Endpoint, bool) {
	if end.Port == 0 {
		return topo.Endpoint{}, false
	}
	return c.fabric.Port(end).Peer()
}

func (c *Console) cabledPorts(p place) ([]topo.Endpoint, error) {
	ends := slices.DeleteFunc(p.ports(), func(end topo.Endpoint) bool { _, cabled := c.peer(end); return !cabled })
	if len(ends) == 0 {
		return nil, fmt.Errorf("%v has no cable; Link adds one", p)
	}
	return ends, nil
}

// setLinked reports whether it changed anything. An unlinked cable is only cut, so that it keeps its rate and delay.
func (c *Console) setLinked(end topo.Endpoint, linked bool) bool {
	far, cabled := c.peer(end)
	if !cabled {
		return false
	}
	c.unlinked[end], c.unlinked[far] = !linked, !linked
	return c.fabric.SetLinkUp(end, linked)
}

func (c *Console) unlink(r *request) func() error {
	return c.linking(r.place(), false, "is not linked")
}

func (c *Console) relink(r *request) func() error {
	return c.linking(r.place(), true, "has no cable that was pulled out")
}

// linking fails for one port that is already as wanted, but like ibsim not for a whole node.
func (c *Console) linking(p place, linked bool, complaint string) func() error {
	return func() error {
		for _, end := range p.ports() {
			if !c.setLinked(end, linked) && p.hasPort {
				return fmt.Errorf("%v %s", p, complaint)
			}
		}
		return nil
	}
}

func (c *Console) link(r *request) func() error {
	a, b := r.port(), r.port()
	var rate wire.LinkRate
	if r.more() {
		rate = r.rate()
	}
	return func() error {
		if a == b || a.Port == 0 || b.Port == 0 {
			return fmt.Errorf("no cable can join %v and %v; it takes two outer ports", c.name(a), c.name(b))
		}
		for _, end := range []topo.Endpoint{a, b} {
			if far, cabled := c.peer(end); cabled && !c.unlinked[end] {
				return fmt.Errorf("%v is linked to %v; Unlink it first", c.name(end), c.name(far))
			}
		}
		if far, _ := c.peer(a); far == b {
			c.fabric.SetLinkRate(a, rate)
			c.setLinked(a, true)
			return nil
		}
		if !rate.Valid() {
			near, far := c.fabric.Port(a).CableRate(), c.fabric.Port(b).CableRate()
			rate = wire.LinkRate{Width: min(near.Width, far.Width), Speed: min(near.Speed, far.Speed)}
		}
		c.discardCable(a)
		c.discardCable(b)
		return c.fabric.Plug(a, b, rate)
	}
}

func (c *Console) discardCable(end topo.Endpoint) {
	if far, cabled := c.peer(end); cabled {
		c.stopBitErrors(end)
		delete(c.unlinked, end)
		delete(c.unlinked, far)
		c.fabric.Unplug(end)
	}
}

func (c *Console) clear(r *request) func() error {
	p := r.place()
	return func() error {
		for _, end := range p.ports() {
			c.setLinked(end, false)
			c.stopLoss(end)
			c.fabric.Port(end).SetLID(0, 0)
			for counter := range attr.PerfCounters {
				c.nodes.SMA(end.Node).Preset(end.Port, counter, 0)
			}
		}
		return nil
	}
}

func (c *Console) setRate(r *request) func() error {
	p, rate := r.place(), r.rate()
	return func() error {
		ends, err := c.cabledPorts(p)
		for _, end := range ends {
			c.fabric.SetLinkRate(end, rate)
		}
		return err
	}
}
