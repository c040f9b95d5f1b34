#include "go_asm.h"
#include "textflag.h"

// HAT sets out to max(0, 1 - |x - x'|) for coordinate i. Y12 is 0, Y13 the sign bit, Y14 is 1.
#define HAT(i, out) \
	VBROADCASTSS (4*i)(SI), out  \
	VSUBPS       (32*i)(DX), out, out \
	VORPS        Y13, out, out   \
	VADDPS       Y14, out, out   \
	VMAXPS       Y12, out, out

// BRIDGE adds the weight in Y3 times three hats to sum.
#define BRIDGE(i, j, k, sum) \
	HAT(i, Y4)             \
	HAT(j, Y5)             \
	HAT(k, Y6)             \
	VMULPS      Y5, Y4, Y4 \
	VMULPS      Y6, Y4, Y4 \
	VFMADD231PS Y3, Y4, sum

// func bridgeFast(sums *[3]Vector, node []float32, blocks []Vector, stride int)
TEXT ·bridgeFast(SB), NOSPLIT, $0-64
	MOVQ         sums+0(FP), DI
	MOVQ         node_base+8(FP), SI
	MOVQ         node_len+16(FP), CX
	MOVQ         blocks_base+32(FP), DX
	MOVQ         blocks_len+40(FP), R8
	MOVQ         stride+56(FP), R9
	SHLQ         $5, R8
	ADDQ         DX, R8
	SHLQ         $5, R9
	VXORPS       Y0, Y0, Y0
	VXORPS       Y1, Y1, Y1
	VXORPS       Y2, Y2, Y2
	VXORPS       Y12, Y12, Y12
	VPCMPEQD     Y13, Y13, Y13
	VPSLLD       $31, Y13, Y13
	MOVL         $0x3f800000, AX
	VMOVD        AX, X14
	VBROADCASTSS X14, Y14

block:
	VXORPS Y3, Y3, Y3
	MOVQ   $const_Coordinates, AX
	LEAQ   (32*const_Coordinates)(DX), BX

weight:
	VBROADCASTSS (SI)(AX*4), Y4
	VFMADD231PS  (BX), Y4, Y3
	ADDQ         $32, BX
	INCQ         AX
	CMPQ         AX, CX
	JLT          weight

	BRIDGE(0, 1, 2, Y0)
	BRIDGE(3, 4, 5, Y1)
	BRIDGE(6, 7, 8, Y2)
	ADDQ R9, DX
	CMPQ DX, R8
	JCS  block

	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VZEROUPPER
	RET

// NEXT_TAP takes the tap at BX: its real weight into Y8, and its element's address into AX.
#define NEXT_TAP \
	MOVLQSX      Tap_Index(BX), AX \
	VBROADCASTSS Tap_Re(BX), Y8    \
	ADDQ         $Tap__size, BX    \
	IMULQ        R10, AX           \
	ADDQ         SI, AX

// REAL_TERM is TERM for a weight with no imaginary part.
#define REAL_TERM(re, im) \
	VFMADD231PS (AX), Y8, re   \
	VFMADD231PS 32(AX), Y8, im \
	ADDQ        R11, AX

// TERM adds the weight Y8 + i·Y9 times the element at AX to re + i·im, and moves AX to the next line.
#define TERM(re, im) \
	VMOVUPS      (AX), Y10    \
	VMOVUPS      32(AX), Y11  \
	ADDQ         R11, AX      \
	VFMADD231PS  Y8, Y10, re  \
	VFMADD231PS  Y8, Y11, im  \
	VFNMADD231PS Y9, Y11, re  \
	VFMADD231PS  Y9, Y10, im

// STORE writes an element at AX, clears its registers, and moves AX to the next line.
#define STORE(re, im) \
	VMOVUPS re, (AX)   \
	VMOVUPS im, 32(AX) \
	VXORPS  re, re, re \
	VXORPS  im, im, im \
	ADDQ    R9, AX

// LINES loads the address, step and line distance of the Lines at AX, in bytes.
#define LINES(data, step, next) \
	MOVQ Lines_Data(AX), data \
	MOVQ Lines_Step(AX), step \
	MOVQ Lines_Next(AX), next \
	SHLQ $6, step             \
	SHLQ $6, next

// func combineFast(dst, src *Lines, m *Matrix)
TEXT ·combineFast(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), AX
	LINES(DI, R8, R9)
	MOVQ src+8(FP), AX
	LINES(SI, R10, R11)
	MOVQ m+16(FP), R12
	MOVQ Matrix_Taps(R12), BX
	MOVQ (Matrix_Taps+8)(R12), DX
	VZEROALL

element:
	MOVQ Matrix_Terms(R12), CX
	SUBQ CX, DX
	CMPB Matrix_Real(R12), $0
	JEQ  term

realTerm:
	NEXT_TAP
	REAL_TERM(Y0, Y1)
	REAL_TERM(Y2, Y3)
	REAL_TERM(Y4, Y5)
	REAL_TERM(Y6, Y7)
	DECQ CX
	JNZ  realTerm
	JMP  store

term:
	VBROADCASTSS Tap_Im(BX), Y9
	NEXT_TAP
	TERM(Y0, Y1)
	TERM(Y2, Y3)
	TERM(Y4, Y5)
	TERM(Y6, Y7)
	DECQ CX
	JNZ  term

store:
	MOVQ  DI, AX
	STORE(Y0, Y1)
	STORE(Y2, Y3)
	STORE(Y4, Y5)
	STORE(Y6, Y7)
	ADDQ  R8, DI
	TESTQ DX, DX
	JGT   element
	VZEROUPPER
	RET

// func addProductFast(dst, signal []Complex, lane int, filters []Vector)
TEXT ·addProductFast(SB), NOSPLIT, $0-80
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ signal_base+24(FP), SI
	MOVQ lane+48(FP), AX
	MOVQ filters_base+56(FP), DX
	LEAQ (SI)(AX*4), SI

element:
	VMOVUPS      (DX), Y2
	VBROADCASTSS (SI), Y0
	VBROADCASTSS 32(SI), Y1
	VFMADD213PS  (DI), Y2, Y0
	VFMADD213PS  32(DI), Y2, Y1
	VMOVUPS      Y0, (DI)
	VMOVUPS      Y1, 32(DI)
	ADDQ         $64, DI
	ADDQ         $64, SI
	ADDQ         $32, DX
	DECQ         CX
	JNZ          element
	VZEROUPPER
	RET

// func modulusFast(values []Complex)
TEXT ·modulusFast(SB), NOSPLIT, $0-24
	MOVQ   values_base+0(FP), DI
	MOVQ   values_len+8(FP), CX
	VXORPS Y2, Y2, Y2

element:
	VMOVUPS     (DI), Y0
	VMOVUPS     32(DI), Y1
	VMULPS      Y0, Y0, Y0
	VFMADD231PS Y1, Y1, Y0
	VSQRTPS     Y0, Y0
	VMOVUPS     Y0, (DI)
	VMOVUPS     Y2, 32(DI)
	ADDQ        $64, DI
	DECQ        CX
	JNZ         element
	VZEROUPPER
	RET

#define DOT(offset, sum) \
	VMOVUPD     offset(SI), Y4 \
	VFMADD231PD offset(DI), Y4, sum

// func dotFast(a, b []float64) float64
// The length of a is a multiple of 16.
TEXT ·dotFast(SB), NOSPLIT, $0-56
	MOVQ   a_base+0(FP), SI
	MOVQ   a_len+8(FP), CX
	MOVQ   b_base+24(FP), DI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3

sixteen:
	DOT(0, Y0)
	DOT(32, Y1)
	DOT(64, Y2)
	DOT(96, Y3)
	ADDQ $128, SI
	ADDQ $128, DI
	SUBQ $16, CX
	JGT  sixteen

	VADDPD       Y1, Y0, Y0
	VADDPD       Y3, Y2, Y2
	VADDPD       Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPD       X1, X0, X0
	VHADDPD      X0, X0, X0
	VMOVSD       X0, ret+48(FP)
	VZEROUPPER
	RET
