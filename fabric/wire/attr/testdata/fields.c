// Prints the fields of an attribute as libibmad or OpenSM's headers read them.
// Usage: fields ATTRIBUTE < bytes. Each line of output is a name and a value in hex.
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <infiniband/mad.h>
#include <iba/ib_types.h>

static union {
	uint8_t bytes[256];
	ib_mad_notice_attr_t notice;
	ib_port_info_ext_t extended;
	ib_port_counters_t counters;
	ib_pkey_table_t pkeys;
	ib_slvl_table_t sl_to_vl;
	ib_vl_arb_table_t arbitration;
} in;

static void show(const char *name, uint64_t value) { printf("%s %" PRIx64 "\n", name, value); }

static void narrow(int first, int last)
{
	for (int field = first; field <= last; field++)
		show(mad_field_name(field), mad_get_field(in.bytes, 0, field));
}

static void wide(int first, int last)
{
	for (int field = first; field <= last; field++)
		show(mad_field_name(field), mad_get_field64(in.bytes, 0, field));
}

#define DETAILS in.notice.data_details
#define DETAIL(member, order) show(#member, order(DETAILS.member))
#define GID(member) DETAIL(member.unicast.prefix, be64toh), DETAIL(member.unicast.interface_id, be64toh)

static void packet(ib_net32_t sl_qp1, ib_net32_t qp2)
{
	show("sl", be32toh(sl_qp1 & TRAP_259_MASK_SL) >> 28);
	show("qp1", be32toh(sl_qp1 & TRAP_259_MASK_QP));
	show("qp2", be32toh(qp2 & TRAP_259_MASK_QP));
}

int main(int argc, char **argv)
{
	if (argc != 2 || fread(in.bytes, sizeof in.bytes, 1, stdin) != 1)
		return 2;
#define IS(name) (strcmp(argv[1], name) == 0)
	if (IS("NodeInfo")) {
		narrow(IB_NODE_BASE_VERS_F, IB_NODE_NPORTS_F);
		wide(IB_NODE_SYSTEM_GUID_F, IB_NODE_PORT_GUID_F);
		narrow(IB_NODE_PARTITION_CAP_F, IB_NODE_VENDORID_F);
	} else if (IS("SwitchInfo")) {
		narrow(IB_SW_FIRST_F, IB_SW_LAST_F - 1);
	} else if (IS("PortInfo")) {
		wide(IB_PORT_MKEY_F, IB_PORT_GID_PREFIX_F);
		narrow(IB_PORT_LID_F, IB_PORT_LAST_F - 1);
		narrow(IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F);
	} else if (IS("PortInfoExtended")) {
		narrow(IB_PORT_EXT_FIRST_F, IB_PORT_EXT_LAST_F - 1);
		// libibmad's table has the HDR and NDR fields in the wrong halves of their words.
		show("hdr_fec_mode_sup", be16toh(in.extended.hdr_fec_mode_sup));
		show("hdr_fec_mode_enable", be16toh(in.extended.hdr_fec_mode_enable));
	} else if (IS("MellanoxPortInfo")) {
		for (int field = IB_MLNX_EXT_PORT_STATE_CHG_ENABLE_F; field < IB_MLNX_EXT_PORT_LAST_F; field++)
			show(mad_field_name(field), mad_get_field(in.bytes, 0, field) & FDR10);
	} else if (IS("SMInfo")) {
		wide(IB_SMINFO_GUID_F, IB_SMINFO_KEY_F);
		narrow(IB_SMINFO_ACT_F, IB_SMINFO_STATE_F);
	} else if (IS("GUIDInfo")) {
		wide(IB_GI_GUID0_F, IB_GI_GUID7_F);
	} else if (IS("P_KeyTable")) {
		for (int i = 0; i < IB_NUM_PKEY_ELEMENTS_IN_BLOCK; i++)
			show("pkey", be16toh(in.pkeys.pkey_entry[i]));
	} else if (IS("SLtoVL")) {
		for (int sl = 0; sl < IB_MAX_NUM_VLS; sl++)
			show("vl", ib_slvl_table_get(&in.sl_to_vl, sl));
	} else if (IS("VLArbitration")) {
		for (int i = 0; i < IB_NUM_VL_ARB_ELEMENTS_IN_BLOCK; i++) {
			show("vl", in.arbitration.vl_entry[i].vl & 15);
			show("weight", in.arbitration.vl_entry[i].weight);
		}
	} else if (IS("ClassPortInfo")) {
		narrow(IB_CPI_BASEVER_F, IB_CPI_RESP_TIME_VALUE_F);
		narrow(IB_CPI_REDIRECT_TC_F, IB_CPI_REDIRECT_QKEY_F);
		narrow(IB_CPI_TRAP_TC_F, IB_CPI_TRAP_QKEY_F);
	} else if (IS("PortCounters")) {
		narrow(IB_PC_PORT_SELECT_F, IB_PC_ERR_RCVCONSTR_F);
		show("CounterSelect2", mad_get_field(in.bytes, 0, IB_PC_COUNTER_SELECT2_F) & 3);
		narrow(IB_PC_ERR_LOCALINTEG_F, IB_PC_XMT_WAIT_F);
		// libibmad's table has this field in the wrong half of its word.
		show("qp1_dropped", be16toh(in.counters.qp1_dropped));
	} else if (IS("PortCountersExtended")) {
		narrow(IB_PC_EXT_PORT_SELECT_F, IB_PC_EXT_PORT_SELECT_F);
		show("CounterSelect", mad_get_field(in.bytes, 0, IB_PC_EXT_COUNTER_SELECT_F) & 0xff);
		wide(IB_PC_EXT_XMT_BYTES_F, IB_PC_EXT_RCV_MPKTS_F);
		show("CounterSelect2", mad_get_field(in.bytes, 0, IB_PC_EXT_COUNTER_SELECT2_F) & 0x3fff);
		wide(IB_PC_EXT_ERR_SYM_F, IB_PC_EXT_QP1_DROP_F);
	} else if (IS("PortRcvErrorDetails")) {
		narrow(IB_PC_PORT_SELECT_F, IB_PC_PORT_SELECT_F);
		show("CounterSelect", mad_get_field(in.bytes, 0, IB_PC_COUNTER_SELECT_F) & 0x3f);
		narrow(IB_PC_RCV_LOCAL_PHY_ERR_F, IB_PC_RCV_ERR_LAST_F - 1);
	} else if (IS("PortXmitDiscardDetails")) {
		narrow(IB_PC_PORT_SELECT_F, IB_PC_PORT_SELECT_F);
		show("CounterSelect", mad_get_field(in.bytes, 0, IB_PC_COUNTER_SELECT_F) & 0xf);
		narrow(IB_PC_XMT_INACT_DISC_F, IB_PC_XMT_DISC_LAST_F - 1);
	} else if (IS("Notice")) {
		narrow(IB_NOTICE_IS_GENERIC_F, IB_NOTICE_COUNT_F);
		show("details", in.notice.data_details.raw_data.details[53]);
		show("issuer_gid", be64toh(in.notice.issuer_gid.unicast.interface_id));
	} else if (IS("Trap128")) {
		DETAIL(ntc_128.sw_lid, be16toh);
	} else if (IS("Trap144")) {
		DETAIL(ntc_144.lid, be16toh);
		show("local_changes", DETAILS.ntc_144.local_changes & TRAP_144_MASK_OTHER_LOCAL_CHANGES);
		DETAIL(ntc_144.new_cap_mask, be32toh);
		DETAIL(ntc_144.change_flgs, be16toh);
		DETAIL(ntc_144.cap_mask2, be16toh);
	} else if (IS("Trap256")) {
		DETAIL(ntc_256.lid, be16toh);
		DETAIL(ntc_256.dr_slid, be16toh);
		DETAIL(ntc_256.method, );
		DETAIL(ntc_256.attr_id, be16toh);
		DETAIL(ntc_256.attr_mod, be32toh);
		DETAIL(ntc_256.mkey, be64toh);
		DETAIL(ntc_256.dr_trunc_hop, );
		DETAIL(ntc_256.dr_rtn_path[29], );
	} else if (IS("Trap257")) {
		DETAIL(ntc_257_258.lid1, be16toh);
		DETAIL(ntc_257_258.lid2, be16toh);
		DETAIL(ntc_257_258.key, be32toh);
		packet(DETAILS.ntc_257_258.qp1, DETAILS.ntc_257_258.qp2);
		GID(ntc_257_258.gid1), GID(ntc_257_258.gid2);
	} else if (IS("Trap259")) {
		DETAIL(ntc_259.data_valid, be16toh);
		DETAIL(ntc_259.lid1, be16toh);
		DETAIL(ntc_259.lid2, be16toh);
		DETAIL(ntc_259.pkey, be16toh);
		packet(DETAILS.ntc_259.sl_qp1, DETAILS.ntc_259.qp2);
		GID(ntc_259.gid1), GID(ntc_259.gid2);
		DETAIL(ntc_259.sw_lid, be16toh);
		DETAIL(ntc_259.port_no, );
	} else {
		return 2;
	}
	return 0;
}
