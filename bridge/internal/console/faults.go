package console

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// loss is the error rate of a port.
type loss struct {
	percent   uint64
	attribute wire.Attribute // 0 for any.
	stop      func()
}

func (c *Console) setLoss(r *request) func() error {
	p := r.place()
	wanted := loss{percent: r.number("a percentage", 0, 100)}
	if r.more() {
		wanted.attribute = wire.Attribute(r.number("an attribute's number", 0, 0xffff))
	}
	return func() error {
		for _, end := range p.ports() {
			c.stopLoss(end)
			if wanted.percent == 0 {
				continue
			}
			if err := c.startLoss(end, wanted); err != nil {
				return err
			}
		}
		return nil
	}
}

// startLoss drops packets on whatever cable the port has at the time. As in ibsim it does so in both directions,
// but an attribute is lost only in requests that come in by the port and are for its node.
func (c *Console) startLoss(end topo.Endpoint, l loss) error {
	crosses := fabric.On(fabric.Tx, fabric.Forward).And(func(e *fabric.Event) bool {
		near := topo.Endpoint{Node: e.Node, Port: e.Port}
		far, cabled := c.peer(near)
		if l.attribute == 0 {
			return cabled && (far == end || near == end)
		}
		return cabled && far == end && e.MAD != nil && !e.MAD.IsResponse() && e.MAD.Attribute() == l.attribute && c.endsAt(end, e)
	})
	fault, err := c.fabric.AddFault("Error "+c.name(end).String(), fabric.PacketFault{
		Harm: fabric.Lose, Match: crosses, Rate: sim.Chance(l.percent) * sim.Percent,
	})
	if err != nil {
		return err
	}
	stopCounting := c.fabric.Observe(fabric.On(fabric.FaultAct).Where(fabric.FaultField, fault.Number()), func(e *fabric.Event) {
		far, _ := c.peer(topo.Endpoint{Node: e.Node, Port: e.Port})
		c.fabric.Node(e.Node).Sim().RequestStop(sim.StopNotice, func() { c.fabric.Port(far).Count(wire.PerfRcvErrors) })
	})
	fault.Start()
	l.stop = func() {
		fault.Stop()
		stopCounting()
	}
	c.losses[end] = l
	return nil
}

// endsAt reports whether a request that is about to come in by a port is for that port's node.
func (c *Console) endsAt(end topo.Endpoint, e *fabric.Event) bool {
	if e.DLID == wire.PermissiveLID {
		return e.MAD.HopPointer() == e.MAD.HopCount()
	}
	if c.isSwitch(end.Node) {
		end.Port = 0
	}
	return c.fabric.Port(end).Owns(e.DLID)
}

func (c *Console) stopLoss(end topo.Endpoint) {
	if l, ok := c.losses[end]; ok {
		l.stop()
		delete(c.losses, end)
	}
}

func (c *Console) setBitErrors(r *request) func() error {
	p := r.place()
	chance, err := unit.Probability.Parse(r.word("a chance"))
	if r.fail(err); chance < 0 || chance > int64(sim.Certain) {
		r.misused("a chance is from 0 to 1")
	}
	return func() error {
		ends, err := c.cabledPorts(p)
		for _, end := range ends {
			if c.stopBitErrors(end); chance == 0 {
				continue
			}
			fault, err := c.fabric.AddBitErrors("bit_errors "+c.name(end).String(), end, sim.Chance(chance))
			if err != nil {
				return err
			}
			fault.Start()
			c.bitErrors[end] = fault
		}
		return err
	}
}

func (c *Console) stopBitErrors(end topo.Endpoint) {
	far, _ := c.peer(end)
	for _, either := range []topo.Endpoint{end, far} {
		if fault := c.bitErrors[either]; fault != nil {
			fault.Stop()
			delete(c.bitErrors, either)
		}
	}
}

// armedFault is one that was given as YAML. Its number is its index plus one.
type armedFault struct {
	text string
	undo func() // Nil once it is undone.
}

func (c *Console) fault(r *request) func() error {
	if !r.more() {
		for i, armed := range c.armed {
			if armed.undo != nil {
				r.printf("fault %d: %s\n", i+1, armed.text)
			}
		}
		return r.printing("")
	}
	text := r.rest
	r.rest = ""
	return func() error {
		undo, err := c.host.ArmFault(text)
		if err == nil {
			c.armed = append(c.armed, armedFault{text, undo})
			r.printf("fault %d: %s\n", len(c.armed), text)
		}
		return err
	}
}

func (c *Console) undo(r *request) func() error {
	number := r.number("a fault's number", 1, 1<<31)
	return func() error {
		if number > uint64(len(c.armed)) || c.armed[number-1].undo == nil {
			return fmt.Errorf("there is no fault %d; Fault lists them", number)
		}
		c.armed[number-1].undo()
		c.armed[number-1] = armedFault{}
		return nil
	}
}
