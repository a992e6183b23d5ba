/* Keeps the kernel from writing a core file, whose notes would hold every thread's registers. */
#ifndef RK_CORE_FILES_H
#define RK_CORE_FILES_H

#include "regkey.h"

/*
 * Repeats rk_forbid_core_files(), which the program may have undone since: a change of user does,
 * and so do servers that ask for core files. It costs two system calls.
 */
void rk_keep_core_files_forbidden(void);

#endif
