#include "presence.h"

#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/system_files.h"
#include "kernel.h"
#include "keyfiles/error.h"

#define IN_SYSFS "/sys/module/" RK_DEVICE_NAME

static bool has_device(void)
{
	return access(RK_DEVICE_PATH, F_OK) == 0;
}

/* A sandbox may hide either of /sys and /proc. */
static bool is_loaded(void)
{
	return access(IN_SYSFS, F_OK) == 0 ||
	       rk_file_has_line("/proc/modules", RK_DEVICE_NAME " *");
}

static bool is_coming_or_going(void)
{
	return rk_file_has_line(IN_SYSFS "/initstate", "*ing") ||
	       rk_file_has_line("/proc/modules", RK_DEVICE_NAME " *oading *");
}

/* modprobe's index names every module, wherever it lies and however it is compressed. */
static bool is_installed(void)
{
	struct utsname system;
	char index[PATH_MAX];

	uname(&system);
	snprintf(index, sizeof(index), "/lib/modules/%s/modules.dep", system.release);
	return rk_file_has_line(index, "*/" RK_DEVICE_NAME ".ko*");
}

bool rk_module_is_present(void)
{
	return has_device() || is_loaded() || is_installed();
}

/*
 * A reload may pass through any of its stages meanwhile. So a sandbox is blamed only if the module
 * was at rest both before and after its device was seen to be missing.
 */
bool rk_fail_no_device(void)
{
	bool was_loaded = is_loaded(), was_changing = is_coming_or_going();
	bool has_node = has_device();

	if (was_changing || is_coming_or_going() || was_loaded != is_loaded())
		return rk_fail("the kernel module is being loaded or unloaded. Try again.");
	if (was_loaded && has_node)
		return rk_fail(
			"the kernel module was reloaded. Try again. If this error stays, " RK_DEVICE_PATH
			" is a copy from before the reload, and must be made anew.");
	if (was_loaded)
		return rk_fail("the kernel module is loaded, but " RK_DEVICE_PATH " is missing "
			       "here. A container or a sandbox must be given it, or choose the "
			       "backend `simulated`.");
	if (is_installed())
		return rk_fail_as(RK_E_MODULE_NOT_LOADED,
				  "the kernel module is installed, but not loaded.");
	return rk_fail_as(RK_E_NO_MODULE, "the kernel module is not loaded.");
}

bool rk_require_device(void)
{
	return has_device() || rk_fail_no_device();
}
