package console

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

type counter struct {
	name string
	id   wire.PerfCounter
	bits int // 0 if only PortCountersExtended has it.
}

var totals = []counter{
	{"SymbolErrorCounter", wire.PerfSymbolErrors, 16},
	{"LinkErrorRecoveryCounter", wire.PerfLinkErrorRecoveries, 8},
	{"LinkDownedCounter", wire.PerfLinkDowned, 8},
	{"PortRcvErrors", wire.PerfRcvErrors, 16},
	{"PortRcvRemotePhysicalErrors", wire.PerfRcvRemotePhysicalErrors, 16},
	{"PortRcvSwitchRelayErrors", wire.PerfRcvSwitchRelayErrors, 16},
	{"PortXmitDiscards", wire.PerfXmitDiscards, 16},
	{"PortXmitConstraintErrors", wire.PerfXmitConstraintErrors, 8},
	{"PortRcvConstraintErrors", wire.PerfRcvConstraintErrors, 8},
	{"LocalLinkIntegrityErrors", wire.PerfLocalLinkIntegrityErrors, 4},
	{"ExcessiveBufferOverrunErrors", wire.PerfExcessiveBufferOverruns, 4},
	{"QP1Dropped", wire.PerfQP1Dropped, 16},
	{"VL15Dropped", wire.PerfVL15Dropped, 16},
	{"PortXmitData", wire.PerfXmitData, 32},
	{"PortRcvData", wire.PerfRcvData, 32},
	{"PortXmitPkts", wire.PerfXmitPackets, 32},
	{"PortRcvPkts", wire.PerfRcvPackets, 32},
	{"PortXmitWait", wire.PerfXmitWait, 32},
	{"PortUnicastXmitPkts", wire.PerfUnicastXmitPackets, 0},
	{"PortUnicastRcvPkts", wire.PerfUnicastRcvPackets, 0},
	{"PortMulticastXmitPkts", wire.PerfMulticastXmitPackets, 0},
	{"PortMulticastRcvPkts", wire.PerfMulticastRcvPackets, 0},
}

var (
	receiveDetails = []counter{
		{"PortLocalPhysicalErrors", wire.PerfLocalPhysicalErrors, 16},
		{"PortMalformedPacketErrors", wire.PerfMalformedPackets, 16},
		{"PortBufferOverrunErrors", wire.PerfBufferOverruns, 16},
		{"PortDLIDMappingErrors", wire.PerfDLIDMappingErrors, 16},
		{"PortVLMappingErrors", wire.PerfVLMappingErrors, 16},
		{"PortLoopingErrors", wire.PerfLoopingErrors, 16},
	}
	discardDetails = []counter{
		{"PortInactiveDiscards", wire.PerfInactiveDiscards, 16},
		{"PortNeighborMTUDiscards", wire.PerfNeighborMTUDiscards, 16},
		{"PortSwLifetimeLimitDiscards", wire.PerfSwitchLifeDiscards, 16},
		{"PortSwHOQLifetimeLimitDiscards", wire.PerfHOQLifeDiscards, 16},
	}
	counters = slices.Concat(totals, receiveDetails, discardDetails)
)

// findCounter returns a field of an attribute, and the most that it holds.
func findCounter(attribute, field string) (id wire.PerfCounter, most uint64, err error) {
	fields, extended := totals, false
	switch strings.ToLower(attribute) {
	case "portcounters":
	case "portcountersextended":
		extended = true
	case "portrcverrordetails":
		fields = receiveDetails
	case "portxmitdiscarddetails":
		fields = discardDetails
	default:
		return 0, 0, fmt.Errorf("the attribute %q is not simulated; "+
			"use PortCounters, PortCountersExtended, PortRcvErrorDetails or PortXmitDiscardDetails", attribute)
	}
	var names []string
	for _, c := range fields {
		switch {
		case !extended && c.bits == 0:
		case !strings.EqualFold(field, c.name):
			names = append(names, c.name)
		case extended:
			return c.id, math.MaxUint64, nil
		default:
			return c.id, 1<<c.bits - 1, nil
		}
	}
	return 0, 0, fmt.Errorf("%s has no field %q; %s", attribute, field, input.Suggest(field, names))
}

func (c *Console) setCounter(r *request) func() error {
	end := r.port()
	attribute, field, _ := strings.Cut(strings.TrimSpace(r.until("a counter", func(c rune) bool { return c == '=' })), ".")
	var assigns bool
	if r.rest, assigns = strings.CutPrefix(r.rest, "="); !assigns {
		r.misused("= is missing")
	}
	id, most, err := findCounter(attribute, field)
	r.fail(err)
	value := min(r.number("a count", 0, math.MaxUint64), most)
	return func() error {
		c.bed.SMA(end.Node).Preset(end.Port, id, value)
		r.printf("%s[%d] %s.%s has been set to %d\n", c.name(end).node.ID(), end.Port, attribute, field, value)
		return nil
	}
}

func (c *Console) showCounters(r *request) func() error {
	for _, end := range r.place().ports() {
		for _, counter := range counters {
			if count := c.bed.SMA(end.Node).Counter(end.Port, counter.id); count != 0 {
				r.printf("%v %s=%d\n", c.name(end), counter.name, count)
			}
		}
	}
	return r.printing("")
}
