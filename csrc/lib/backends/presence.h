/* Whether this machine has the module, and why its device may be missing all the same. */
#ifndef RK_PRESENCE_H
#define RK_PRESENCE_H

#include "regkey.h"

/* Whether the module's device exists, or the module is loaded or installed for this kernel. */
bool rk_module_is_present(void);

/* Explains why opening the device found no file, or no driver behind it. */
bool rk_fail_no_device(void);

/* Fails in that way if the device has no file. */
bool rk_require_device(void);

#endif
