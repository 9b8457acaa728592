package wire

// Class is a management class.
type Class uint8

// The management classes.
const (
	ClassSubn          Class = 0x01
	ClassSA            Class = 0x03
	ClassPerf          Class = 0x04
	ClassBaseboard     Class = 0x05
	ClassDevice        Class = 0x06
	ClassCM            Class = 0x07
	ClassSNMP          Class = 0x08
	ClassDeviceAdmin   Class = 0x10
	ClassBIS           Class = 0x12
	ClassCongestion    Class = 0x21
	ClassVendorOUI     Class = 0x30 // The first of the vendor classes that carry an OUI and may use RMPP.
	ClassLastVendorOUI Class = 0x4f
	ClassSubnDirected  Class = 0x81
)

// IsSubn reports whether MADs of the class are SMPs, which travel between QP0s on VL15.
func (c Class) IsSubn() bool { return c == ClassSubn || c == ClassSubnDirected }

// QP returns the queue pair that serves the class.
func (c Class) QP() QPN {
	if c.IsSubn() {
		return QP0
	}
	return QP1
}

// Version returns the class version in present use.
func (c Class) Version() uint8 {
	if c == ClassSA || c == ClassCM || c == ClassCongestion {
		return 2
	}
	return 1
}

// HasOUI reports whether MADs of the class name a vendor.
func (c Class) HasOUI() bool { return c >= ClassVendorOUI && c <= ClassLastVendorOUI }

// HasRMPP reports whether an RMPP header follows the common one.
func (c Class) HasRMPP() bool { return c.DataOffset() != MADHeaderSize }

// DataOffset returns the size of the headers that every RMPP segment of the class repeats.
// In a class without RMPP it is the size of the common header.
func (c Class) DataOffset() int {
	switch {
	case c == ClassSA:
		return 56
	case c == ClassDevice, c == ClassDeviceAdmin, c == ClassBIS:
		return 64
	case c.HasOUI():
		return 40
	}
	return MADHeaderSize
}

// Method is what a MAD asks for, or answers.
type Method uint8

// The methods that all classes share, and those of the SA.
const (
	MethodGet           Method = 0x01
	MethodSet           Method = 0x02
	MethodSend          Method = 0x03
	MethodTrap          Method = 0x05
	MethodReport        Method = 0x06
	MethodTrapRepress   Method = 0x07
	MethodGetTable      Method = 0x12
	MethodGetTraceTable Method = 0x13
	MethodGetMulti      Method = 0x14
	MethodDelete        Method = 0x15

	ResponseBit   Method = 0x80
	MethodGetResp        = MethodGet | ResponseBit // It answers a Set too.
)
