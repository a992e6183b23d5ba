/* Whether memory that could not be locked is in danger. */
#ifndef RK_SWAP_H
#define RK_SWAP_H

#include "regkey.h"

/*
 * Whether this process's pages can be swapped to a disk in the clear. Swap on dm-crypt or in zram
 * does not count, nor does any if the process's cgroup may use none. In doubt, the answer is yes.
 */
bool rk_swap_is_exposed(void);

/* Explains a lock that failed where swap is exposed. `mebibytes` is the limit that would do. */
bool rk_fail_swappable(int mebibytes);

#endif
