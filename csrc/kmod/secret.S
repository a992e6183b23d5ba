/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * All the code that has secrets in registers, between two labels, and the one way into it.
 * Each routine clears its registers before it passes rk_secret_end.
 */
#include <linux/cfi_types.h>
#include <linux/linkage.h>
#include <linux/objtool.h>

	.text

SYM_TYPED_FUNC_START(rk_load_debug_registers)
SYM_INNER_LABEL(rk_secret_start, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	.irp number, 0, 1, 2, 3
	mov 8 * \number(%rsi), %rax
	mov %rax, %dr\number
	.endr
	xor %eax, %eax /* RK_VERDICT_OK */
	RET
SYM_FUNC_END(rk_load_debug_registers)

#include "core.S"

	.text
SYM_INNER_LABEL(rk_secret_end, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	int3

/*
 * rk_secret_call(io, master, routine, stack) returns routine(io, master).
 *
 * To abandon the routine, resume at rk_secret_return with the stack pointer from *stack. No other
 * register matters there, so the core needs no abort path of its own.
 */
SYM_FUNC_START(rk_secret_call)
	.irp register, rbp, rbx, r12, r13, r14, r15
	push %\register
	.endr
	mov %rsp, (%rcx)
	vzeroupper /* Mimosa's SSE instructions would wait for the upper halves */
	call rk_section_enter
SYM_INNER_LABEL(rk_secret_return, SYM_L_GLOBAL)
	ANNOTATE_NOENDBR
	call rk_secret_wipe_vectors
	.irp register, r15, r14, r13, r12, rbx, rbp
	pop %\register
	.endr
	RET
SYM_FUNC_END(rk_secret_call)

SYM_FUNC_START(rk_secret_wipe_vectors)
	cmpb $0, rk_has_ifma(%rip)
	je 1f
	RK_WIPE_AVX512 /* both are from core.S */
1:	RK_WIPE_AVX2
	RET
SYM_FUNC_END(rk_secret_wipe_vectors)
