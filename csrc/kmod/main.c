// SPDX-License-Identifier: MIT OR GPL-2.0
/* Loading and unloading. The guards stand for as long as the device does. */
#include "hook.h"
#include "module.h"

#include <linux/module.h>

#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

static const char *const names[RK_GUARDS] = { RK_GUARD_NAMES };

static const struct {
	int (*install)(void);
	void (*remove)(void);
	const char *needs;
	bool (*works)(void); /* for one that can fail after it is installed */
} guards[RK_GUARDS] = {
	[RK_GUARD_BREAKPOINTS] = { rk_breakpoints_install, rk_breakpoints_remove,
				   "every hardware breakpoint to be free" },
	[RK_GUARD_HOTPLUG] = { rk_hotplug_install, rk_hotplug_remove, "a free hotplug state" },
	[RK_GUARD_SUSPEND] = { rk_suspend_install, rk_suspend_remove, "a sleep notifier" },
	[RK_GUARD_LOG] = { rk_log_install, rk_log_remove, "ftrace, enabled, on __show_regs",
			   rk_hooks_work },
	[RK_GUARD_NMI] = { rk_nmi_install, rk_nmi_remove,
			   "a kernel booted with fred=off, and not under Xen PV", rk_nmi_works },
	[RK_GUARD_KDUMP] = { rk_kdump_install, rk_kdump_remove,
			     "ftrace, enabled, on crash_save_cpu", rk_kdump_works },
	[RK_GUARD_IDLE] = { rk_idle_install, rk_idle_remove, "a limit on CPU latency" },
	[RK_GUARD_REBOOT] = { rk_reboot_install, rk_reboot_remove, "a reboot notifier" },
	[RK_GUARD_PANIC] = { rk_panic_install, rk_panic_remove,
			     "ftrace, enabled, on the functions that stop a CPU", rk_hooks_work },
};

static unsigned long installed;

static char *without[RK_GUARDS];
static unsigned int without_count;
module_param_array(without, charp, &without_count, 0444);
MODULE_PARM_DESC(
	without,
	"Guards to go without: breakpoints,hotplug,suspend,log,nmi,kdump,idle,reboot,panic");

static bool __init cpu_can_run_core(void)
{
	return boot_cpu_has(X86_FEATURE_AVX2) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_ADX) && boot_cpu_has(X86_FEATURE_AES) &&
	       boot_cpu_has(X86_FEATURE_PCLMULQDQ) &&
	       cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL);
}

static bool __init cpu_has_ifma(void)
{
	return boot_cpu_has(X86_FEATURE_AVX512IFMA) && boot_cpu_has(X86_FEATURE_VAES) &&
	       boot_cpu_has(X86_FEATURE_AVX512DQ) && boot_cpu_has(X86_FEATURE_AVX512VL) &&
	       boot_cpu_has(X86_FEATURE_AVX512BW) && cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL);
}

static int __init install_guards(void)
{
	unsigned long wanted = BIT(RK_GUARDS) - 1;
	int guard, error;
	unsigned int i;

	for (i = 0; i < without_count; i++) {
		guard = match_string(names, RK_GUARDS, without[i]);
		if (guard < 0) {
			pr_err("there is no guard '%s'\n", without[i]);
			return -EINVAL;
		}
		pr_warn("going without the %s guard, as asked\n", names[guard]);
		__clear_bit(guard, &wanted);
	}
	for_each_set_bit(guard, &wanted, RK_GUARDS) {
		error = guards[guard].install();
		if (error) {
			pr_err("the %s guard needs %s (%pe). To accept the risk, load with without=%s\n",
			       names[guard], guards[guard].needs, ERR_PTR(error), names[guard]);
			return error;
		}
		__set_bit(guard, &installed);
	}
	return 0;
}

static unsigned long active_guards(void)
{
	unsigned long active = 0;
	int guard;

	for_each_set_bit(guard, &installed, RK_GUARDS)
		if (!guards[guard].works || guards[guard].works())
			active |= BIT(guard);
	return active;
}

static void remove_guards(void)
{
	int guard;

	for_each_set_bit(guard, &installed, RK_GUARDS)
		guards[guard].remove();
}

static int __init rk_init(void)
{
	int error;

	if (!cpu_can_run_core()) {
		pr_err("this processor lacks AVX2, BMI2, ADX, AES-NI or PCLMUL\n");
		return -ENODEV;
	}
	rk_has_ifma = cpu_has_ifma();
	rk_rtm_probe(&rk_rtm);
	error = rk_arenas_create() ?: install_guards() ?: rk_device_register(active_guards);
	if (error) {
		remove_guards();
		rk_arenas_destroy();
	}
	return error;
}

static void __exit rk_exit(void)
{
	rk_device_deregister();
	rk_master_lock();
	remove_guards();
	rk_arenas_destroy();
}

module_init(rk_init);
module_exit(rk_exit);

MODULE_DESCRIPTION("Signs with keys that exist only in CPU registers");
MODULE_LICENSE("Dual MIT/GPL");
