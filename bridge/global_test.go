//go:build linux

package bridge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/mad/sm"
)

func TestAProgramsGlobalRouteIsCarriedAndAnswered(t *testing.T) {
	t.Parallel()
	program := buildProgram(t, "global")
	for name, bringUp := range map[string]func(*rig) *rig{
		"built-in": func(r *rig) *rig { return r.byBuiltInSM(sm.Config{}) },
		"OpenSM":   func(r *rig) *rig { return r.byOpenSM(OpenSM{}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const pma, sa = "4 1", "3 2"
			r := bringUp(newRig(t, readTopology(t, twoSwitches)))
			ask := func(class, node, gid, source string) string {
				return r.tool(program, class, r.lidOf(node), gid, source)
			}

			// OpenSM copies the flow label without turning its bytes round, so only the rest is compared.
			assert.Contains(t, ask(sa, "mgr", "fe80::a1", "0"), "status 0 grh 1 gid fe80::a1 index 0 hops 255 class 0x5a flow")
			assert.Equal(t, "status 0 grh 1 gid fe80::b1 index 0 hops 255 class 0x5a flow 0x12345\n", ask(pma, "server", "fe80::b1", "0"))
			assert.Equal(t, "status 0 grh 1 gid fe80::d0 index 0 hops 255 class 0x5a flow 0x12345\n", ask(pma, "near", "fe80::d0", "0"))
			assert.Equal(t, "write: Invalid argument\n", ask(pma, "server", "fe80::b1", "1"), "the port has no second GID")
		})
	}
}
