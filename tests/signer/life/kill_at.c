/*
 * Preloaded into `regkey rewrap`. It counts the calls by which a process passes a key on or changes
 * a file, and has it killed at number KILL_HELPER_AT or KILL_COMMAND_AT.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_due(void)
{
	int in_helper = strcmp(program_invocation_short_name, "regkey-trusted") == 0;
	const char *due = getenv(in_helper ? "KILL_HELPER_AT" : "KILL_COMMAND_AT");
	static int calls;

	return due && ++calls == atoi(due);
}

#define COUNTED(...) (is_due() ? raise(SIGKILL) : (int)syscall(__VA_ARGS__))

ssize_t send(int fd, const void *data, size_t size, int flags)
{
	return COUNTED(SYS_sendto, fd, data, size, flags, NULL, 0);
}

int flock(int fd, int operation)
{
	return COUNTED(SYS_flock, fd, operation);
}

int fchown(int fd, uid_t owner, gid_t group)
{
	return COUNTED(SYS_fchown, fd, owner, group);
}

int fchmod(int fd, mode_t mode)
{
	return COUNTED(SYS_fchmod, fd, mode);
}

ssize_t write(int fd, const void *data, size_t size)
{
	if (fd > STDERR_FILENO && is_due()) {
		syscall(SYS_write, fd, data, size / 2);
		raise(SIGKILL);
	}
	return syscall(SYS_write, fd, data, size);
}

int fsync(int fd)
{
	return COUNTED(SYS_fsync, fd);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
	      unsigned int flags)
{
	return COUNTED(SYS_renameat2, from_directory, from, to_directory, to, flags);
}

int unlink(const char *path)
{
	return COUNTED(SYS_unlink, path);
}
