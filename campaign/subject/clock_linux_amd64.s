#include "textflag.h"

TEXT ·install(SB), NOSPLIT, $0-0
	MOVQ runtime·vdsoClockgettimeSym(SB), AX
	MOVQ AX, ·original(SB)
	LEAQ ·shifted(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET

// DI is the clock, of which 0 is the wall clock, and SI points to the result's seconds.
TEXT ·shifted(SB), NOSPLIT|NOFRAME, $0-0
	MOVQ ·original(SB), AX
	CMPL DI, $0
	JEQ  wall
	JMP  AX

wall:
	PUSHQ SI
	CALL  AX
	POPQ  SI
	MOVQ  ·offset(SB), CX
	MOVQ  (CX), CX
	ADDQ  CX, (SI)
	RET
