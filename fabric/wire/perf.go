package wire

// PerfData returns the attribute of a performance management MAD, in place.
func (m *MAD) PerfData() *[192]byte { return (*[192]byte)(m[64:]) }

// AllPorts as a PortSelect asks for the sum over a node's ports.
const AllPorts PortNum = 255

// PerfCounter is one of the counters of performance management.
type PerfCounter uint8

// The counters. Data is counted in words of 4 bytes. Only [PortCountersExtended] tells unicast from multicast.
const (
	PerfSymbolErrors PerfCounter = iota
	PerfLinkErrorRecoveries
	PerfLinkDowned
	PerfRcvErrors
	PerfRcvRemotePhysicalErrors
	PerfRcvSwitchRelayErrors
	PerfXmitDiscards
	PerfXmitConstraintErrors
	PerfRcvConstraintErrors
	PerfLocalLinkIntegrityErrors
	PerfExcessiveBufferOverruns
	PerfVL15Dropped
	PerfXmitData
	PerfRcvData
	PerfXmitPackets
	PerfRcvPackets
	PerfXmitWait
	PerfQP1Dropped
	PerfUnicastXmitPackets
	PerfUnicastRcvPackets
	PerfMulticastXmitPackets
	PerfMulticastRcvPackets

	// Those of [RcvErrorDetails].
	PerfLocalPhysicalErrors
	PerfMalformedPackets
	PerfBufferOverruns
	PerfDLIDMappingErrors
	PerfVLMappingErrors
	PerfLoopingErrors

	// Those of [XmitDiscardDetails].
	PerfInactiveDiscards
	PerfNeighborMTUDiscards
	PerfSwitchLifeDiscards
	PerfHOQLifeDiscards

	// PerfCounters is the number of counters.
	PerfCounters
)

// Total returns the counter of [PortCounters] that a detail is a part of, if it is a detail.
func (c PerfCounter) Total() (total PerfCounter, isDetail bool) {
	switch {
	case c >= PerfInactiveDiscards:
		return PerfXmitDiscards, true
	case c >= PerfDLIDMappingErrors:
		return PerfRcvSwitchRelayErrors, true
	case c >= PerfLocalPhysicalErrors:
		return PerfRcvErrors, true
	}
	return c, false
}

// PortCounters is the attribute of that name. A count that is too large for its field is sent as the largest that fits.
type PortCounters struct {
	PortSelect PortNum
	// Selected are the counters that a Set resets.
	Selected [PerfCounters]bool
	Counts   [PerfCounters]uint64
}

// narrowWidths has the bits that each counter takes in PortCounters, or among the details.
var narrowWidths = [PerfCounters]int{
	16, 8, 8, 16, 16, 16, 16, 8, 8, 4, 4, 16, 32, 32, 32, 32, 32, 16,
	PerfLocalPhysicalErrors: 16, 16, 16, 16, 16, 16, 16, 16, 16, 16,
}

// Decode reads the attribute from the start of b.
func (p *PortCounters) Decode(b []byte) { p.layout(decoder(b)) }

// Encode writes the attribute at the start of b.
func (p *PortCounters) Encode(b []byte) { p.layout(encoder(b)) }

func (p *PortCounters) layout(c *codec) {
	c.reserved(8)
	field(c, &p.PortSelect, 8)
	p.selectors(c, PerfSymbolErrors, PerfRcvPackets)
	p.narrow(c, PerfSymbolErrors, PerfRcvConstraintErrors)
	c.reserved(6)
	p.selectors(c, PerfXmitWait, PerfQP1Dropped)
	p.narrow(c, PerfLocalLinkIntegrityErrors, PerfExcessiveBufferOverruns)
	p.narrow(c, PerfQP1Dropped, PerfQP1Dropped)
	p.narrow(c, PerfVL15Dropped, PerfXmitWait)
}

// selectors moves a bit for each of a run of counters, the first being the least significant.
func (p *PortCounters) selectors(c *codec, first, last PerfCounter) {
	for i := int(last); i >= int(first); i-- {
		c.flag(&p.Selected[i])
	}
}

func (p *PortCounters) narrow(c *codec, first, last PerfCounter) {
	for i := first; i <= last; i++ {
		count := min(p.Counts[i], 1<<narrowWidths[i]-1)
		if field(c, &count, narrowWidths[i]); c.mode == decoding {
			p.Counts[i] = count
		}
	}
}

// PortCountersExtended has the same counters in 64 bits.
type PortCountersExtended PortCounters

// Decode reads the attribute from the start of b.
func (p *PortCountersExtended) Decode(b []byte) { p.layout(decoder(b)) }

// Encode writes the attribute at the start of b.
func (p *PortCountersExtended) Encode(b []byte) { p.layout(encoder(b)) }

func (p *PortCountersExtended) layout(c *codec) {
	runs := [...]struct{ first, last PerfCounter }{
		{PerfXmitData, PerfRcvPackets},
		{PerfUnicastXmitPackets, PerfMulticastRcvPackets},
		{PerfSymbolErrors, PerfVL15Dropped},
		{PerfXmitWait, PerfQP1Dropped},
	}
	c.reserved(8)
	field(c, &p.PortSelect, 8)
	for word, unused := range [...]int{8, 18} { // CounterSelect and CounterSelect2 each cover two runs.
		low, high := runs[2*word], runs[2*word+1]
		c.reserved(unused)
		(*PortCounters)(p).selectors(c, high.first, high.last)
		(*PortCounters)(p).selectors(c, low.first, low.last)
	}
	for _, run := range runs {
		for i := run.first; i <= run.last; i++ {
			field(c, &p.Counts[i], 64)
		}
	}
}

// RcvErrorDetails is the attribute PortRcvErrorDetails: receive and relay errors by their causes.
type RcvErrorDetails PortCounters

// Decode reads the attribute from the start of b.
func (d *RcvErrorDetails) Decode(b []byte) { d.layout(decoder(b)) }

// Encode writes the attribute at the start of b.
func (d *RcvErrorDetails) Encode(b []byte) { d.layout(encoder(b)) }

func (d *RcvErrorDetails) layout(c *codec) {
	(*PortCounters)(d).details(c, PerfLocalPhysicalErrors, PerfLoopingErrors)
}

// XmitDiscardDetails is the attribute PortXmitDiscardDetails: discarded packets by their causes.
type XmitDiscardDetails PortCounters

// Decode reads the attribute from the start of b.
func (d *XmitDiscardDetails) Decode(b []byte) { d.layout(decoder(b)) }

// Encode writes the attribute at the start of b.
func (d *XmitDiscardDetails) Encode(b []byte) { d.layout(encoder(b)) }

func (d *XmitDiscardDetails) layout(c *codec) {
	(*PortCounters)(d).details(c, PerfInactiveDiscards, PerfHOQLifeDiscards)
}

func (p *PortCounters) details(c *codec, first, last PerfCounter) {
	c.reserved(8)
	field(c, &p.PortSelect, 8)
	c.reserved(15 - int(last-first))
	p.selectors(c, first, last)
	p.narrow(c, first, last)
}
