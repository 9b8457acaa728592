package sim

import "container/heap"

// stop is a call that the director makes between events.
type stop struct {
	moment
	direct func()
}

type stopHeap []stop

func (h *stopHeap) add(s stop) { heap.Push(h, s) }

func (h *stopHeap) take() stop {
	first, _ := heap.Pop(h).(stop)
	return first
}

func (h *stopHeap) Len() int           { return len(*h) }
func (h *stopHeap) Less(i, j int) bool { return (*h)[i].before((*h)[j].moment) }
func (h *stopHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }

func (h *stopHeap) Push(x any) {
	s, _ := x.(stop)
	*h = append(*h, s)
}

func (h *stopHeap) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	(*h)[last] = stop{}
	*h = (*h)[:last]
	return s
}
