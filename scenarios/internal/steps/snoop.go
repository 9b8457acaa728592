package steps

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

var _ = NodeSetting("snoop", snoopPoints(), "none", "The points of the MAD layer at which a snooper raises `snoop` events.",
	func(c *NodeConfig, _ *topo.Node, points mad.SnoopPoints) { c.Snoop = points })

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
