package sim

// minHeap is a 4-ary heap. It is written out because container/heap would box every value.
type minHeap[T any] []queued[T]

// queued is a value with its place in the order.
type queued[T any] struct {
	moment
	value T
}

const (
	heapArity = 4
	// smallHeap is the size up to which entries mostly come and go in a pattern that the processor learns.
	smallHeap = 32
)

func (h *minHeap[T]) push(e queued[T]) {
	*h = append(*h, e)
	values := *h
	hole := len(values) - 1
	for hole > 0 {
		parent := (hole - 1) / heapArity
		if !e.before(values[parent].moment) {
			break
		}
		values[hole], hole = values[parent], parent
	}
	values[hole] = e
}

func (h *minHeap[T]) pop() queued[T] {
	values := *h
	first, size := values[0], len(values)-1
	last := values[size]
	*h, values[size] = values[:size], queued[T]{}
	hole := 0
	for child := 1; child < size; child = hole*heapArity + 1 {
		least := child
		if child+heapArity <= size && size > smallHeap {
			family := (*[heapArity]queued[T])(values[child:])
			left, right := family[1].precedence(family[0].moment), 2+family[3].precedence(family[2].moment)
			least += left + (right-left)*family[right%heapArity].precedence(family[left%heapArity].moment)
		} else {
			for sibling := child + 1; sibling < min(child+heapArity, size); sibling++ {
				if values[sibling].before(values[least].moment) {
					least = sibling
				}
			}
		}
		if !values[least].before(last.moment) {
			break
		}
		values[hole], hole = values[least], least
	}
	if size > 0 {
		values[hole] = last
	}
	return first
}
