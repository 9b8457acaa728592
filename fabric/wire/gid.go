package wire

// GID is a port's global address: a subnet prefix and a GUID.
type GID [16]byte

// DefaultGIDPrefix is the link-local prefix, which a port has until an SM sets another.
const DefaultGIDPrefix = 0xfe80 << 48

// NewGID joins a subnet prefix and a port GUID.
func NewGID(prefix uint64, guid GUID) (gid GID) {
	be.PutUint64(gid[:], prefix)
	be.PutUint64(gid[8:], uint64(guid))
	return gid
}

// Prefix returns the subnet prefix.
func (g GID) Prefix() uint64 { return be.Uint64(g[:]) }

// GUID returns the port's GUID.
func (g GID) GUID() GUID { return GUID(be.Uint64(g[8:])) }
