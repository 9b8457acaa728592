package hca

import "github.com/ibfab/ibfab/sim"

// At stands for a program that sleeps or computes: work is called at a time that is not past, unless the host crashes first.
// Until then the fabric counts as busy.
func (c *Context) At(when sim.Time, work func()) {
	if when != sim.Never {
		c.hca.host.at(when, work)
	}
}
