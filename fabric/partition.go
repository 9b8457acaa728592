package fabric

import (
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/sim"
)

func newEngine(topology *topo.Topology, lookahead sim.Duration, _ int) *sim.Engine {
	return sim.NewEngine(topology.Len(), lookahead)
}
