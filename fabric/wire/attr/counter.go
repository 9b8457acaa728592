package attr

import "github.com/ibfab/ibfab/fabric/wire"

// CounterNames are the names of one counter of performance management.
type CounterNames struct {
	// Field is its name in the specification, which perfquery and ibsim use too.
	Field string
	// Sysfs is its file in a port's folder "counters" on Linux, or "" if it has none.
	Sysfs string
}

// NamesOf returns a counter's names.
func NamesOf(c wire.PerfCounter) CounterNames { return counterNames[c] }

var counterNames = [PerfCounters]CounterNames{
	wire.PerfSymbolErrors:             {"SymbolErrorCounter", "symbol_error"},
	wire.PerfLinkErrorRecoveries:      {"LinkErrorRecoveryCounter", "link_error_recovery"},
	wire.PerfLinkDowned:               {"LinkDownedCounter", "link_downed"},
	wire.PerfRcvErrors:                {"PortRcvErrors", "port_rcv_errors"},
	wire.PerfRcvRemotePhysicalErrors:  {"PortRcvRemotePhysicalErrors", "port_rcv_remote_physical_errors"},
	wire.PerfRcvSwitchRelayErrors:     {"PortRcvSwitchRelayErrors", "port_rcv_switch_relay_errors"},
	wire.PerfXmitDiscards:             {"PortXmitDiscards", "port_xmit_discards"},
	wire.PerfXmitConstraintErrors:     {"PortXmitConstraintErrors", "port_xmit_constraint_errors"},
	wire.PerfRcvConstraintErrors:      {"PortRcvConstraintErrors", "port_rcv_constraint_errors"},
	wire.PerfLocalLinkIntegrityErrors: {"LocalLinkIntegrityErrors", "local_link_integrity_errors"},
	wire.PerfExcessiveBufferOverruns:  {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors"},
	wire.PerfVL15Dropped:              {"VL15Dropped", "VL15_dropped"},
	wire.PerfXmitData:                 {"PortXmitData", "port_xmit_data"},
	wire.PerfRcvData:                  {"PortRcvData", "port_rcv_data"},
	wire.PerfXmitPackets:              {"PortXmitPkts", "port_xmit_packets"},
	wire.PerfRcvPackets:               {"PortRcvPkts", "port_rcv_packets"},
	wire.PerfXmitWait:                 {"PortXmitWait", "port_xmit_wait"},
	wire.PerfQP1Dropped:               {Field: "QP1Dropped"},
	wire.PerfUnicastXmitPackets:       {"PortUnicastXmitPkts", "unicast_xmit_packets"},
	wire.PerfUnicastRcvPackets:        {"PortUnicastRcvPkts", "unicast_rcv_packets"},
	wire.PerfMulticastXmitPackets:     {"PortMulticastXmitPkts", "multicast_xmit_packets"},
	wire.PerfMulticastRcvPackets:      {"PortMulticastRcvPkts", "multicast_rcv_packets"},
	wire.PerfLocalPhysicalErrors:      {Field: "PortLocalPhysicalErrors"},
	wire.PerfMalformedPackets:         {Field: "PortMalformedPacketErrors"},
	wire.PerfBufferOverruns:           {Field: "PortBufferOverrunErrors"},
	wire.PerfDLIDMappingErrors:        {Field: "PortDLIDMappingErrors"},
	wire.PerfVLMappingErrors:          {Field: "PortVLMappingErrors"},
	wire.PerfLoopingErrors:            {Field: "PortLoopingErrors"},
	wire.PerfInactiveDiscards:         {Field: "PortInactiveDiscards"},
	wire.PerfNeighborMTUDiscards:      {Field: "PortNeighborMTUDiscards"},
	wire.PerfSwitchLifeDiscards:       {Field: "PortSwLifetimeLimitDiscards"},
	wire.PerfHOQLifeDiscards:          {Field: "PortSwHOQLifetimeLimitDiscards"},
}

// NarrowMax returns the count at which a counter sticks in [PortCounters] or among the details.
// It is 0 for one that only [PortCountersExtended] has.
func NarrowMax(c wire.PerfCounter) uint64 { return 1<<narrowWidths[c] - 1 }
