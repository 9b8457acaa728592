package hca

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/hca/internal/mlx4"
)

func TestRegistersFillAPageBeforeTheNextIsTaken(t *testing.T) {
	var table uarTable
	var taken []register
	for i := range 10 {
		taken = append(taken, table.takeRegister())
		assert.Equal(t, register{uar: mlx4.UAR(1 + i/8), held: true, number: uint8(i % 8)}, taken[i])
	}
	table.release(taken[5])
	table.release(taken[2])
	assert.Equal(t, taken[2], table.takeRegister())

	table.release(taken[8])
	assert.Equal(t, mlx4.UAR(3), table.takePage().uar, "the second page still has a register in use")
	table.release(taken[9])
	assert.Equal(t, mlx4.UAR(2), table.takePage().uar)
}

func TestProcessesTakeAPageEachUntilNoneIsLeft(t *testing.T) {
	var table uarTable
	var last register
	for range 1023 {
		last = table.takePage()
	}
	assert.Equal(t, mlx4.UAR(1023), last.uar)
	assert.Equal(t, register{uar: sharedUAR}, table.takePage())
	table.release(last)
	assert.Equal(t, last, table.takePage())
}

func TestTheHalvesOfARegisterTakeTurns(t *testing.T) {
	r := register{uar: 1, held: true, number: 3}
	const first = (1024+1)*4096 + 3*512
	assert.Equal(t, []mlx4.BAR{first, first + 256, first}, []mlx4.BAR{r.nextBuffer(), r.nextBuffer(), r.nextBuffer()})
}
