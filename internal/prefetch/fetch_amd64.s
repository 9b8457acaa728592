#include "textflag.h"

// func fetch(addresses []Address)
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
