/* Choosing a backend by name. */
#ifndef RK_CHOICE_H
#define RK_CHOICE_H

#include "backends/backend.h"

/* "auto" is the kernel wherever the module is loaded or installed, even if it cannot be used. */
const struct rk_backend *rk_backend_named(const char *name);

#endif
