package wire

// Attribute identifies what a MAD is about. Its meaning depends on the class.
type Attribute uint16

// Attributes of every class.
const (
	AttrClassPortInfo Attribute = 0x0001
	AttrNotice        Attribute = 0x0002
	AttrInformInfo    Attribute = 0x0003
)

// Attributes of subnet management.
const (
	AttrNodeDescription          Attribute = 0x0010
	AttrNodeInfo                 Attribute = 0x0011
	AttrSwitchInfo               Attribute = 0x0012
	AttrGUIDInfo                 Attribute = 0x0014
	AttrPortInfo                 Attribute = 0x0015
	AttrPKeyTable                Attribute = 0x0016
	AttrSLToVLTable              Attribute = 0x0017
	AttrVLArbitrationTable       Attribute = 0x0018
	AttrLinearForwardingTable    Attribute = 0x0019
	AttrMulticastForwardingTable Attribute = 0x001b
	AttrSMInfo                   Attribute = 0x0020
	AttrPortInfoExtended         Attribute = 0x0033
	AttrMellanoxPortInfo         Attribute = 0xff90
)

// Attributes of the SA.
const (
	AttrNodeRecord          Attribute = 0x0011
	AttrPortInfoRecord      Attribute = 0x0012
	AttrSLToVLRecord        Attribute = 0x0013
	AttrSwitchInfoRecord    Attribute = 0x0014
	AttrLinearRecord        Attribute = 0x0015
	AttrMulticastRecord     Attribute = 0x0017
	AttrSMInfoRecord        Attribute = 0x0018
	AttrLinkRecord          Attribute = 0x0020
	AttrGUIDInfoRecord      Attribute = 0x0030
	AttrServiceRecord       Attribute = 0x0031
	AttrPKeyTableRecord     Attribute = 0x0033
	AttrPathRecord          Attribute = 0x0035
	AttrVLArbitrationRecord Attribute = 0x0036
	AttrMCMemberRecord      Attribute = 0x0038
	AttrMultiPathRecord     Attribute = 0x003a
	AttrInformInfoRecord    Attribute = 0x00f3
)

// Attributes of performance management.
const (
	AttrPortCounters         Attribute = 0x0012
	AttrRcvErrorDetails      Attribute = 0x0015
	AttrXmitDiscardDetails   Attribute = 0x0016
	AttrPortCountersExtended Attribute = 0x001d
)
