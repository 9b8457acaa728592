package hca_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/hca"
	"github.com/ibfab/ibfab/sim"
)

func TestAStreamAllocatesNothingOnceUnderWay(t *testing.T) {
	for _, opcode := range []hca.Opcode{hca.Write, hca.Read} {
		r := newRig(t, rigSetup{})
		requests, polled := []hca.SendRequest{r.a.request(opcode, 0, 1000)}, make([]hca.Completion, 1)
		succeeded := 0
		r.a.cq.Spin(func() {
			if r.a.cq.Poll(polled) == 1 && polled[0].Status == hca.Success && r.a.qp.PostSend(requests...) == nil {
				succeeded++
			}
		})
		for range 16 {
			r.a.post(requests...)
		}
		r.bed.RunFor(2 * sim.Millisecond)
		before := succeeded
		assert.Zero(t, testing.AllocsPerRun(5, func() { r.bed.RunFor(sim.Millisecond) }), opcode)
		assert.Greater(t, succeeded-before, 5000, opcode)
	}
}
