// SPDX-License-Identifier: MIT OR GPL-2.0
/* Loading this flips one bit in another module's read-only memory, as failing RAM would. */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

static unsigned long address;
module_param(address, ulong, 0);

static int __init flip_bit(void)
{
	void *alias =
		vmap(&(struct page *){ vmalloc_to_page((void *)address) }, 1, VM_MAP, PAGE_KERNEL);

	if (!alias)
		return -ENOMEM;
	((u8 *)alias)[offset_in_page(address)] ^= 1;
	vunmap(alias);
	return 0;
}

static void __exit leave(void)
{
}

module_init(flip_bit);
module_exit(leave);

MODULE_DESCRIPTION("Flips a bit");
MODULE_LICENSE("Dual MIT/GPL");
