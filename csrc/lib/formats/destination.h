/* Where an output's path leads, and whether another user has laid a trap there. */
#ifndef RK_DESTINATION_H
#define RK_DESTINATION_H

#include <limits.h>
#include <sys/stat.h>

#include "regkey.h"

struct rk_destination {
	char path[PATH_MAX]; /* with no symbolic link in it, except those of /proc */
	int descriptor;	     /* as from rk_descriptor_named() */
	bool exists;
	struct stat status; /* if it exists */
	bool keeps_owner;   /* a file that replaces it may go to the same owner */
};

/*
 * Follows `path`, and fails at a symbolic link, pipe or device through which another user could
 * receive or redirect an output of this kind.
 */
bool rk_find_destination(struct rk_destination *found, const char *path, enum rk_output kind);

/* Opens the pipe, device or descriptor that was found, and nothing that has taken its place. */
int rk_open_destination(const struct rk_destination *found, const char *path);

const char *rk_directory_of(const char *path, char buffer[PATH_MAX]);

#endif
