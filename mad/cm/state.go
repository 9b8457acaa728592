package cm

import "fmt"

// State is where one end of a connection stands. The states are Linux's, except that Linux calls [Closed] idle too.
type State uint8

// The states.
const (
	Idle State = iota // Nothing has been sent yet.
	REQSent
	MRAREQReceived
	REPReceived
	MRAREPSent
	REQReceived
	MRAREQSent
	REPSent
	MRAREPReceived
	Connected // Linux's ESTABLISHED.
	DREQSent
	DREQReceived
	TimeWait // Packets of the connection may still be in the fabric, so its QP is not to be used again yet.
	SIDRSent
	SIDRReceived
	Closed
)

func (s State) String() string {
	return nameOf(s, "idle", "REQ sent", "MRA of the REQ received", "REP received", "MRA of the REP sent",
		"REQ received", "MRA of the REQ sent", "REP sent", "MRA of the REP received",
		"connected", "DREQ sent", "DREQ received", "time-wait", "SIDR request sent", "SIDR request received", "closed")
}

func (s State) awaitsREP() bool { return s == REQSent || s == MRAREQReceived }
func (s State) owesREP() bool   { return s == REQReceived || s == MRAREQSent }
func (s State) awaitsRTU() bool { return s == REPSent || s == MRAREPReceived }
func (s State) owesRTU() bool   { return s == REPReceived || s == MRAREPSent }

// repeats reports whether a message is being sent again and again in this state.
func (s State) repeats() bool {
	return s.awaitsREP() || s.awaitsRTU() || s == DREQSent || s == SIDRSent
}

func nameOf[Code ~uint8](code Code, names ...string) string {
	if int(code) < len(names) {
		return names[code]
	}
	return fmt.Sprintf("%T(%d)", code, uint8(code))
}
