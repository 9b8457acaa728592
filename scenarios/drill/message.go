package drill

import (
	"encoding/hex"
	"math"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/mad"
)

// fillPeriod is a prime, so that data in the wrong segment never looks right.
const fillPeriod = 251

// madKeys are the keys that describe a MAD and its route, other than the local QP.
var madKeys = strings.Fields(`lid rqp sl pkey base class ver method status cs tid attr mod oui len fill
	rmpp rver rtime flags rstatus seg paylen win hop path rpath drslid drdlid patch`)

func (vs values) class() wire.Class { return wire.Class(vs.number("class", uint64(wire.ClassSA))) }

// version is the format's default, which unlike [wire.Class.Version] is 2 for the SA alone.
func (vs values) version() uint8 {
	if vs.class() == wire.ClassSA {
		return uint8(vs.number("ver", 2))
	}
	return uint8(vs.number("ver", 1))
}

func (vs values) oui() wire.OUI { return wire.OUI(vs.number("oui", uint64(wire.OpenFabricsOUI))) }

// qp reads "qp" or "rqp".
func (vs values) qp(key string) wire.QPN { return wire.QPN(vs.number(key, uint64(vs.class().QP()))) }

func (vs values) peer() mad.Address {
	lid := uint64(2)
	if vs.class() == wire.ClassSubnDirected {
		lid = uint64(wire.PermissiveLID)
	}
	return mad.Address{
		LID: wire.LID(vs.number("lid", lid)), QP: vs.qp("rqp"),
		SL: wire.SL(vs.number("sl", 0)), PKeyIndex: uint16(vs.number("pkey", 0)), Port: 1,
	}
}

// message is what the MAD keys of an input describe.
type message struct {
	values  values
	header  wire.MADHeader
	hasRMPP bool
	rmpp    wire.RMPPHeader // With the flags as written, if they were.
	// whole marks data for the stack to segment.
	whole bool

	length, room int64 // Of the data, and of the data in one segment.
	path, rpath  []byte
	patches      []patch
}

type patch struct {
	offset int64
	bytes  []byte
}

// describe reads the MAD keys. Outbound is set for what the application sends, which alone can be a whole message.
func (n *node) describe(vs values, outbound bool) (*message, error) {
	m := &message{values: vs, room: int64(wire.MADSize - vs.class().DataOffset())}
	m.length = int64(vs.number("len", uint64(m.room)))
	tid, err := n.parseTID(vs["tid"])
	if err != nil {
		return nil, err
	}
	m.header = wire.MADHeader{
		BaseVersion: uint8(vs.number("base", wire.BaseVersion)), Class: vs.class(), ClassVersion: vs.version(),
		Method: wire.Method(vs.number("method", uint64(wire.MethodGet))), Status: wire.MADStatus(vs.number("status", 0)),
		ClassSpecific: uint16(vs.number("cs", 0)), TID: tid,
		Attribute: wire.Attribute(vs.number("attr", uint64(wire.AttrNodeRecord))), Modifier: uint32(vs.number("mod", 0)),
	}
	if err := m.parseRMPP(); err != nil {
		return nil, err
	}
	m.whole = outbound && m.rmpp.Type == wire.RMPPData && !vs.has("seg")
	if m.path, err = vs["path"].bytes(wire.MaxHops, math.MaxUint8); err != nil {
		return nil, err
	}
	if m.rpath, err = vs["rpath"].bytes(wire.MaxHops, math.MaxUint8); err != nil {
		return nil, err
	}
	return m, m.parsePatches(vs["patch"])
}

func (n *node) parseTID(v value) (wire.TID, error) {
	if v.text == "" {
		return 1, nil
	}
	if tid, ok := parseNumber(v.text, math.MaxUint64); ok {
		return wire.TID(tid), nil
	}
	highText, lowText, _ := strings.Cut(v.text, ":")
	high, highOK := parseNumber(highText, math.MaxUint32)
	if a := n.agents.named[highText]; a != nil {
		high, highOK = uint64(a.id), true
	}
	low, lowOK := parseNumber(lowText, math.MaxUint32)
	if !highOK || !lowOK {
		return 0, v.wrong().Remedy("give a number, or HIGH:LOW of 32 bits each, where HIGH may name an agent that has registered")
	}
	return wire.NewTID(uint32(high), uint32(low)), nil
}

var rmppTypes = []string{
	"none", wire.RMPPData: "data", wire.RMPPAck: "ack", wire.RMPPStop: "stop", wire.RMPPAbort: "abort",
}

func (m *message) parseRMPP() error {
	vs := m.values
	flags, err := parseFlags(vs["flags"])
	if kind := vs["rmpp"].text; err != nil || kind == "" || kind == "none" {
		return err
	}
	kind, err := parseRMPPType(vs["rmpp"])
	m.hasRMPP, m.rmpp = true, wire.RMPPHeader{
		Version: uint8(vs.number("rver", wire.RMPPVersion)), Type: kind, RespTime: uint8(vs.number("rtime", 0)),
		Flags: flags, Status: wire.RMPPStatus(vs.number("rstatus", 0)),
	}
	return err
}

func parseRMPPType(v value) (wire.RMPPType, error) {
	for kind, name := range rmppTypes {
		if name == v.text {
			return wire.RMPPType(kind), nil
		}
	}
	if kind, ok := parseNumber(v.text, math.MaxUint8); ok {
		return wire.RMPPType(kind), nil
	}
	return 0, v.wrong().Remedy("%s", input.Suggest(v.text, rmppTypes))
}

// flagLetters has the letter of flag 1<<i at index i.
const flagLetters = "AFL"

func parseFlags(v value) (flags wire.RMPPFlags, err error) {
	switch v.text {
	case "":
		return wire.RMPPActive, nil
	case "-":
		return 0, nil
	}
	for _, letter := range v.text {
		bit := strings.IndexRune(flagLetters, letter)
		if bit < 0 {
			return 0, v.wrong().Remedy(`give letters of %s, or "-" for none`, flagLetters)
		}
		flags |= 1 << bit
	}
	return flags, nil
}

func (m *message) parsePatches(v value) error {
	if v.text == "" {
		return nil
	}
	end := max(m.size(), wire.MADSize)
	for item := range strings.SplitSeq(strings.TrimSuffix(v.text, ","), ",") {
		offsetText, digits, _ := strings.Cut(item, ":")
		offset, ok := parseNumber(offsetText, uint64(end))
		bytes, err := hex.DecodeString(digits)
		if !ok || err != nil || len(bytes) == 0 || int64(offset)+int64(len(bytes)) > end {
			return v.wrong().Remedy("give OFFSET:HEX,... with two digits to a byte, within the message's %d bytes", end)
		}
		m.patches = append(m.patches, patch{int64(offset), bytes})
	}
	return nil
}

// segmentRange reads "seg": a number or, where ranges are allowed, A..B.
func (m *message) segmentRange(ranges bool) (first, last int64, err error) {
	v := m.values["seg"]
	if v.text == "" {
		if m.values["rmpp"].text == "data" && !m.whole {
			return 1, 1, nil
		}
		return 0, 0, nil
	}
	firstText, lastText, isRange := strings.Cut(v.text, "..")
	if !isRange {
		lastText = firstText
	}
	from, fromOK := parseNumber(firstText, math.MaxUint32)
	to, toOK := parseNumber(lastText, math.MaxUint32)
	if !fromOK || !toOK || to < from || isRange && !ranges {
		return 0, 0, v.wrong().Remedy("give a number of 32 bits, or in rx a rising range such as 2..9")
	}
	return int64(from), int64(to), nil
}
