package prefetch

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

type counter struct{ n int }

func (c *counter) count()         { c.n++ }
func (c *counter) String() string { return strconv.Itoa(c.n) }

func TestAValueIsFoundBehindItsMethodAndItsInterface(t *testing.T) {
	c := new(counter)
	holder := &struct {
		method func()
		value  fmt.Stringer
	}{c.count, c}
	t.Cleanup(holder.method) // It moves both values to the heap, where their addresses stay.
	assert.Equal(t, Of(c), OfReceiver(&holder.method))
	assert.Equal(t, Of(c), OfInterface(&holder.value))
}

func TestAListKeepsWhatIsAddedInOrder(t *testing.T) {
	var list List
	list.AddIfAny(0)
	list.AddIf(6, false)
	list.AddIfAny(1)
	list.AddFour(2, 3, 4, 5)
	list.AddLines(128, 2)
	list.AddTwo(7, 8)
	list.Add(9)
	assert.Equal(t, []uintptr{1, 2, 3, 4, 5, 128, 192, 7, 8, 9}, list.All())
}

func TestAFullListStartsAgain(t *testing.T) {
	var list List
	list.Add(1)
	for range listSize/4 + 1 {
		list.AddFour(2, 3, 4, 5)
	}
	assert.Len(t, list.All(), 5)
}

// None of these addresses is mapped, which must do no harm.
func TestAQueueIsSpreadOverItsSteps(t *testing.T) {
	var queue Queue
	queue.Fill(make([]uintptr, 59), 3)
	var left []int
	for range 4 {
		queue.Step()
		left = append(left, queue.left)
	}
	assert.Equal(t, []int{32, 8, 0, 0}, left, "3 of 59 go at once, and then 24 in each step")
}

func TestBesideFindsTheNeighboursOfAnElement(t *testing.T) {
	values := make([][5]uint32, 4)
	t.Cleanup(func() { clear(values) }) // It moves the array to the heap, where its address stays.
	assert.Equal(t, Of(&values[3]), Beside(&values[1], 2))
	assert.Equal(t, Of(&values[0]), Beside(&values[1], -1))
}
