/* Paths that name an open descriptor, not a place in a directory. */
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keyfiles.h"

#define MAX_LINKS 40 /* as in the kernel */

static bool is_own_table(const char *directory)
{
	static const char *const tables[] = { "/dev/fd", "/proc/self/fd", "/proc/thread-self/fd" };
	char resolved[PATH_MAX];

	for (size_t i = 0; i < sizeof(tables) / sizeof(*tables); i++)
		if (strcmp(directory, realpath(tables[i], resolved) ?: tables[i]) == 0)
			return true;
	return false;
}

static bool is_number(const char *name)
{
	return *name && strlen(name) < 10 && !name[strspn(name, "0123456789")];
}

/* realpath() would follow the last link too, to the file behind the descriptor. */
int rk_descriptor_named(const char *path)
{
	char current[PATH_MAX], copy[PATH_MAX], resolved[PATH_MAX], target[PATH_MAX];

	if (strcmp(path, "/dev/stdout") == 0) /* even where /dev lacks it */
		return STDOUT_FILENO;
	if (snprintf(current, PATH_MAX, "%s", path) >= PATH_MAX)
		return RK_NO_DESCRIPTOR;
	for (int links = 0; links < MAX_LINKS; links++) {
		const char *slash = strrchr(current, '/'), *name = slash ? slash + 1 : current;
		const char *directory = dirname(strcpy(copy, current));
		ssize_t size;

		directory = realpath(directory, resolved) ?: directory;
		if (is_number(name) && is_own_table(directory))
			return atoi(name);
		if (is_number(name) && fnmatch("/proc/[0-9]*/fd", directory, 0) == 0)
			return RK_FOREIGN_DESCRIPTOR;
		size = readlink(current, target, PATH_MAX - 1);
		if (size < 0)
			break;
		target[size] = '\0';
		if (*target == '/')
			strcpy(current, target);
		else if (snprintf(current, PATH_MAX, "%s/%s", directory, target) >= PATH_MAX)
			break;
	}
	return RK_NO_DESCRIPTOR;
}
