package wire

// Attributes of the connection manager. Each is a message, sent with [MethodSend].
const (
	AttrREQ     Attribute = 0x0010 // Asks for a connection.
	AttrMRA     Attribute = 0x0011 // Asks for more time to answer a REQ or a REP.
	AttrREJ     Attribute = 0x0012 // Rejects a connection.
	AttrREP     Attribute = 0x0013 // Accepts a REQ.
	AttrRTU     Attribute = 0x0014 // Accepts a REP: the connection is ready to use.
	AttrDREQ    Attribute = 0x0015 // Asks to disconnect.
	AttrDREP    Attribute = 0x0016 // Answers a DREQ.
	AttrSIDRREQ Attribute = 0x0017 // Asks which UD QP has a service.
	AttrSIDRREP Attribute = 0x0018 // Answers that.
)

// CommID is the number by which a connection manager knows one end of a connection. It is never 0.
type CommID uint32

// ServiceID names what a connection is for, as a TCP port does.
type ServiceID uint64
