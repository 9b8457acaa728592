package testbed

import (
	"errors"

	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/mad/sm"
	"github.com/ibfab/ibfab/sim"
)

// StartManager starts the built-in subnet manager on an end port, in place of [Testbed.BringUp]. It configures the subnet as time
// runs, with the testbed's [Options.Route].
//
// The callbacks of config are the director's: they are called at a stop, [sim.StopNotice] after their cause. The event
// [fabric.SubnetUp] follows OnSubnetUp, at the same time.
func (t *Testbed) StartManager(at topo.Endpoint, config sm.Config) (*sm.Manager, error) {
	layer := t.MAD(at)
	if layer == nil {
		return nil, input.Position{}.Errorf("%v has no port %d", t.Topology().Node(at.Node), at.Port).Remedy("use the one that EndPort gives")
	}
	at.Port = layer.Port()
	node, onSubnetUp, onProblem := t.fabric.Node(at.Node), config.OnSubnetUp, config.OnProblem
	direct := func(work func()) {
		node.Sim().BusyUntil(node.Sim().Now().Add(sim.StopNotice))
		node.Sim().RequestStop(sim.StopNotice, work)
	}
	config.OnSubnetUp = func() {
		if !node.Powered() { // A manager on a switch that is down sees no other node, and would call that a subnet that is up.
			return
		}
		direct(func() {
			t.UpdatePortGroups()
			if onSubnetUp != nil {
				onSubnetUp()
			}
			node.Emit(fabric.Event{Kind: fabric.SubnetUp, Port: at.Port})
		})
	}
	if onProblem != nil {
		config.OnProblem = func(problem error) { direct(func() { onProblem(problem) }) }
	}
	settings, _, _ := route.Resolve(t.Topology(), t.options.Route) // The manager itself reports what it cannot plan.
	manager, err := sm.Start(layer, settings, config)
	if err == nil {
		t.SMA(at.Node).SetIsSM(at.Port, true)
	}
	return manager, err
}

// BringUpByManager is [Testbed.StartManager], and then runs time until the subnet is up.
// It gives up after an hour of simulated time, with the problems that the manager has told of.
func (t *Testbed) BringUpByManager(at topo.Endpoint, config sm.Config) (*sm.Manager, error) {
	waiting, up := true, false
	var problems []error
	hooked := config
	hooked.OnSubnetUp = func() {
		if waiting && !up {
			up = true
			t.Engine().Halt()
		}
		if config.OnSubnetUp != nil {
			config.OnSubnetUp()
		}
	}
	hooked.OnProblem = func(problem error) {
		if problems = append(problems, problem); config.OnProblem != nil {
			config.OnProblem(problem)
		}
	}
	manager, err := t.StartManager(at, hooked)
	if err != nil {
		return nil, err
	}
	t.RunFor(sim.Hour)
	if waiting = false; !up {
		failure := input.Position{}.Errorf("the subnet manager on %v has not brought the subnet up", t.Topology().Node(at.Node)).
			Remedy("check its link, and the settings of the subnet")
		return manager, errors.Join(append([]error{failure}, problems...)...)
	}
	return manager, nil
}
