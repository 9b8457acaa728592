package steps

import (
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// checkOpenSMCongestion refuses settings that OpenSM would not be given in full.
func checkOpenSMCongestion(s *Setup, subnet *spec.Value) error {
	const longestLine = 1022
	switch c := s.Options.Route.Congestion; {
	case c == nil:
	case openSMSection.Of(s).hasOption("-F", "--config"):
		return subnet.Get("args").Errorf("a configuration file would replace the one that holds %s", congestionKey).
			Remedy("move the settings into that file, as cc_ options")
	case len(openSMTable(c.Table)) > longestLine:
		return subnet.Get(congestionKey).Get("cct").Errorf("OpenSM reads only %d characters of a line, and this table takes %d", longestLine, len(openSMTable(c.Table))).
			Remedy("give fewer entries, or smaller shifts and multipliers")
	}
	return nil
}

// openSMCongestion returns the lines of OpenSM's configuration for the settings, which may be nil.
func openSMCongestion(t *topo.Topology, c *route.Congestion) string {
	if c == nil {
		return ""
	}
	ca, victims := c.CASetting(), c.VictimsOf(t, t.OfType(wire.Switch)...)
	text := fmt.Appendf(nil, "congestion_control TRUE\ncc_key %#x\n%s", c.Key, openSMTable(c.Table))
	option := func(name string, value any) { text = fmt.Appendf(text, "cc_%s %v\n", name, value) }
	option("sw_cong_setting_control_map", route.SwitchControlMap)
	option("sw_cong_setting_victim_mask", "0x"+hex.EncodeToString(victims[:]))
	option("sw_cong_setting_threshold", c.Threshold)
	option("sw_cong_setting_packet_size", c.PacketSize)
	option("sw_cong_setting_marking_rate", c.Rate)
	option("ca_cong_setting_port_control", ca.PortControl)
	option("ca_cong_setting_control_map", ca.ControlMap)
	for sl, reaction := range ca.BySL {
		ofSL := " " + strconv.Itoa(sl)
		option("ca_cong_setting_ccti_timer"+ofSL, reaction.Timer)
		option("ca_cong_setting_ccti_increase"+ofSL, reaction.Increase)
		option("ca_cong_setting_trigger_threshold"+ofSL, reaction.Trigger)
		option("ca_cong_setting_ccti_min"+ofSL, reaction.Min)
	}
	return string(text)
}

func openSMTable(table []attr.CCTEntry) string {
	if len(table) == 1 { // OpenSM would send zeros in place of a lone entry.
		table = []attr.CCTEntry{table[0], table[0]}
	}
	return "cc_cct " + joinAll(table, ",", func(e attr.CCTEntry) string { return fmt.Sprintf("%d:%d", e.Shift(), e.Multiplier()) }) + "\n"
}
