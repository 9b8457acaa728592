package inorder_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ibfab/ibfab/internal/inorder"
)

func newQueue(most int) (*inorder.Queue[int, string], *[]string) {
	var passed []string
	return inorder.New[int](most, func(item *string) { passed = append(passed, *item) }), &passed
}

func TestItemsLeaveInTheOrderInWhichTheyBegan(t *testing.T) {
	q, passed := newQueue(10)
	q.Begin(0, "first")
	q.Begin(1, "second")
	q.Add("third")
	*q.Find(1) += ", lost"
	q.Finish(1)
	assert.Empty(t, *passed)
	q.Finish(0)
	assert.Equal(t, []string{"first", "second, lost", "third"}, *passed)
}

func TestAnItemThatNeverEndsHoldsOnlySoManyUp(t *testing.T) {
	q, passed := newQueue(2)
	q.Begin(0, "stuck")
	q.Add("a")
	q.Begin(1, "b")
	assert.Equal(t, []string{"stuck", "a"}, *passed)
	assert.Nil(t, q.Find(0))
	q.Flush()
	assert.Equal(t, []string{"stuck", "a", "b"}, *passed)
}
