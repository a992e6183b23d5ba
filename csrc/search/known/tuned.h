/* Compiles a hot loop twice, portably and for AVX2, and chooses between the two at run time. */
#ifndef RK_TUNED_H
#define RK_TUNED_H

#define ALWAYS_INLINE inline __attribute__((always_inline))

#ifdef __x86_64__
#define TUNED __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define CAN_RUN_TUNED (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define TUNED
#define CAN_RUN_TUNED 0
#endif

#endif
