/* The hot loops of the known-key search have a portable path, and one for AVX2. */
#ifndef RK_TUNING_H
#define RK_TUNING_H

#include <stdbool.h>

/* Whether the loops take the path for AVX2, which they do wherever the processor has it. */
bool tuning_is_on(void);

/* Lets the tests compare the two paths. Call it only while no search runs. */
void tuning_allow(bool allow);

#endif
