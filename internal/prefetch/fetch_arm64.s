#include "go_asm.h"
#include "textflag.h"

// func fetch(addresses []uintptr)
TEXT ·fetch(SB), NOSPLIT, $0-24
	MOVD addresses_base+0(FP), R0
	MOVD addresses_len+8(FP), R1
	CBZ  R1, done

next:
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL1KEEP
	SUB    $1, R1
	CBNZ   R1, next

done:
	RET

#define FETCH(offset) MOVD offset(R0), R2; PRFM (R2), PLDL1KEEP

// func step(q *Queue)
TEXT ·step(SB), NOSPLIT, $0-8
	MOVD q+0(FP), R3
	MOVD Queue_left(R3), R4
	MOVD (Queue_addresses+8)(R3), R1
	SUB  R4, R1
	MOVD Queue_addresses(R3), R0
	ADD  R1<<3, R0, R0
	MOVD Queue_share(R3), R1
	CMP  R4, R1
	CSEL GT, R4, R1, R1
	SUB  R1, R4
	MOVD R4, Queue_left(R3)

next:
	FETCH(0)
	FETCH(8)
	FETCH(16)
	FETCH(24)
	FETCH(32)
	FETCH(40)
	FETCH(48)
	FETCH(56)
	ADD  $64, R0
	SUB  $const_stride, R1
	CBNZ R1, next
	RET
