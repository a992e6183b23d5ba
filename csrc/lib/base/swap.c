#include "swap.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "keyfiles/error.h"
#include "system_files.h"

#define CGROUPS "/sys/fs/cgroup"
#define PYTHON_MEBIBYTES 128 /* ample for an interpreter and its libraries, which take about 35 */

static const char *inside(char path[PATH_MAX], const char *directory, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX ? path : "";
}

static bool is_zram_without_disk(const char *device)
{
	char path[PATH_MAX];

	return access(inside(path, device, "comp_algorithm"), F_OK) == 0 &&
	       !rk_file_has_line(inside(path, device, "backing_dev"), "/*");
}

/* `device` is a block device's directory in /sys. LVM and RAID are as safe as what lies below. */
static bool is_safe_device(const char *device)
{
	char path[PATH_MAX];
	glob_t below;
	bool safe;

	inside(path, device, "dm/uuid");
	if (rk_file_has_line(path, "CRYPT-LUKS*") || rk_file_has_line(path, "CRYPT-PLAIN*") ||
	    is_zram_without_disk(device))
		return true;
	safe = glob(inside(path, device, "slaves/*"), 0, NULL, &below) == 0;
	for (size_t i = 0; safe && i < below.gl_pathc; i++)
		safe = is_safe_device(below.gl_pathv[i]);
	globfree(&below);
	return safe;
}

static bool is_safe_area(const char *path)
{
	struct stat status;
	char device[64];
	dev_t number;

	if (stat(path, &status) != 0)
		return false;
	number = S_ISBLK(status.st_mode) ? status.st_rdev : status.st_dev;
	snprintf(device, sizeof(device), "/sys/dev/block/%u:%u", major(number), minor(number));
	return is_safe_device(device);
}

static bool has_only_safe_areas(void)
{
	FILE *areas = fopen("/proc/swaps", "re");
	char path[PATH_MAX];
	struct sysinfo system;
	bool safe = true;

	if (!areas)
		return sysinfo(&system) == 0 && system.totalswap == 0;
	while (safe && fscanf(areas, "%*[^\n] %4095s", path) == 1) /* each line's first word */
		safe = is_safe_area(path);
	fclose(areas);
	return safe;
}

static bool cgroup_forbids_swap(void)
{
	char line[PATH_MAX], group[PATH_MAX] = "", path[PATH_MAX];
	FILE *groups = fopen("/proc/self/cgroup", "re");

	if (!groups)
		return false;
	while (fgets(line, sizeof(line), groups))
		if (strncmp(line, "0::/", 4) == 0)
			inside(group, CGROUPS, strsep(&(char *){ line + 4 }, "\n"));
	fclose(groups);
	for (; strlen(group) >= strlen(CGROUPS); *strrchr(group, '/') = '\0')
		if (rk_file_has_line(inside(path, group, "memory.swap.max"), "0"))
			return true;
	return false;
}

bool rk_swap_is_exposed(void)
{
	return !has_only_safe_areas() && !cgroup_forbids_swap();
}

bool rk_fail_swappable(int mebibytes)
{
	return rk_fail("secrets could reach swap that is not encrypted, because too little memory "
		       "may be locked. Raise `ulimit -l` to %d, or deny this program swap, as "
		       "systemd's MemorySwapMax=0 does.",
		       mebibytes * 1024);
}

bool rk_forbid_swapping(void)
{
	return mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0 || !rk_swap_is_exposed() ||
	       rk_fail_swappable(PYTHON_MEBIBYTES);
}
