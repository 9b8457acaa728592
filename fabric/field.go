package fabric

import (
	"fmt"
	"iter"
	"strconv"

	"github.com/ibfab/ibfab/fabric/wire"
)

// Field is a number that some events have, by which a [Matcher] can select them.
type Field uint8

// The fields.
const (
	EventField Field = iota
	NodeField
	PortField
	ReasonField
	MethodField
	PointField
	StateField
	FaultField // Its value is [Fault.Number].
	VLField
	SLField
	SLIDField
	DLIDField
	PKeyField
	OpcodeField
	QPField
	PSNField
	MADClassField
	MADMethodField
	MADAttrField
	MADStatusField
	MADTIDField
	TrapNumberField
	RMPPTypeField
	RMPPSegmentField
	RMPPWindowField
	RMPPStatusField
	FECNField
	BECNField

	fieldCount
)

// fieldInfo is all that is known of a field.
type fieldInfo struct {
	name  string
	bits  uint8
	hex   bool
	words []string // By value.
	has   func(*Event) bool
	get   func(*Event) uint64
	set   func(*Packet, uint64) // Nil unless a fault can rewrite it.
}

// Fields yields every field.
func Fields() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for field := Field(0); field < fieldCount && yield(field); {
			field++
		}
	}
}

// String returns the name that scenarios know the field by.
func (f Field) String() string { return fields[f].name }

// Max returns the greatest value that fits the field.
func (f Field) Max() uint64 { return 1<<fields[f].bits - 1 }

// Words yields those of the field's values that have a name.
func (f Field) Words() iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for value, word := range fields[f].words {
			if word != "" && !yield(word, uint64(value)) {
				return
			}
		}
	}
}

// Format returns a value's name, or its number as people write it.
func (f Field) Format(value uint64) string {
	switch info := &fields[f]; {
	case value < uint64(len(info.words)) && info.words[value] != "":
		return info.words[value]
	case info.hex:
		return fmt.Sprintf("0x%0*x", info.bits/4, value)
	}
	return strconv.FormatUint(value, 10)
}

// Rewritable reports whether a fault can change the field in a packet.
func (f Field) Rewritable() bool { return fields[f].set != nil }

// Value returns a field of the event, if the event has it.
func (e *Event) Value(field Field) (value uint64, ok bool) {
	info := &fields[field]
	if !info.has(e) {
		return 0, false
	}
	return info.get(e), true
}

// wordsOf names the values below limit for which valid holds.
func wordsOf[Code interface {
	~uint8
	fmt.Stringer
}](limit int, valid func(Code) bool) []string {
	words := make([]string, limit)
	for value := range words {
		if valid(Code(value)) {
			words[value] = Code(value).String()
		}
	}
	return words
}

func named[Code ~uint8](code Code) bool { return code != 0 }

var (
	stateNames    = wordsOf(int(wire.PortActive)+1, named[wire.PortState])
	rmppTypeNames = wordsOf(int(wire.RMPPAbort)+1, named[wire.RMPPType])
	opcodeNames   = wordsOf(1<<8, wire.Opcode.Valid)
)
