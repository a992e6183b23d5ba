/* Reading the text files in which Linux describes itself, such as those of /proc and /sys. */
#ifndef RK_SYSTEM_FILES_H
#define RK_SYSTEM_FILES_H

#include "regkey.h"

/* Whether a whole line matches the shell pattern. A file that cannot be read has no lines. */
bool rk_file_has_line(const char *path, const char *pattern);

#endif
