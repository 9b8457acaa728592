package wire

import "hash/crc32"

// icrc returns the invariant CRC of a packet's bytes before it. Fields that switches and routers may change count as all ones.
func icrc(packet []byte) uint32 {
	var buffer [lrhSize + GRHSize + bthSize]byte
	masked := buffer[:lrhSize+bthSize]
	if IsGlobal(packet) {
		masked = buffer[:]
	}
	copy(masked, packet)
	masked[0] |= 0xf0
	if IsGlobal(packet) {
		const trafficClassAndFlow, hopLimit = 0x0fffffff, lrhSize + 7
		be.PutUint64(masked, 1<<64-1)
		be.PutUint32(masked[lrhSize:], be.Uint32(masked[lrhSize:])|trafficClassAndFlow)
		masked[hopLimit] = 0xff
	}
	masked[len(masked)-bthSize+4] = 0xff
	return crc32.Update(crc32.ChecksumIEEE(masked), crc32.IEEETable, packet[len(masked):])
}

// vcrcTable is for the polynomial 0x100b, reflected. The 32-bit routines serve: the upper half stays zero.
var vcrcTable = crc32.MakeTable(0xd008)

// vcrc returns the variant CRC of a packet's bytes before it.
func vcrc(packet []byte) uint16 {
	// Update inverts its sum before and after, so this starts from 0xffff.
	return uint16(crc32.Update(0xffff0000, vcrcTable, packet))
}
