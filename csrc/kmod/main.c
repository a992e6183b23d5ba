// SPDX-License-Identifier: MIT OR GPL-2.0
/* Loading and unloading. The guards stand for as long as the device does. */
#include "module.h"

#include <linux/module.h>

#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

static const char *const names[RK_GUARDS] = { RK_GUARD_NAMES };

static const struct {
	int (*install)(void);
	void (*remove)(void);
	const char *needs;
} guards[RK_GUARDS] = {
	[RK_GUARD_BREAKPOINTS] = { rk_breakpoints_install, rk_breakpoints_remove,
				   "every hardware breakpoint to be free" },
	[RK_GUARD_HOTPLUG] = { rk_hotplug_install, rk_hotplug_remove, "a free hotplug state" },
	[RK_GUARD_SUSPEND] = { rk_suspend_install, rk_suspend_remove, "a sleep notifier" },
	[RK_GUARD_LOG] = { rk_log_install, rk_log_remove, "a kprobe on __show_regs" },
	[RK_GUARD_NMI] = { rk_nmi_install, rk_nmi_remove, "NMI entry without FRED or Xen PV" },
	[RK_GUARD_KDUMP] = { rk_kdump_install, rk_kdump_remove, "a kprobe on crash_save_cpu" },
};

static unsigned long installed;
unsigned long rk_active_guards;

static char *without[RK_GUARDS];
static unsigned int without_count;
module_param_array(without, charp, &without_count, 0444);
MODULE_PARM_DESC(without, "Guards to go without: breakpoints,hotplug,suspend,log,nmi,kdump");

static bool __init cpu_can_run_core(void)
{
	return boot_cpu_has(X86_FEATURE_AVX2) && boot_cpu_has(X86_FEATURE_BMI2) &&
	       boot_cpu_has(X86_FEATURE_ADX) && boot_cpu_has(X86_FEATURE_AES) &&
	       boot_cpu_has(X86_FEATURE_PCLMULQDQ) &&
	       cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL);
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
		set_bit(guard, &rk_active_guards);
	}
	return 0;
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
	rk_rtm_probe(&rk_rtm);
	error = rk_arenas_create() ?: install_guards() ?: rk_device_register();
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
