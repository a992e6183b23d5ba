// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * The key leaves a processor before that goes offline, where locking could not reach it, and
 * leaves them all before the machine sleeps, when firmware may save registers.
 */
#include "module.h"

#include <linux/cpuhotplug.h>
#include <linux/suspend.h>

static enum cpuhp_state hotplug_state;

int rk_hotplug_install(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "regkey:master", NULL,
					      rk_master_leave_cpu);

	hotplug_state = state;
	return min(state, 0);
}

void rk_hotplug_remove(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}

static int on_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	rk_master_set_asleep(event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			     event == PM_RESTORE_PREPARE);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = on_sleep };

int rk_suspend_install(void)
{
	return register_pm_notifier(&notifier);
}

void rk_suspend_remove(void)
{
	unregister_pm_notifier(&notifier);
}
