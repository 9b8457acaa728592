package sim

// eventHeap is a 4-ary min-heap. It is written out because container/heap would box every event.
type eventHeap []entry

const heapArity = 4

func (h *eventHeap) push(e entry) {
	*h = append(*h, e)
	events := *h
	hole := len(events) - 1
	for hole > 0 {
		parent := (hole - 1) / heapArity
		if !e.before(events[parent].moment) {
			break
		}
		events[hole], hole = events[parent], parent
	}
	events[hole] = e
}

func (h *eventHeap) pop() entry {
	events := *h
	first, size := events[0], len(events)-1
	last := events[size]
	*h = events[:size]
	hole := 0
	for child := 1; child < size; child = hole*heapArity + 1 {
		least := child
		for sibling := child + 1; sibling < min(child+heapArity, size); sibling++ {
			if events[sibling].before(events[least].moment) {
				least = sibling
			}
		}
		if !events[least].before(last.moment) {
			break
		}
		events[hole], hole = events[least], least
	}
	events[hole] = last
	return first
}
