package job

import "github.com/ibfab/ibfab/internal/fifo"

// envelope is what a receive and a message are matched by.
type envelope struct {
	from Rank
	tag  Tag
}

func (e envelope) admits(m envelope) bool {
	return (e.from == AnyRank || e.from == m.from) && (e.tag == AnyTag || e.tag == m.tag)
}

// arrival is an eager message, or the announcement of a larger one.
type arrival struct {
	envelope
	receiver  *receiver
	size      int64
	announced bool
	taken     bool
}

type postedReceive struct {
	*activity
	order uint64
}

// matcher pairs messages with receives as MPI does: a message goes to the oldest receive that admits it,
// and a receive takes the oldest message that it admits.
type matcher struct {
	posted     queues[postedReceive]
	posts      uint64
	unexpected queues[*arrival]
	// inOrder also holds the unexpected messages, for receives with a wildcard. One that is taken stays until it is the oldest.
	inOrder fifo.Queue[*arrival]
}

func newMatcher() matcher {
	return matcher{posted: queues[postedReceive]{}, unexpected: queues[*arrival]{}}
}

// post returns the message for a receive, or else keeps the receive and returns nil.
func (m *matcher) post(a *activity) *arrival {
	wanted := envelope{a.Peer, a.Tag}
	exact := wanted
	if wanted.from == AnyRank || wanted.tag == AnyTag {
		for i := range m.inOrder.Len() {
			if waiting := *m.inOrder.At(i); !waiting.taken && wanted.admits(waiting.envelope) {
				exact = waiting.envelope
				break
			}
		}
	}
	if len(m.unexpected[exact]) == 0 {
		m.posts++
		m.posted[wanted] = append(m.posted[wanted], postedReceive{a, m.posts})
		return nil
	}
	found := m.unexpected.take(exact)
	for found.taken = true; m.inOrder.Len() > 0 && (*m.inOrder.At(0)).taken; {
		m.inOrder.Take()
	}
	return found
}

// arrive returns the receive for a message, or else keeps the message and returns nil.
func (m *matcher) arrive(message *arrival) *activity {
	var oldest []postedReceive
	var chosen envelope
	for _, e := range [...]envelope{message.envelope, {AnyRank, message.tag}, {message.from, AnyTag}, {AnyRank, AnyTag}} {
		if list := m.posted[e]; len(list) > 0 && (oldest == nil || list[0].order < oldest[0].order) {
			oldest, chosen = list, e
		}
	}
	if oldest != nil {
		return m.posted.take(chosen).activity
	}
	m.unexpected[message.envelope] = append(m.unexpected[message.envelope], message)
	m.inOrder.Add(message)
	return nil
}

// queues holds a list for each envelope, oldest first. It keeps no empty one, since a trace may use each tag only once.
type queues[T any] map[envelope][]T

func (q queues[T]) take(e envelope) T {
	list := q[e]
	if len(list) == 1 {
		delete(q, e)
	} else {
		q[e] = list[1:]
	}
	return list[0]
}
