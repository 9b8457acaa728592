package attr

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
)

// The names of management classes, methods and attributes.
var (
	ClassNames = map[string]wire.Class{
		"subn": wire.ClassSubn, "subn_directed": wire.ClassSubnDirected, "sa": wire.ClassSA, "perf": wire.ClassPerf,
		"baseboard": wire.ClassBaseboard, "device": wire.ClassDevice, "cm": wire.ClassCM, "snmp": wire.ClassSNMP,
		"device_admin": wire.ClassDeviceAdmin, "bis": wire.ClassBIS, "congestion": wire.ClassCongestion, "vendor": wire.ClassVendorOUI,
	}
	MethodNames = map[string]wire.Method{
		"get": wire.MethodGet, "set": wire.MethodSet, "get_resp": wire.MethodGetResp, "send": wire.MethodSend,
		"trap": wire.MethodTrap, "trap_repress": wire.MethodTrapRepress,
		"report": wire.MethodReport, "report_resp": wire.MethodReport | wire.ResponseBit,
		"get_table": wire.MethodGetTable, "get_table_resp": wire.MethodGetTable | wire.ResponseBit,
		"get_trace_table": wire.MethodGetTraceTable,
		"get_multi":       wire.MethodGetMulti, "get_multi_resp": wire.MethodGetMulti | wire.ResponseBit,
		"delete": wire.MethodDelete, "delete_resp": wire.MethodDelete | wire.ResponseBit,
	}

	generalAttributes = map[string]wire.Attribute{
		"class_port_info": wire.AttrClassPortInfo, "notice": wire.AttrNotice, "inform_info": wire.AttrInformInfo,
	}
	subnetAttributes = map[string]wire.Attribute{
		"node_description": wire.AttrNodeDescription, "node_info": wire.AttrNodeInfo, "switch_info": wire.AttrSwitchInfo,
		"guid_info": wire.AttrGUIDInfo, "port_info": wire.AttrPortInfo, "pkey_table": wire.AttrPKeyTable,
		"sl_to_vl_table": wire.AttrSLToVLTable, "vl_arbitration_table": wire.AttrVLArbitrationTable,
		"linear_forwarding_table": wire.AttrLinearForwardingTable, "multicast_forwarding_table": wire.AttrMulticastForwardingTable,
		"sm_info": wire.AttrSMInfo, "port_info_extended": wire.AttrPortInfoExtended, "mellanox_port_info": wire.AttrMellanoxPortInfo,
		"p_key_table": wire.AttrPKeyTable, "sl_to_vl_mapping_table": wire.AttrSLToVLTable, // As the specification spells them.
	}
	saAttributes = map[string]wire.Attribute{
		"node_record": wire.AttrNodeRecord, "port_info_record": wire.AttrPortInfoRecord, "link_record": wire.AttrLinkRecord,
		"pkey_table_record": wire.AttrPKeyTableRecord, "path_record": wire.AttrPathRecord, "multi_path_record": wire.AttrMultiPathRecord,
		"sl_to_vl_table_record": wire.AttrSLToVLRecord, "switch_info_record": wire.AttrSwitchInfoRecord, "sm_info_record": wire.AttrSMInfoRecord,
		"linear_forwarding_table_record": wire.AttrLinearRecord, "multicast_forwarding_table_record": wire.AttrMulticastRecord,
		"guid_info_record": wire.AttrGUIDInfoRecord, "service_record": wire.AttrServiceRecord, "mc_member_record": wire.AttrMCMemberRecord,
		"vl_arbitration_table_record": wire.AttrVLArbitrationRecord, "inform_info_record": wire.AttrInformInfoRecord,
	}
	perfAttributes = map[string]wire.Attribute{
		"port_counters": wire.AttrPortCounters, "port_counters_extended": wire.AttrPortCountersExtended,
	}
	congestionAttributes = map[string]wire.Attribute{
		"congestion_info": wire.AttrCongestionInfo, "congestion_key_info": wire.AttrCongestionKeyInfo, "congestion_log": wire.AttrCongestionLog,
		"switch_congestion_setting": wire.AttrSwitchCongestionSetting, "switch_port_congestion_setting": wire.AttrSwitchPortCongestionSetting,
		"ca_congestion_setting": wire.AttrCACongestionSetting, "congestion_control_table": wire.AttrCongestionControlTable,
		"timestamp": wire.AttrTimestamp,
	}
)

// Names returns the names of the attributes of some classes, or of all if none is given.
func Names(classes ...wire.Class) map[string]wire.Attribute {
	if len(classes) == 0 {
		classes = []wire.Class{wire.ClassSubn, wire.ClassSA, wire.ClassCM, wire.ClassPerf, wire.ClassCongestion}
	}
	own := map[wire.Class]map[string]wire.Attribute{
		wire.ClassSubn: subnetAttributes, wire.ClassSubnDirected: subnetAttributes, wire.ClassSA: saAttributes, wire.ClassPerf: perfAttributes,
		wire.ClassCM: CMNames, wire.ClassCongestion: congestionAttributes,
	}
	names := maps.Clone(generalAttributes)
	for _, class := range classes {
		maps.Copy(names, own[class])
	}
	return names
}

// Describe gives a MAD's class, method and attribute in words, such as "subn get node_info".
func Describe(h wire.MADHeader) string {
	return fmt.Sprintf("%s %s %s", nameOf(h.Class, ClassNames), nameOf(h.Method, MethodNames), nameOf(h.Attribute, Names(h.Class)))
}

func nameOf[Code ~uint8 | ~uint16](code Code, names map[string]Code) string {
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if names[name] == code {
			return name
		}
	}
	return fmt.Sprintf("0x%02x", uint16(code))
}
