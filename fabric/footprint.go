package fabric

import "github.com/ibfab/ibfab/internal/prefetch"

// Footprints is the memory that an end node's model expects to touch for each kind of event. A large fabric does not
// fit the processor's cache, so that memory is loaded ahead. It affects only speed.
type Footprints struct {
	// Sending is for a packet that leaves.
	Sending Footprint
	// Request is for one that arrives, unless it is a Response: an acknowledgement, or what a read brings back.
	Request, Response Footprint
	// DeviceWork is for the events of that kind.
	DeviceWork Footprint
}

// Footprint is a short list of addresses, which are never read through.
type Footprint struct {
	set prefetch.Set
}

// Set replaces the addresses. It keeps as many as there is room for.
func (f *Footprint) Set(addresses []uintptr) { f.set.Fill(addresses) }

// Replace changes the address at an index of what was set, which is cheaper than setting them all.
func (f *Footprint) Replace(index int, address uintptr) { f.set.Replace(index, address) }

// SetFootprints has the node's model note its footprints in a place of its own.
func (n *Node) SetFootprints(footprints *Footprints) { n.footprints = footprints }
