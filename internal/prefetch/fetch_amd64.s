#include "textflag.h"

// func fetch(first uintptr)
TEXT ·fetch(SB), NOSPLIT, $0-8
	MOVQ       first+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 128(AX)
	RET
