package ibswitch

import (
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/prefetch"
)

// Forecast implements [fabric.Forecaster]. The fabric loads a plain switch's ports and table by itself, so only one with
// adaptive routing or congestion control is asked. The work of port 0 is too rare to be worth it.
func (*Switch) Forecast(arrivals []fabric.Arrival, departures []fabric.Departure, _ []fabric.Work) (sum prefetch.Sum) {
	for _, a := range arrivals {
		s, forecasts := a.Model().(*Switch)
		if !forecasts {
			continue
		}
		route := &a.Packet.LRH
		if s.adaptive != nil {
			if group := s.adaptive.groups.Of(route.DLID); len(group) > 1 {
				sum += prefetch.At(s.adaptive.diverted, int(group[len(group)/2]))
			}
		}
		if lid := int(route.DLID); s.marking != nil && lid < len(s.linear) {
			sum += s.marking.beforeMarking(s.linear[lid], route.VL) // The packet may leave at once.
		}
	}
	for i := range departures {
		d := &departures[i]
		if s, forecasts := d.Model().(*Switch); forecasts && s.marking != nil {
			sum += s.marking.beforeMarking(d.Port.Number(), d.VL)
		}
	}
	return sum
}

func (m *markingState) beforeMarking(out wire.PortNum, vl wire.VL) prefetch.Sum {
	mixes, first := m.mixes[vl&15], int(out)*m.mixSize
	return prefetch.At(m.ports, int(out)) + prefetch.At(mixes, first) + prefetch.At(mixes, first+m.mixSize-1)
}
