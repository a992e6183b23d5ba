// SPDX-License-Identifier: MIT OR GPL-2.0
/* The section in which registers hold secrets: entering it, and abandoning it from an NMI. */
#include "module.h"

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/percpu.h>
#include <linux/string.h>

#include <asm/fpu/api.h>
#include <asm/ptrace.h>

/* The driver repeats a run that gave up too, so a request survives four times as many NMIs. */
#define ATTEMPTS 8

#define ARITHMETIC_FLAGS                                                                           \
	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | X86_EFLAGS_SF |           \
	 X86_EFLAGS_OF)

/* secret.S */
extern const char rk_secret_start[], rk_secret_end[], rk_secret_return[];
enum rk_verdict rk_secret_call(struct rk_core_io *io, const void *master, rk_core_routine *routine,
			       unsigned long *stack);
void rk_secret_wipe_vectors(void);

struct section {
	unsigned long stack; /* the stack pointer that rk_secret_return expects */
	bool running, aborted;
};

bool rk_has_ifma __ro_after_init;

static DEFINE_PER_CPU(struct section, sections);
static atomic_t aborts;

/*
 * The indirect call is made in C, so that the compiler gives it whatever form the kernel's
 * control-flow integrity needs: FineIBT faults on a bare one. No tracer may follow this function,
 * since an aborted run never returns through it.
 */
notrace enum rk_verdict rk_section_enter(struct rk_core_io *io, const void *master,
					 rk_core_routine *routine)
{
	return routine(io, master);
}

static bool attempt(rk_core_routine *routine, struct rk_core_io *io, const void *master,
		    enum rk_verdict *verdict)
{
	struct section *section;
	unsigned long flags;
	bool finished;

	kernel_fpu_begin();
	local_irq_save(flags);
	section = this_cpu_ptr(&sections);
	WRITE_ONCE(section->aborted, false);
	WRITE_ONCE(section->running, true);
	*verdict = rk_secret_call(io, master, routine, &section->stack);
	WRITE_ONCE(section->running, false);
	finished = !READ_ONCE(section->aborted);
	local_irq_restore(flags);
	kernel_fpu_end();
	return finished;
}

/* A routine's outputs depend only on its inputs, so a second run overwrites what the first left. */
enum rk_verdict rk_section_run(rk_core_routine *routine, struct rk_core_io *io, const void *master)
{
	enum rk_verdict verdict;
	int attempts;

	for (attempts = 0; attempts < ATTEMPTS; attempts++)
		if (attempt(routine, io, master, &verdict))
			return verdict;
	return RK_VERDICT_RETRY;
}

bool rk_section_holds_secrets(const struct pt_regs *regs)
{
	return regs->cs == __KERNEL_CS && regs->ip >= (unsigned long)rk_secret_start &&
	       regs->ip < (unsigned long)rk_secret_end;
}

void rk_section_abort(struct pt_regs *regs)
{
	struct section *section = this_cpu_ptr(&sections);

	memzero_explicit(regs, offsetof(struct pt_regs, orig_ax));
	regs->flags &= ~ARITHMETIC_FLAGS;
	regs->ip = (unsigned long)rk_secret_return;
	regs->sp = section->stack;
	WRITE_ONCE(section->aborted, true);
	atomic_inc(&aborts);
}

void rk_section_abandon(void)
{
	if (this_cpu_read(sections.running))
		rk_secret_wipe_vectors();
}

unsigned int rk_section_aborts(void)
{
	return atomic_read(&aborts);
}
