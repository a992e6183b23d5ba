/* SPDX-License-Identifier: MIT */
/* All that the driver takes from its surroundings, in the kernel or in user space. */
#ifndef RK_FREESTANDING_H
#define RK_FREESTANDING_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#define RK_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Copies one array to another of the same size. */
#define RK_COPY(to, from)                                                                          \
	do {                                                                                       \
		_Static_assert(sizeof(to) == sizeof(from), "the sizes differ");                    \
		__builtin_memcpy(to, from, sizeof(to));                                            \
	} while (0)

/* Compares two public arrays of the same size, in variable time. */
#define RK_EQUAL(a, b) (__builtin_memcmp(a, b, sizeof(a)) == 0)

/* A memset that the compiler may not remove. */
static inline void rk_wipe(void *memory, size_t size)
{
	__builtin_memset(memory, 0, size);
	__asm__ volatile("" : : "r"(memory) : "memory");
}

#endif
