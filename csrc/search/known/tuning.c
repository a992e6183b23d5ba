#include "tuning.h"

#include "tuned.h"

static bool is_allowed = true;

bool tuning_is_on(void)
{
#ifdef HAS_TUNED
	return is_allowed && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
	return false;
#endif
}

void tuning_allow(bool allow)
{
	is_allowed = allow;
}
