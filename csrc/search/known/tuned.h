/* What the paths for AVX2 share. Other processors compile only the portable paths. */
#ifndef RK_TUNED_H
#define RK_TUNED_H

#include "tuning.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

#ifdef __x86_64__
#include <immintrin.h>

#define HAS_TUNED
#define TUNED __attribute__((target("avx2,bmi,bmi2,popcnt")))

/* Calls name_tuned() if this processor can, or else name(). */
#define BEST(name, ...) (tuning_is_on() ? name##_tuned(__VA_ARGS__) : name(__VA_ARGS__))

typedef unsigned int lanes __attribute__((vector_size(32)));

TUNED static inline lanes lanes_at(const void *bytes)
{
	return (lanes)_mm256_loadu_si256(bytes);
}
#else
#define BEST(name, ...) name(__VA_ARGS__)
#endif

#endif
