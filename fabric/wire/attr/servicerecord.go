package attr

import "github.com/ibfab/ibfab/fabric/wire"

// Components of a [ServiceRecord]. Each element of its data is a further one.
const (
	ServiceID = 1 << iota
	ServiceGID
	ServicePKey
	ServiceReserved
	ServiceLease
	ServiceKey
	ServiceName
)

// EndlessLease is the lease of a service that never expires.
const EndlessLease = 0xffffffff

// ServiceRecord advertises a service. Its ID, GID and P_Key together tell it from all others.
type ServiceRecord struct {
	ID     uint64
	GID    wire.GID
	PKey   wire.PKey
	Lease  uint32 // In seconds.
	Key    [16]byte
	Name   [64]byte
	Data8  [16]uint8
	Data16 [8]uint16
	Data32 [4]uint32
	Data64 [2]uint64
}

// Size implements [Record].
func (*ServiceRecord) Size() int { return 176 }

func (r *ServiceRecord) layout(c *codec) {
	field(c, &r.ID, 64)
	c.octets(r.GID[:])
	field(c, &r.PKey, 16)
	c.reserved(16)
	field(c, &r.Lease, 32)
	c.octets(r.Key[:])
	c.octets(r.Name[:])
	fields(c, r.Data8[:], 8)
	fields(c, r.Data16[:], 16)
	fields(c, r.Data32[:], 32)
	fields(c, r.Data64[:], 64)
}

// fields moves several numbers of one width, each of which is a component.
func fields[T ~uint8 | ~uint16 | ~uint32 | ~uint64](c *codec, values []T, width int) {
	for i := range values {
		field(c, &values[i], width)
	}
}
