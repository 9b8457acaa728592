package sm

import (
	"iter"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// A query is a request for records, and those found so far.
type query struct {
	*view
	*request
	requester  *member
	components uint64

	// A record fits if it has the bytes of pattern where mask has ones.
	pattern, mask []byte

	table []byte
	count int
	room  int // In bytes.
}

// A finder adds the records that a query asks for, or returns why it will not.
type finder func(*administrator, *query) wire.MADStatus

// compare has [query.offer] compare the given components with those of a record.
func (q *query) compare(pattern attr.Record, components uint64) {
	q.pattern, q.mask = make([]byte, pattern.Size()), attr.RecordMask(pattern, components)
	attr.EncodeRecord(pattern, q.pattern)
}

// offer adds a record if it fits.
func (q *query) offer(r attr.Record) {
	start := len(q.table)
	q.table = append(q.table, make([]byte, r.Size())...)
	record := q.table[start:]
	attr.EncodeRecord(r, record)
	for i, ones := range q.mask {
		if (record[i]^q.pattern[i])&ones != 0 {
			q.table = q.table[:start]
			return
		}
	}
	q.count++
}

// full reports whether it is no use to look for more records.
func (q *query) full() bool {
	if q.mad.Method() == wire.MethodGet {
		return q.count > 1
	}
	return len(q.table) > q.room
}

// visible yields the members that the requester may know of, until the table is full.
func (q *query) visible(members []*member) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		for _, m := range members {
			if q.full() || q.requester.sees(m) && !yield(m) {
				return
			}
		}
	}
}

// atLID returns the member that has a LID if the query fixes that component, and all members otherwise.
func (q *query) atLID(component uint64, lid wire.LID) []*member {
	if q.components&component == 0 {
		return q.members
	}
	if m := q.owner(lid); m != nil {
		return []*member{m}
	}
	return nil
}

// about decodes a query for records that begin with a LID, and yields the members that it may mean. Any LID of a port names it.
// Apart from those ignored, the other components must match exactly.
func (q *query) about(pattern attr.Record, lid *wire.LID, ignored uint64) iter.Seq[*member] {
	attr.DecodeRecord(pattern, q.data)
	q.compare(pattern, q.components&^(attr.ComponentLID|ignored))
	return q.visible(q.atLID(attr.ComponentLID, *lid))
}
