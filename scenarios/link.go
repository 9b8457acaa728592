package scenarios

import "github.com/ibfab/ibfab/fabric/wire"

// Link returns the rate of the cables that state none in [Point.Topology].
func (p *Point) Link() (wire.LinkRate, error) {
	plan, err := p.read()
	if err != nil {
		return wire.LinkRate{}, err
	}
	return plan.Options.Fabric.Link, nil
}
