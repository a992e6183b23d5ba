/* Preloaded to lose a race: "swapped-in" replaces a pipe just before that is opened to be written.
 */
#define _GNU_SOURCE
#include <linux/fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char *path, int flags, unsigned int mode)
{
	if ((flags & O_ACCMODE) == O_WRONLY && strstr(path, "/pipe"))
		rename("swapped-in", path);
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
