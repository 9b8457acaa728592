// Package inorder holds items until each is complete, and lets them go in the order in which they began.
// It is how a packet that is sent comes to be reported together with its fate.
package inorder

// Queue passes items to a function once they and all before them are done. It holds a bounded number: the oldest is
// passed on unfinished rather than keep the others for ever.
type Queue[Key comparable, Item any] struct {
	pass    func(*Item)
	most    int
	waiting []*entry[Key, Item]
	open    map[Key]*entry[Key, Item]
}

type entry[Key comparable, Item any] struct {
	key  Key
	item Item
	done bool
}

// New returns a queue that holds at most so many items.
func New[Key comparable, Item any](most int, pass func(*Item)) *Queue[Key, Item] {
	return &Queue[Key, Item]{pass: pass, most: most, open: make(map[Key]*entry[Key, Item])}
}

// Begin adds an item that is not yet done.
func (q *Queue[Key, Item]) Begin(key Key, item Item) {
	e := &entry[Key, Item]{key: key, item: item}
	q.waiting, q.open[key] = append(q.waiting, e), e
	q.release(q.most)
}

// Add adds an item that is done already.
func (q *Queue[Key, Item]) Add(item Item) {
	q.waiting = append(q.waiting, &entry[Key, Item]{item: item, done: true})
	q.release(q.most)
}

// Find returns the unfinished item of a key, or nil.
func (q *Queue[Key, Item]) Find(key Key) *Item {
	if e := q.open[key]; e != nil {
		return &e.item
	}
	return nil
}

// Finish marks the item of a key as done, if it is still held.
func (q *Queue[Key, Item]) Finish(key Key) {
	if e := q.open[key]; e != nil {
		e.done = true
		delete(q.open, key)
		q.release(q.most)
	}
}

// Flush passes on all items, done or not.
func (q *Queue[Key, Item]) Flush() { q.release(0) }

func (q *Queue[Key, Item]) release(keep int) {
	for len(q.waiting) > 0 && (q.waiting[0].done || len(q.waiting) > keep) {
		e := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		if q.open[e.key] == e {
			delete(q.open, e.key)
		}
		q.pass(&e.item)
	}
}
