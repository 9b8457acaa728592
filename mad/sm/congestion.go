package sm

import (
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
)

// A generalRequest is a MAD for QP1 that takes the place of an SMP in the [smpQueue], and so has its retries and its bound.
type generalRequest struct {
	agent *mad.Agent
	mad   wire.MAD
	to    mad.Address
}

// registerCongestion adds the agent that sends the settings of congestion control, if the subnet has any.
func (m *Manager) registerCongestion() (err error) {
	if m.settings.Congestion == nil {
		return nil
	}
	if m.congestion, err = m.layer.Register(mad.Registration{QP: wire.QP1, Receive: m.smps.handleResponse, Crashed: m.crash}); err == nil {
		m.agents = append(m.agents, m.congestion)
	}
	return err
}

// setCongestion gives each end port the settings of congestion control that it is not known to hold, and then ends the sweep.
func (s *sweep) setCongestion() {
	if s.settings.Congestion == nil {
		s.finish()
		return
	}
	for _, end := range s.ends {
		s.smps.tasks.Add(func() {
			if sets := s.subnet.planned.CongestionSets(end.node.index); !slices.Equal(sets, end.congestion) {
				end.congestion = nil
				s.sendCongestion(end, sets)
			}
		})
	}
	s.smps.then(s.finish)
}

// sendCongestion sends the first of a port's Sets, and the others in turn as long as it accepts them.
// A port that does not stays in the subnet, as with OpenSM.
func (s *sweep) sendCongestion(end *port, sets []route.CongestionSet) {
	if len(sets) == 0 {
		return
	}
	set := sets[0]
	index, _ := attr.MatchPKey(s.subnet.own.pkeys, wire.DefaultPKey)
	request := &generalRequest{
		agent: s.congestion, to: mad.Address{LID: end.lid(), QP: wire.QP1, PKeyIndex: index},
		mad: wire.NewMAD(wire.MADHeader{Class: wire.ClassCongestion, Method: wire.MethodSet, Attribute: set.Attribute, Modifier: set.Modifier}),
	}
	request.mad.SetCCKey(s.settings.Congestion.Key)
	copy(request.mad.CongestionData(), set.Data[:])
	s.smps.queued.Add(&smp{general: request, attribute: set.Attribute, done: func(answer *smp) {
		if answer.outcome != succeeded {
			s.report(fmt.Errorf("the subnet manager cannot set up congestion control at %v; check its CC_Key, and that SL 0 reaches it", end.node))
			return
		}
		end.congestion = append(end.congestion, set)
		s.sendCongestion(end, sets[1:])
	}})
}
