package wire

// FirstMulticastLID is the lowest LID of a group. The highest is the one below [PermissiveLID].
const FirstMulticastLID = MaxUnicastLID + 1

// MulticastQP is the destination QP of every multicast packet. It stands for all QPs that are attached to the group.
const MulticastQP QPN = mask24

// IsUnicast reports whether a port can have the LID.
func (l LID) IsUnicast() bool { return l != 0 && l <= MaxUnicastLID }

// IsMulticast reports whether the LID is that of a group.
func (l LID) IsMulticast() bool { return l-FirstMulticastLID < PermissiveLID-FirstMulticastLID }

// IsMulticast reports whether the GID is that of a group: an MGID.
func (g GID) IsMulticast() bool { return g[0] == 0xff }
