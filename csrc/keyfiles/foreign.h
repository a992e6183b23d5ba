/* Formats of keys that RegKey knows by sight, and does not read. */
#ifndef RK_FOREIGN_H
#define RK_FOREIGN_H

#include "input.h"

/* If the file has such a format, sets an error that names it, and returns true. */
bool rk_explain_foreign_format(const struct rk_input *input, const char *path);

#endif
