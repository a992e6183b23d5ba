// SPDX-License-Identifier: MIT OR GPL-2.0
/* Loading this shuts ftrace down, as ftrace itself does when it meets an anomaly. */
#include <linux/module.h>

static unsigned long address;
module_param(address, ulong, 0);
MODULE_PARM_DESC(address, "That of ftrace_kill(), which is not exported");

static int __init kill_ftrace(void)
{
	((void (*)(void))address)();
	return 0;
}

module_init(kill_ftrace);

MODULE_DESCRIPTION("Shuts ftrace down");
MODULE_LICENSE("Dual MIT/GPL");
