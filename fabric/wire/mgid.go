package wire

import (
	"fmt"
	"net/netip"
)

// Scope says how far the packets of a multicast group may travel.
type Scope uint8

// LinkLocal is the scope of a group that stays within its subnet.
const LinkLocal Scope = 2

// The signatures that RFC 4391 gives the MGIDs of IP over InfiniBand.
const (
	signatureIPv4 = 0x401b
	signatureIPv6 = 0x601b
)

// String writes the GID as an IPv6 address.
func (g GID) String() string { return netip.AddrFrom16(g).String() }

// ParseMGID reads the GID of a multicast group, which is written as an IPv6 address.
func ParseMGID(text string) (GID, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is6() || address.Zone() != "" {
		return GID{}, fmt.Errorf("%q is not an MGID; write it as an IPv6 address, such as ff12::1", text)
	}
	if gid := GID(address.As16()); gid.IsMulticast() {
		return gid, nil
	}
	return GID{}, fmt.Errorf("%s is not a multicast GID; write one that begins with ff, such as ff12::1", text)
}

// BroadcastMGID returns the MGID of IPoIB's broadcast group in a partition.
func BroadcastMGID(partition PKey) GID {
	return NewGID(0xff12<<48|signatureIPv4<<32, 0xffffffff).WithPKey(partition)
}

// Scope returns the scope of an MGID.
func (g GID) Scope() Scope { return Scope(g[1] & 0xf) }

// WithScope returns an MGID with another scope.
func (g GID) WithScope(scope Scope) GID {
	g[1] = g[1]&0xf0 | byte(scope)
	return g
}

// Signature returns the 16 bits of an MGID that tell which protocol it belongs to.
func (g GID) Signature() uint16 { return be.Uint16(g[2:]) }

// IsIPoIB reports whether an MGID is that of an IPv4 or IPv6 group. Such an MGID holds the key of its partition.
func (g GID) IsIPoIB() bool { return g.Signature() == signatureIPv4 || g.Signature() == signatureIPv6 }

// PKey returns the key in the MGID of an IPoIB group.
func (g GID) PKey() PKey { return PKey(be.Uint16(g[4:])) }

// WithPKey returns the MGID of an IPoIB group in a partition. The key in it is always a full member's.
func (g GID) WithPKey(partition PKey) GID {
	be.PutUint16(g[4:], uint16(partition|FullMember))
	return g
}
