package device

import "github.com/ibfab/ibfab/hca/internal/mlx4"

// listSummary is what the device learns from checking the list of a send WQE.
type listSummary struct {
	length   uint64
	fetched  bool // Some of the payload is outside the WQE.
	backed   bool // Some of it has bytes behind it.
	syndrome mlx4.Syndrome
}

// checkList checks every segment of a send WQE's list for an access.
func (q *QP) checkList(list mlx4.Segments, need Access) (sum listSummary) {
	for len(list) > 0 {
		s, rest, ok := list.Next()
		switch {
		case !ok, s.Inline && s.Length > 0 && need == LocalWrite:
			return listSummary{syndrome: mlx4.LocalQPOperation}
		case s.Inline:
			sum.backed = sum.backed || s.Length > 0
		case s.Length == 0: // It stands for 2 GiB, which is more than a message holds.
			return listSummary{syndrome: mlx4.LocalLength}
		default:
			r := q.region(s.Key, s.Address, s.Length, need)
			if r == nil {
				return listSummary{syndrome: mlx4.LocalProtection}
			}
			sum.fetched, sum.backed = true, sum.backed || r.Memory != nil
		}
		sum.length, list = sum.length+uint64(s.Length), rest
	}
	return sum
}

// piece is the part of one segment that a packet's payload covers. With no more than four words it stays in registers.
type piece struct {
	at, size int     // In the payload.
	region   *Region // Nil if the piece is inline.
	address  uint64
}

// walk calls visit with each piece of a range of what a list covers, and reports whether all could be reached and visited.
// It checks the list afresh, since the program can change a WQE or deregister a region at any time.
func (q *QP) walk(list mlx4.Segments, offset, size int, need Access, visit func(p piece, inline []byte) bool) bool {
	for done := 0; done < size; {
		s, rest, ok := list.Next()
		if !ok {
			return false
		}
		if offset >= int(s.Length) {
			list, offset = rest, offset-int(s.Length)
			continue
		}
		var inline []byte
		p := piece{at: done, size: min(size-done, int(s.Length)-offset), address: s.Address + uint64(offset)}
		if s.Inline && need != LocalWrite {
			inline = list.InlineBytes()[offset:][:p.size]
		} else if p.region = q.region(s.Key, s.Address, s.Length, need); p.region == nil {
			return false
		}
		if !visit(p, inline) {
			return false
		}
		list, done, offset = rest, done+p.size, 0
	}
	return true
}

// gather fills a payload from an offset in what a list covers, or reports that it cannot.
func (q *QP) gather(payload []byte, list mlx4.Segments, offset int) bool {
	return q.walk(list, offset, len(payload), 0, func(p piece, inline []byte) bool {
		if p.region == nil {
			copy(payload[p.at:], inline)
			return true
		}
		return q.device.readPayload(p.region, p.address, payload[p.at:][:p.size])
	})
}

// canScatter reports whether a range of what a list covers may be written, and whether any of it has bytes behind it.
func (q *QP) canScatter(list mlx4.Segments, offset, size int) (allowed, backed bool) {
	allowed = q.walk(list, offset, size, LocalWrite, func(p piece, _ []byte) bool {
		backed = backed || p.region.Memory != nil
		return true
	})
	return allowed, backed
}

// scatter sends a payload to an offset in what a list covers, which [QP.canScatter] has allowed.
// It lands with the write that [Device.write] has timed last.
func (q *QP) scatter(list mlx4.Segments, offset int, payload []byte) {
	q.walk(list, offset, len(payload), LocalWrite, func(p piece, _ []byte) bool {
		q.writePayload(p.region, p.address, payload[p.at:][:p.size], q.device.landed)
		return true
	})
}
