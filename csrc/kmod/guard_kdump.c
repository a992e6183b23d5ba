// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * kdump stops the other processors with an NMI that bypasses every handler, and has each copy its
 * registers into the crash dump. A probe on that copy wipes them first. The NMI never returns.
 */
#include "module.h"

#include <linux/kprobes.h>

#include "compat.h"

static int before_crash_save_cpu(struct kprobe *probe, struct pt_regs *call)
{
	struct pt_regs *interrupted = (struct pt_regs *)regs_get_kernel_argument(call, 0);

	if (rk_section_holds_secrets(interrupted) && !rk_nmi_abort(interrupted))
		rk_section_abort(interrupted);
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "crash_save_cpu",
	.pre_handler = before_crash_save_cpu,
};

int rk_kdump_install(void)
{
	return RK_KERNEL_HAS_KDUMP ? register_kprobe(&probe) : 0;
}

void rk_kdump_remove(void)
{
	if (RK_KERNEL_HAS_KDUMP)
		unregister_kprobe(&probe);
}
