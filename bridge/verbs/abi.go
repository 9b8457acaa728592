package verbs

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

// This file has the layouts of Linux's <rdma/ib_user_verbs.h> and <rdma/mlx4-abi.h>, in the host's byte order.
// A request is shown without its header and its pointer to the response.

// ABIVersion and ProviderABIVersion are what sysfs must show for these layouts.
const (
	ABIVersion         = 6
	ProviderABIVersion = 4
)

type command uint32

const (
	getContext        command = 0
	queryDevice       command = 1
	queryPort         command = 2
	allocPD           command = 3
	deallocPD         command = 4
	regMR             command = 9
	reregMR           command = 11
	deregMR           command = 13
	createCompChannel command = 17
	createCQ          command = 18
	resizeCQ          command = 19
	destroyCQ         command = 20
	createQP          command = 24
	queryQP           command = 25
	modifyQP          command = 26
	destroyQP         command = 27
	attachMcast       command = 30
	detachMcast       command = 31
	createSRQ         command = 32
	modifySRQ         command = 33
	querySRQ          command = 34
	destroySRQ        command = 35

	// extended marks the newer form of a command, which says how long its parts are.
	extended    command = 1 << 31
	commandMask command = 0xff
)

// header starts every command. Its sizes are in words of 4 bytes, and count the header too. In an extended command
// they are in words of 8 bytes, and count neither the headers nor the provider's parts.
type header struct {
	Command           command
	InWords, OutWords uint16
}

type extendedHeader struct {
	Response                          uint64
	ProviderInWords, ProviderOutWords uint16
	Reserved                          uint32
}

// none stands for a part that a command does not have.
type none struct{}

// named is the request of a command that names one object.
type named struct{ Handle handle }

// numbered is the provider's part of the response to a command that creates an object.
type numbered struct{ Number, _ uint32 }

// userHandle is the program's own name for an object, which comes back in that object's events.
type userHandle uint64

type contextResponse struct {
	AsyncFD           int32
	CompletionVectors uint32
}

type providerContext struct {
	Capabilities, QPTableSize                 uint32
	BlueFlameRegisterSize, BlueFlameRegisters uint16
	CQESize                                   uint32
}

type deviceAttributes struct {
	Firmware                           uint64
	NodeGUID, SystemGUID               [8]byte
	MaxMRSize, PageSizes               uint64
	Vendor, Part, Revision             uint32
	MaxQueuePairs, MaxRequests, Flags  uint32
	MaxSGEs, MaxReadSGEs               uint32
	MaxCQs, MaxCQEntries               uint32
	MaxMRs, MaxPDs                     uint32
	MaxResponses, _, MaxAllResponses   uint32
	MaxReads, _, Atomics               uint32
	_                                  [5]uint32 // End-to-end contexts, their domains, windows and raw QPs.
	MaxGroups, MaxAttachments          uint32
	MaxAllAttachments, MaxAHs, _, _    uint32
	MaxSRQs, MaxSRQRequests, MaxSRQSGE uint32
	MaxPKeys                           uint16
	AckDelay                           uint8
	Ports                              wire.PortNum
	_                                  uint32
}

type extendedDeviceRequest struct{ Mask, Reserved uint32 }

// extendedTail follows the older response in an extended one. Length says how much of the response is filled.
type extendedTail struct{ _, Length uint32 }

type extendedDeviceAttributes struct {
	Base deviceAttributes
	Tail extendedTail
}

type portRequest struct {
	Port wire.PortNum
	_    [7]byte
}

type portAttributes struct {
	Capabilities, MaxMessage       uint32
	PKeyViolations, QKeyViolations uint32
	GIDs                           uint32
	PKeys                          uint16
	LID, SMLID                     wire.LID
	State                          wire.PortState
	MaxMTU, ActiveMTU              wire.MTU
	LMC, VLs                       uint8
	SMSL                           wire.SL
	SubnetTimeout, InitTypeReply   uint8
	Width                          wire.WidthSet
	Speed                          uint8
	PhysState                      wire.PhysState
	LinkLayer, _, _                uint8
}

type regionRequest struct {
	Address, Length, IOVA uint64
	PD                    handle
	Access                accessFlags
}

type regionKeys struct{ LKey, RKey uint32 }

type regionResponse struct {
	Handle handle
	Keys   regionKeys
}

type reregisterRequest struct {
	Handle  handle
	Changes uint32
	Region  regionRequest
}

type channelResponse struct{ FD int32 }

// ringAddresses is the provider's part of a command that creates a CQ or an SRQ.
type ringAddresses struct{ Address, Record uint64 }

type cqRequest struct {
	User            userHandle
	Entries, Vector uint32
	Channel         int32 // A descriptor, or negative for none.
	Mask            uint32
}

type extendedCQRequest struct {
	Base     cqRequest
	Flags, _ uint32
}

type cqResponse struct {
	Handle  handle
	Entries uint32
}

type extendedCQResponse struct {
	Base cqResponse
	Tail extendedTail
}

type resizeRequest struct {
	Handle  handle
	Entries uint32
}

type providerResize struct{ Address uint64 }

type resizeResponse struct{ Entries, _ uint32 }

// eventsRead tells libibverbs how many events the program must acknowledge before an object is gone.
type eventsRead struct{ Count uint32 }

type cqEventsRead struct{ Completions, Async uint32 }

type qpCapacity struct{ Sends, Receives, SendSGEs, RecvSGEs, Inline uint32 }

type qpRequest struct {
	User                       userHandle
	PD, SendCQ, RecvCQ, SRQ    handle
	Capacity                   qpCapacity
	SignalAll, Type, HasSRQ, _ uint8
}

type extendedQPRequest struct {
	Base              qpRequest
	Mask, Flags, _, _ uint32
}

type providerQP struct {
	Rings                             ringAddresses
	LogSendSlots, LogSendStride, _, _ uint8
	InlineReceive                     uint32
}

type qpResponse struct {
	Handle   handle
	Number   wire.QPN
	Capacity qpCapacity
	_        uint32
}

type extendedQPResponse struct {
	Base qpResponse
	Tail extendedTail
}

type destination struct {
	DGID                             wire.GID
	FlowLabel                        uint32
	DLID                             wire.LID
	_                                uint16
	GIDIndex, HopLimit, TrafficClass uint8
	SL                               wire.SL
	PathBits                         uint8
	StaticRate                       attr.PathRate
	IsGlobal                         uint8
	Port                             wire.PortNum
}

// qpAttributes is what the request of modifyQP and the response of queryQP have in common.
type qpAttributes struct {
	QKey                         wire.QKey
	RecvPSN, SendPSN             wire.PSN
	DestQP                       wire.QPN
	Access                       accessFlags
	PKeyIndex, _                 uint16
	State, CurrentState          uint8
	MTU                          wire.MTU
	_, _                         uint8 // The state of migration, and of draining.
	Reads, ResponderResources    uint8
	RNRTimer                     uint8
	Port                         wire.PortNum
	Timeout, Retries, RNRRetries uint8
	_, _                         uint8 // The alternate port and time-out.
}

type modifyRequest struct {
	Destination, _ destination
	Handle         handle
	Mask           uint32
	Attributes     qpAttributes
	_              [2]byte
}

type queryQPResponse struct {
	Destination, _ destination
	Capacity       qpCapacity
	Attributes     qpAttributes
	SignalAll      uint8
	_              [5]byte
}

type groupRequest struct {
	MGID   wire.GID
	Handle handle
	MLID   wire.LID
	_      uint16
}

type srqRequest struct {
	User              userHandle
	PD                handle
	Requests, SGEs, _ uint32
}

type srqResponse struct {
	Handle            handle
	Requests, SGEs, _ uint32
}

type modifySRQRequest struct {
	Handle         handle
	Mask, _, Limit uint32
}

type querySRQResponse struct{ Requests, SGEs, Limit, _ uint32 }
