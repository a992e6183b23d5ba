// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * After a WARN, an oops or a backtrace, __show_regs() prints DR0-DR3 into the kernel's log.
 * A probe changes its mode to the one that stops before them.
 */
#include "module.h"

#include <linux/kprobes.h>

#include <asm/kdebug.h>

static int before_show_regs(struct kprobe *probe, struct pt_regs *call)
{
	if ((enum show_regs_mode)call->si == SHOW_REGS_ALL)
		call->si = SHOW_REGS_USER;
	return 0;
}

static struct kprobe probe = { .symbol_name = "__show_regs", .pre_handler = before_show_regs };

int rk_log_install(void)
{
	return register_kprobe(&probe);
}

void rk_log_remove(void)
{
	unregister_kprobe(&probe);
}
