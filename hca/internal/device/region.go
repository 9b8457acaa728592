package device

import (
	"github.com/ibfab/ibfab/hca/internal/mlx4"
	"github.com/ibfab/ibfab/internal/prefetch"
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
	// What every packet is checked against comes first, so that it is in one cache line.
	key    uint32
	PD     uint32
	Access Access
	// Address is the virtual address of the first byte, and may be any.
	Address, Length uint64
	// Memory holds the bytes at those addresses. If it is nil, the region reads as zeros and forgets what is written.
	Memory mlx4.Memory
	// Written, if not nil, is told when a remote write or atomic will have landed in whole.
	Written func(at sim.Time)
}

// A key is its region's number, shifted. Numbers are not used again.
const (
	keyShift    = 8
	firstRegion = 2 // Key 0x100 ends a scatter list.
	maxRegions  = 1<<(32-keyShift) - firstRegion
)

// Register gives a region its key, unless the table is full.
func (d *Device) Register(r *Region) bool {
	if d.regions.len() == maxRegions {
		return false
	}
	r.key = (firstRegion + d.regions.len()) << keyShift
	d.regions.set(d.regions.len(), r)
	return true
}

// Deregister makes a region's key invalid. Once it has returned, the device no longer touches the memory.
func (d *Device) Deregister(r *Region) {
	d.landPayloads(sim.Never)
	d.regions.set(r.key>>keyShift-firstRegion, nil)
}

// Key returns the key for both local and remote use.
func (r *Region) Key() uint32 { return r.key }

// Holds reports whether all of a range of addresses is in the region.
func (r *Region) Holds(address uint64, length uint32) bool {
	return mlx4.Within(address, uint64(length), r.Address, r.Length)
}

func (d *Device) regionOf(key uint32) *Region { return d.regions.at(key>>keyShift - firstRegion) }

// region returns the region of a key, if that holds a range of addresses and grants the QP the access. Otherwise it returns nil.
func (q *QP) region(key uint32, address uint64, length uint32, need Access) *Region {
	r := q.device.regionOf(key)
	if r == nil || r.key != key || r.PD != q.pd || r.Access&need != need || !r.Holds(address, length) {
		return nil
	}
	q.recent.region = prefetch.Of(r)
	return r
}
