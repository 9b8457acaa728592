#include "go_asm.h"
#include "textflag.h"

// func fetch(addresses []uintptr)
TEXT ·fetch(SB), NOSPLIT, $0-24
	MOVQ  addresses_base+0(FP), SI
	MOVQ  addresses_len+8(FP), CX
	TESTQ CX, CX
	JEQ   done

next:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $8, SI
	DECQ       CX
	JNE        next

done:
	RET

#define FETCH(offset) MOVQ offset(SI), AX; PREFETCHT0 (AX)

// func step(q *Queue)
TEXT ·step(SB), NOSPLIT, $0-8
	MOVQ    q+0(FP), DI
	MOVQ    Queue_left(DI), DX
	MOVQ    (Queue_addresses+8)(DI), CX
	SUBQ    DX, CX
	MOVQ    Queue_addresses(DI), SI
	LEAQ    (SI)(CX*8), SI
	MOVQ    Queue_share(DI), CX
	CMPQ    CX, DX
	CMOVQGT DX, CX
	SUBQ    CX, Queue_left(DI)

next:
	FETCH(0)
	FETCH(8)
	FETCH(16)
	FETCH(24)
	FETCH(32)
	FETCH(40)
	FETCH(48)
	FETCH(56)
	ADDQ $64, SI
	SUBQ $const_stride, CX
	JGT  next
	RET
