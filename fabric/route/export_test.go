package route

import "github.com/ibfab/ibfab/fabric/topo"

func (p *Plan) Roots() []*topo.Node { return p.roots }
