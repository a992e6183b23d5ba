/* Where this processor's XSAVE puts each group of registers, so that a capture can name them. */
#ifndef RK_XSAVE_H
#define RK_XSAVE_H

#include <stdint.h>

struct xsave_place {
	uint32_t offset; /* in the standard format, which ptrace gives */
	uint32_t size;	 /* 0 if the processor has no such component */
};

/* `component` is a bit's number in XCR0, from 2 to 62. */
struct xsave_place xsave_place_of(uint32_t component);

#endif
