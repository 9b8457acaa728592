package drill

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/umad"
	"github.com/ibfab/ibfab/sim"
)

func (n *node) printf(format string, args ...any) {
	if n.mistake == nil {
		_, n.mistake = fmt.Fprintf(n.out, format, args...)
	}
}

// report prints an output.
func (n *node) report(format string, args ...any) {
	n.printf("> %d %s\n", inMilliseconds(n.sim.Now()), fmt.Sprintf(format, args...))
}

var errnos = []struct {
	err  error
	name string
}{{mad.ErrInvalid, "EINVAL"}, {mad.ErrNoRoom, "ENOMEM"}, {umad.ErrEmpty, "EAGAIN"}, {umad.ErrNoAgent, "EIO"}}

// succeeded reports whether a call of the layer did, and prints its error if not.
func (n *node) succeeded(err error) bool {
	if err == nil {
		return true
	}
	for _, errno := range errnos {
		if errors.Is(err, errno.err) {
			n.report("error errno=%s", errno.name)
			return false
		}
	}
	sim.Broken("drill: the MAD layer gave an error that has no errno: %v", err)
	return false
}

// formatMessage gives the route and the MAD of an output.
func (n *node) formatMessage(peer mad.Address, bytes []byte) string {
	var m wire.MAD
	copy(m[:], bytes)
	h := m.Header()
	classSpecific := nonZero(" cs=0x%04x", h.ClassSpecific)
	if h.Class == wire.ClassSubnDirected {
		classSpecific = fmt.Sprintf(" hop=%d hops=%d", m.HopPointer(), m.HopCount())
	}
	return fmt.Sprintf(" lid=%d rqp=%d%s%s class=0x%02x ver=%d method=0x%02x tid=%s attr=0x%02x%s%s%s%s crc=%08x",
		uint16(peer.LID), uint32(peer.QP), nonZero(" sl=%d", peer.SL), nonZero(" pkey=%d", peer.PKeyIndex),
		uint8(h.Class), h.ClassVersion, uint8(h.Method), n.formatTID(h.TID), uint16(h.Attribute),
		nonZero(" mod=0x%x", h.Modifier), nonZero(" status=0x%04x", uint16(h.Status)), classSpecific,
		formatRMPP(&m), crc32.ChecksumIEEE(bytes))
}

func (n *node) formatTID(tid wire.TID) string {
	switch high := tid.High(); {
	case high == 0:
		return strconv.FormatUint(uint64(tid), 10)
	case uint64(high) <= uint64(len(n.agents.names)):
		return fmt.Sprintf("%s:%d", n.agents.names[high-1], tid.Low())
	default:
		return fmt.Sprintf("0x%x:%d", high, tid.Low())
	}
}

func formatRMPP(m *wire.MAD) string {
	h := m.RMPP()
	if !m.Class().HasRMPP() || h == (wire.RMPPHeader{}) {
		return ""
	}
	kind, version, flags, last := strconv.Itoa(int(h.Type)), "", "", "paylen"
	if h.Type >= wire.RMPPData && h.Type <= wire.RMPPAbort {
		kind = rmppTypes[h.Type]
	}
	if h.Version != wire.RMPPVersion {
		version = fmt.Sprintf(" rver=%d", h.Version)
	}
	for bit, letter := range flagLetters {
		if h.Flags&(1<<bit) != 0 {
			flags += string(letter)
		}
	}
	if h.Type == wire.RMPPAck {
		last = "win"
	}
	return fmt.Sprintf(" rmpp=%s%s flags=%s%s%s seg=%d %s=%d", kind, version, cmp.Or(flags, "-"),
		nonZero(" rtime=%d", h.RespTime), nonZero(" rstatus=%d", uint8(h.Status)), h.Segment, last, h.LengthOrWindow)
}

// nonZero formats a field that is left out when it is zero.
func nonZero[T comparable](format string, field T) string {
	var zero T
	if field == zero {
		return ""
	}
	return fmt.Sprintf(format, field)
}
