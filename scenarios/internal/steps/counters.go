package steps

import (
	"math"
	"strings"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
	"github.com/ibfab/ibfab/sim/unit"
)

// portCounters describes the counters of performance management that a scenario can read and preset.
var portCounters = [...]string{
	wire.PerfSymbolErrors:             "Packets that a link's bit errors have spoilt.",
	wire.PerfLinkErrorRecoveries:      "Only a preset raises it.",
	wire.PerfLinkDowned:               "Times that the link has gone down.",
	wire.PerfRcvErrors:                "Packets with a bad CRC, at the first port that saw it.",
	wire.PerfRcvRemotePhysicalErrors:  "Packets that a switch on the way had marked as bad.",
	wire.PerfRcvSwitchRelayErrors:     "Packets for which a switch had no route or lane.",
	wire.PerfXmitDiscards:             "Packets not sent because the port was down or congested.",
	wire.PerfXmitConstraintErrors:     "Packets that a switch port's P_Key table kept from leaving.",
	wire.PerfRcvConstraintErrors:      "Packets that a switch port's P_Key table kept from entering.",
	wire.PerfLocalLinkIntegrityErrors: "Only a preset raises it.",
	wire.PerfExcessiveBufferOverruns:  "Only a preset raises it.",
	wire.PerfVL15Dropped:              "SMPs that found no buffer.",
	wire.PerfXmitData:                 "Words of 4 bytes sent, headers included.",
	wire.PerfRcvData:                  "Words of 4 bytes received, headers included.",
	wire.PerfXmitPackets:              "Packets sent.",
	wire.PerfRcvPackets:               "Packets received.",
	wire.PerfXmitWait:                 "Ticks of 4 ns in which a packet could not leave for lack of credit.",
	wire.PerfQP1Dropped:               "MADs that found QP1's receive queue full.",
}

// counterKey returns a counter's name in a scenario: that of its file in Linux's sysfs, in lower case.
func counterKey(counter wire.PerfCounter) string {
	if counter == wire.PerfQP1Dropped { // Linux has no file for it.
		return "qp1_dropped"
	}
	return strings.ToLower(attr.NamesOf(counter).Sysfs)
}

const maxVL15Buffer = 1 << 16

var (
	_ = NodeSetting("vl15_buffer", spec.Number(1, maxVL15Buffer), "`64` on a switch, `recv_queue` on a CA",
		"How many SMPs each port can hold. VL 15 has no flow control, so more are dropped.",
		func(c *NodeConfig, _ *topo.Node, packets int) { c.VL15Buffer = packets })
	countersSetting = NodeSetting("counters", spec.Map((*presets).keys), "all 0", "The values that the ports' counters have at power-on.", nil)
)

func init() {
	afterSubnet(checkPresets)
	for counter, help := range portCounters {
		traffic := counter >= int(wire.PerfXmitData) && counter <= int(wire.PerfXmitWait)
		portMetric(counterKey(wire.PerfCounter(counter)), help, !traffic, func(r *Run, end topo.Endpoint) uint64 {
			return r.Bed.SMA(end.Node).Counter(end.Port, wire.PerfCounter(counter))
		})
	}
	violations := func(name, key string, count func(attr.PortInfo) uint16) {
		portMetric(name, "Packets dropped for their "+key+", up to 65,535 at a port.", true, func(r *Run, end topo.Endpoint) uint64 {
			return uint64(count(attr.PortInfoOf(r.Bed.SMA(end.Node), end.Port)))
		})
	}
	violations("pkey_violations", "P_Key", func(info attr.PortInfo) uint16 { return info.PKeyViolations })
	violations("qkey_violations", "Q_Key", func(info attr.PortInfo) uint16 { return info.QKeyViolations })
	violations("mkey_violations", "M_Key", func(info attr.PortInfo) uint16 { return info.MKeyViolations })
	OnPowerOn(presetCounters)
}

// maxPortCount lets the counts of all a node's ports be summed. Only a preset comes near it.
const maxPortCount = math.MaxInt64 / (topo.MaxPorts + 1)

func portMetric(name, help string, losses bool, read func(*Run, topo.Endpoint) uint64) {
	RegisterNodeMetric(NodeMetric{
		Metric: Metric{Name: name, Unit: unit.Count, Help: help}, Losses: losses,
		Port: func(r *Run, end topo.Endpoint) int64 { return int64(min(read(r, end), maxPortCount)) },
	})
}

// presets is a value of "counters".
type presets struct {
	port   wire.PortNum // 0 for all.
	portAt *spec.Value
	values [len(portCounters)]uint64
}

func (p *presets) keys() spec.Keys {
	number := spec.Number[wire.PortNum](1, topo.MaxPorts)
	port := spec.Type[wire.PortNum]{Shape: number.Shape, Read: func(v *spec.Value) (wire.PortNum, error) {
		p.portAt = v
		return number.Read(v)
	}}
	keys := spec.Keys{spec.NewKey("port", &p.port, port, "The port whose counters these are.").Usually("all")}
	for counter, help := range portCounters {
		keys = append(keys, spec.NewKey(counterKey(wire.PerfCounter(counter)), &p.values[counter], spec.Number[uint64](0, math.MaxUint64), help).Usually("`0`"))
	}
	return keys
}

func checkPresets(s *Setup) error {
	for node := range s.Topology.Nodes() {
		if p, given := countersSetting.Of(s, node); given && int(p.port) > node.NumPorts() {
			return p.portAt.Errorf("%v has no port %d", node, p.port).Remedy("use 1 to %d, or select other nodes", node.NumPorts())
		}
	}
	return nil
}

func presetCounters(r *Run) error {
	for node := range r.Setup.Topology.Nodes() {
		p, given := countersSetting.Of(r.Setup, node)
		for port := wire.PortNum(1); given && int(port) <= node.NumPorts(); port++ {
			if p.port != 0 && p.port != port {
				continue
			}
			for counter, value := range p.values {
				r.Bed.SMA(node.Index()).Preset(port, wire.PerfCounter(counter), value)
			}
		}
	}
	return nil
}
