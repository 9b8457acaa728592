package wire

// PerfCounter is one of the counters of performance management.
type PerfCounter uint8

// The counters. Data is counted in words of 4 bytes. Only PortCountersExtended tells unicast from multicast.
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

	// Those of PortRcvErrorDetails.
	PerfLocalPhysicalErrors
	PerfMalformedPackets
	PerfBufferOverruns
	PerfDLIDMappingErrors
	PerfVLMappingErrors
	PerfLoopingErrors

	// Those of PortXmitDiscardDetails.
	PerfInactiveDiscards
	PerfNeighborMTUDiscards
	PerfSwitchLifeDiscards
	PerfHOQLifeDiscards
)

// PerfData returns the attribute of a performance management MAD, in place.
func (m *MAD) PerfData() *[192]byte { return (*[192]byte)(m[64:]) }
