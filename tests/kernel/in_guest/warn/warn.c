// SPDX-License-Identifier: MIT OR GPL-2.0
/* Loading this raises a WARN, as a bug elsewhere in the kernel would. */
#include <linux/module.h>

static int __init raise_warning(void)
{
	WARN_ON(true);
	return -ECANCELED;
}

module_init(raise_warning);

MODULE_DESCRIPTION("Raises a WARN");
MODULE_LICENSE("Dual MIT/GPL");
