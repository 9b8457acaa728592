package device

import (
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/sim"
)

// Access is a set of rights to a region, beyond reading it locally.
type Access uint8

// The rights.
const (
	LocalWrite Access = 1 << iota
	RemoteWrite
	RemoteRead
	RemoteAtomic
)

// Region is a range of host memory that the device may reach.
type Region struct {
	PD     uint32
	Access Access
	Length uint64
	// Memory returns the bytes at an offset. If it is nil the region has no backing: it reads as zeros.
	Memory func(offset uint64, size int) []byte
	// Written, if not nil, is told when a remote write or atomic will have landed in whole.
	Written func(at sim.Time)

	key uint32
}

// A region's number is in the high bits of both its key and its addresses. Numbers are not used again.
const (
	MaxRegionSize = 1 << addressShift

	addressShift = 40
	keyShift     = 8
	firstRegion  = 2 // Key 0x100 ends a scatter list.
	maxRegions   = 1<<(32-keyShift) - firstRegion
)

// Register gives a region its key and address, unless the table is full.
func (d *Device) Register(r *Region) bool {
	if d.regions.len() == maxRegions {
		return false
	}
	r.key = (firstRegion + d.regions.len()) << keyShift
	d.regions.set(d.regions.len(), r)
	return true
}

// Deregister makes a region's key invalid.
func (d *Device) Deregister(r *Region) { d.regions.set(r.key>>keyShift-firstRegion, nil) }

// Key returns the key for both local and remote use.
func (r *Region) Key() uint32 { return r.key }

// Address returns the virtual address of the first byte.
func (r *Region) Address() uint64 { return uint64(r.key>>keyShift) << addressShift }

// Bytes returns a range of the region, or nil if that has no backing.
func (r *Region) Bytes(address uint64, size int) []byte {
	if r.Memory == nil || size == 0 {
		return nil
	}
	return r.Memory(address-r.Address(), size)
}

// RegionAt returns the region that holds a whole range of addresses, or nil.
func (d *Device) RegionAt(address uint64, length uint32) *Region {
	r := d.regions.at(uint32(address>>addressShift) - firstRegion)
	if r == nil || address%MaxRegionSize+uint64(length) > r.Length {
		return nil
	}
	return r
}

// region returns the region of a range if the key is its own and grants the QP the access, and else nil.
func (q *QP) region(key uint32, address uint64, length uint32, need Access) *Region {
	r := q.device.RegionAt(address, length)
	if r == nil || r.key != key || r.PD != q.pd || r.Access&need != need {
		return nil
	}
	return r
}

// extent is what a scatter or gather list covers.
type extent struct {
	length  uint64
	fetched bool // Some of it is outside the WQE.
	backed  bool // Some of it has bytes.
	denied  bool // Some of it is out of bounds, or its key is wrong.
}

func (q *QP) measure(list mlx4.Segments, need Access) (e extent) {
	for len(list) > 0 {
		var s mlx4.Segment
		if s, list = list.Next(); s.Length == 0 {
			continue
		}
		e.length += uint64(s.Length)
		if s.Inline != nil {
			e.backed = true
			continue
		}
		r := q.region(s.Key, s.Address, s.Length, need)
		e.fetched, e.denied, e.backed = true, e.denied || r == nil, e.backed || r != nil && r.Memory != nil
	}
	return e
}

// walk calls visit with each piece of a range of what a list covers: where in the range it is, its size, and its
// bytes, which are nil without backing. It reports whether all of them may be reached.
func (q *QP) walk(list mlx4.Segments, offset, size int, need Access, visit func(at, size int, memory []byte)) bool {
	for done := 0; done < size; {
		var s mlx4.Segment
		if s, list = list.Next(); offset >= int(s.Length) {
			offset -= int(s.Length)
			continue
		}
		n := min(size-done, int(s.Length)-offset)
		if s.Inline != nil {
			visit(done, n, s.Inline[offset:offset+n])
		} else if r := q.region(s.Key, s.Address, s.Length, need); r != nil {
			visit(done, n, r.Bytes(s.Address+uint64(offset), n))
		} else {
			return false
		}
		done, offset = done+n, 0
	}
	return true
}

// gather fills a payload from an offset in what a list covers.
func (q *QP) gather(payload []byte, list mlx4.Segments, offset int) bool {
	return q.walk(list, offset, len(payload), 0, func(at, size int, memory []byte) {
		clear(payload[at+copy(payload[at:], memory) : at+size])
	})
}

// scatter stores a payload at an offset in what a list covers.
func (q *QP) scatter(list mlx4.Segments, offset int, payload []byte) bool {
	return q.walk(list, offset, len(payload), LocalWrite, func(at, _ int, memory []byte) { copy(memory, payload[at:]) })
}
