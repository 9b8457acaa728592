package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// What follows an LRH or a GRH.
const (
	nextLocal     = 2
	nextGlobal    = 3
	nextTransport = 0x1b
)

// flagBits says where each of the [BTHFlags] is in a BTH.
var flagBits = [...]struct {
	flag         BTHFlags
	offset, mask uint8
}{
	{Solicited, 1, 0x80}, {Migrated, 1, 0x40}, {ForwardCongestion, 4, 0x80}, {BackwardCongestion, 4, 0x40},
	{AckRequested, 8, 0x80}, {Reorderable, 8, 0x40},
}

// Append appends the packet as it is on the wire, from LRH to VCRC.
func (h *Headers) Append(dst, payload []byte) []byte {
	start := len(dst)
	dst = append(h.AppendHeaders(dst, len(payload)), payload...)
	dst = append(dst, make([]byte, padding(len(payload)))...)
	dst = binary.LittleEndian.AppendUint32(dst, icrc(dst[start:]))
	return binary.LittleEndian.AppendUint16(dst, vcrc(dst[start:]))
}

// AppendHeaders appends the headers alone of a packet with a payload of the given size.
func (h *Headers) AppendHeaders(dst []byte, payload int) []byte {
	next := uint8(nextLocal)
	if h.GRH != nil {
		next = nextGlobal
	}
	dst = h.AppendGRH(h.LRH.append(dst, next, h.PacketSize(payload)-vcrcSize), payload)
	return h.appendExtensions(h.BTH.append(dst, padding(payload)))
}

// append appends the header of a packet that has so many bytes before its VCRC.
func (l *LRH) append(dst []byte, next uint8, size int) []byte {
	dst = append(dst, uint8(l.VL)<<4, uint8(l.SL)<<4|next)
	dst = be.AppendUint16(dst, uint16(l.DLID))
	dst = be.AppendUint16(dst, uint16(size/wordSize))
	return be.AppendUint16(dst, uint16(l.SLID))
}

func (b *BTH) append(dst []byte, pad int) []byte {
	start := len(dst)
	dst = be.AppendUint16(append(dst, uint8(b.Opcode), uint8(pad)<<4), uint16(b.PKey))
	dst = be.AppendUint32(dst, uint32(b.DestQP)&mask24)
	dst = be.AppendUint32(dst, uint32(b.PSN)&mask24)
	for _, bit := range flagBits {
		if b.Flags&bit.flag != 0 {
			dst[start+int(bit.offset)] |= bit.mask
		}
	}
	return dst
}

func (h *Headers) appendExtensions(dst []byte) []byte {
	set := h.BTH.Opcode.extensions()
	if set&withDETH != 0 {
		dst = be.AppendUint32(be.AppendUint32(dst, uint32(h.DETH.QKey)), uint32(h.DETH.SourceQP)&mask24)
	}
	if set&(withRETH|withAtomic) != 0 {
		dst = be.AppendUint32(be.AppendUint64(dst, h.RETH.Address), uint32(h.RETH.Key))
	}
	if set&withRETH != 0 {
		dst = be.AppendUint32(dst, h.RETH.Length)
	}
	if set&withAtomic != 0 {
		dst = be.AppendUint64(be.AppendUint64(dst, h.Atomic.Data), h.Atomic.Compare)
	}
	if set&withAETH != 0 {
		dst = be.AppendUint32(dst, uint32(h.AETH))
	}
	if set&withAtomicAck != 0 {
		dst = be.AppendUint64(dst, h.Atomic.Data)
	}
	if set&withImmediate != 0 {
		dst = be.AppendUint32(dst, h.Immediate)
	}
	return dst
}

// ErrBadCRC is the error of a packet whose ICRC or VCRC does not fit its bytes.
var ErrBadCRC = errors.New("the packet's CRC is wrong")

// DecodePacket reads a whole packet, from LRH to VCRC, and checks its CRCs. The payload is a part of packet.
func DecodePacket(packet []byte) (h Headers, payload []byte, err error) {
	if err := checkFrame(packet); err != nil {
		return h, nil, err
	}
	h.LRH = decodeLRH(packet)
	rest := packet[lrhSize : len(packet)-icrcSize-vcrcSize]
	if IsGlobal(packet) {
		h.GRH, rest = DecodeGRH((*[GRHSize]byte)(rest)), rest[GRHSize:]
	}
	h.BTH = decodeBTH(rest)
	if !h.BTH.Opcode.Valid() {
		return h, nil, fmt.Errorf("opcode %v is not one of RC, UC or UD", h.BTH.Opcode)
	}
	from, to := bthSize+int(extensionSizes[h.BTH.Opcode]), len(rest)-int(rest[1]>>4&3)
	if from > to {
		return h, nil, fmt.Errorf("a packet of %d bytes is too short for opcode %v", len(packet), h.BTH.Opcode)
	}
	h.decodeExtensions(rest[bthSize:from])
	return h, rest[from:to], nil
}

// IsGlobal reports whether the LRH that starts a packet announces a GRH.
func IsGlobal(packet []byte) bool { return packet[1]&3 == nextGlobal }

// checkFrame makes sure that a packet has room for its route headers and a BTH, and that its CRCs are right.
func checkFrame(packet []byte) error {
	const least = lrhSize + bthSize + icrcSize + vcrcSize
	switch {
	case len(packet) < least || IsGlobal(packet) && len(packet) < least+GRHSize:
		return fmt.Errorf("a packet of %d bytes is too short for its headers", len(packet))
	case packet[1]&3 < nextLocal:
		return errors.New("a raw packet has no transport header")
	}
	end := len(packet) - vcrcSize
	if stated := int(be.Uint16(packet[4:])&0x7ff) * wordSize; stated != end {
		return fmt.Errorf("the LRH gives %d bytes before the VCRC, but there are %d", stated, end)
	}
	if binary.LittleEndian.Uint16(packet[end:]) != vcrc(packet[:end]) ||
		binary.LittleEndian.Uint32(packet[end-icrcSize:]) != icrc(packet[:end-icrcSize]) {
		return ErrBadCRC
	}
	return nil
}

func decodeLRH(b []byte) LRH {
	return LRH{VL(b[0] >> 4), SL(b[1] >> 4), LID(be.Uint16(b[2:])), LID(be.Uint16(b[6:]))}
}

func decodeBTH(b []byte) BTH {
	h := BTH{Opcode: Opcode(b[0]), PKey: PKey(be.Uint16(b[2:])), DestQP: QPN(be.Uint32(b[4:]) & mask24), PSN: PSN(be.Uint32(b[8:]) & mask24)}
	for _, bit := range flagBits {
		if b[bit.offset]&bit.mask != 0 {
			h.Flags |= bit.flag
		}
	}
	return h
}

func (h *Headers) decodeExtensions(b []byte) {
	set := h.BTH.Opcode.extensions()
	if set&withDETH != 0 {
		h.DETH, b = DETH{QKey(be.Uint32(b)), QPN(be.Uint32(b[4:]) & mask24)}, b[8:]
	}
	if set&(withRETH|withAtomic) != 0 {
		h.RETH, b = RETH{Address: be.Uint64(b), Key: RKey(be.Uint32(b[8:]))}, b[12:]
	}
	if set&withRETH != 0 {
		h.RETH.Length, b = be.Uint32(b), b[4:]
	}
	if set&withAtomic != 0 {
		h.Atomic, b = Atomic{be.Uint64(b), be.Uint64(b[8:])}, b[16:]
	}
	if set&withAETH != 0 {
		h.AETH, b = AETH(be.Uint32(b)), b[4:]
	}
	if set&withAtomicAck != 0 {
		h.Atomic.Data, b = be.Uint64(b), b[8:]
	}
	if set&withImmediate != 0 {
		h.Immediate = be.Uint32(b)
	}
}
