package ibswitch

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// The fabric loads a plain switch's ports and table by itself. One with adaptive routing or congestion control needs more,
// and so becomes a [fabric.Forecaster].

// BeforeArrivals is part of [fabric.Forecaster].
func (*Switch) BeforeArrivals(stage fabric.Stage, arrivals []fabric.Arrival, lines *prefetch.List) {
	if stage == 0 || stage > 3 {
		return
	}
	for _, a := range arrivals {
		s, forecasts := a.Model().(*Switch)
		if !forecasts {
			continue
		}
		route := &a.Packet.LRH
		if s.adaptive != nil {
			s.beforeAdapting(stage, route, lines)
		}
		if lid := int(route.DLID); s.marking != nil && stage == 2 && lid < len(s.linear) {
			s.beforeMarking(s.linear[lid], route.VL, lines) // The packet may leave at once.
		}
	}
}

func (s *Switch) beforeAdapting(stage fabric.Stage, route *wire.LRH, lines *prefetch.List) {
	switch a := s.adaptive; stage {
	case 1:
		lines.AddLines(prefetch.Of(a), 2)
	case 2:
		lines.Add(a.groups.Address(route.DLID))
	default:
		if group := a.groups.Of(route.DLID); len(group) > 1 {
			lines.AddTwo(prefetch.At(a.diverted, uint32(group[0])), prefetch.At(a.diverted, uint32(group[len(group)-1])))
		}
	}
}

// BeforeDepartures is part of [fabric.Forecaster].
func (*Switch) BeforeDepartures(stage fabric.Stage, departures []fabric.Departure, lines *prefetch.List) {
	if stage != 2 {
		return
	}
	for i := range departures {
		d := &departures[i]
		if s, forecasts := d.Model().(*Switch); forecasts && s.marking != nil {
			s.beforeMarking(d.Port.Number(), d.VL, lines)
		}
	}
}

func (s *Switch) beforeMarking(out wire.PortNum, vl wire.VL, lines *prefetch.List) {
	m := s.marking
	mix := prefetch.At(m.mixes[vl&15], uint32(int(out)*m.mixSize))
	lines.AddFour(prefetch.At(m.ports, uint32(out)), mix, mix+uintptr(m.mixSize-1), prefetch.Of(s.node)+prefetch.Line)
}

// BeforeWork is part of [fabric.Forecaster]. The work of port 0 is too rare to be worth it.
func (*Switch) BeforeWork(fabric.Stage, []fabric.Work, *prefetch.List) {}
