#include "xsave.h"

#include <cpuid.h>

#define XSAVE_LEAF 0xd

struct xsave_place xsave_place_of(uint32_t component)
{
	struct xsave_place place;
	uint32_t flags, reserved;

	__cpuid_count(XSAVE_LEAF, component, place.size, place.offset, flags, reserved);
	return place;
}
