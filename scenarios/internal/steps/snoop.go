package steps

import (
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

var snoopSetting = NodeSetting("snoop", snoopPoints(), "none", "The points of the MAD layer at which a snooper raises `snoop` events.", nil)

func init() { OnPowerOn(startSnoopers) }

func snoopPoints() spec.Type[mad.SnoopPoints] {
	point := spec.Choice("snoop point",
		mad.PostedSends, mad.RMPPSends, mad.SendCompletions, mad.RMPPSendCompletions, mad.Recvs, mad.RMPPRecvs)
	return spec.Then(spec.List(point), func(points []mad.SnoopPoints) (all mad.SnoopPoints, _ error) {
		for _, p := range points {
			all |= p
		}
		return all, nil
	})
}

func startSnoopers(r *Run) error {
	for node := range r.Setup.Topology.Nodes() {
		points, _ := snoopSetting.Of(r.Setup, node)
		if points == 0 {
			continue
		}
		for end := range node.EndPorts() {
			if err := r.Bed.AnnounceSnoops(end, points); err != nil {
				return err
			}
		}
	}
	return nil
}
