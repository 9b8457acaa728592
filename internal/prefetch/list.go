package prefetch

// List collects addresses with no check of its length. When it is full it starts again, and forgets the others.
type List struct {
	count     uint
	addresses [listSize + 3]uintptr
}

const listSize = 1024

// Clear empties the list.
func (l *List) Clear() { l.count = 0 }

// All returns the addresses.
func (l *List) All() []uintptr { return l.addresses[:l.count] }

// Add adds an address.
func (l *List) Add(a uintptr) {
	i := l.count % listSize
	l.addresses[i], l.count = a, i+1
}

// AddIfAny adds an address unless it is 0.
func (l *List) AddIfAny(a uintptr) { l.AddIf(a, a != 0) }

// AddIf adds an address if it is wanted. It takes no branch, which the processor could not foresee.
func (l *List) AddIf(a uintptr, wanted bool) {
	i, added := l.count%listSize, uint(0)
	if wanted {
		added = 1
	}
	l.addresses[i], l.count = a, i+added
}

// AddTwo adds two addresses.
func (l *List) AddTwo(a, b uintptr) {
	i := l.count % listSize
	l.addresses[i], l.addresses[i+1], l.count = a, b, i+2
}

// AddFour adds four addresses.
func (l *List) AddFour(a, b, c, d uintptr) {
	i := l.count % listSize
	l.addresses[i], l.addresses[i+1], l.addresses[i+2], l.addresses[i+3], l.count = a, b, c, d, i+4
}

// AddLines adds up to three cache lines in a row.
func (l *List) AddLines(first uintptr, lines uint) {
	i := l.count % listSize
	l.addresses[i], l.addresses[i+1], l.addresses[i+2], l.count = first, first+Line, first+2*Line, i+lines
}
