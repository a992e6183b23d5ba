/* Writing files so that no failure, and no slip on the command line, loses a vault or a key. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "error.h"
#include "hygiene.h"
#include "input.h"
#include "vault_file.h"

static bool refuse_existing(const char *path)
{
	return rk_fail("%s already exists. Choose another name, or replace it with --force "
		       "(overwrite=True).",
		       path);
}

static bool check_content(const char *path, enum rk_output kind)
{
	struct rk_input old;
	bool ok = true;

	if (!rk_read_text(&old, path, "existing file"))
		return false;
	if (rk_input_contains(&old, "\"" RK_VAULT_FORMAT "\""))
		ok = rk_fail("%s is a vault, and is never overwritten. Choose another name.", path);
	if (ok && (kind == RK_OUTPUT_PUBLIC || kind == RK_OUTPUT_SECRET) &&
	    rk_input_contains(&old, "PRIVATE KEY-----"))
		ok = rk_fail("%s holds a private key, which would be lost. Choose another name.",
			     path);
	rk_release_input(&old);
	return ok;
}

static const char *directory_of(const char *path, char buffer[PATH_MAX])
{
	snprintf(buffer, PATH_MAX, "%s", path);
	return dirname(buffer);
}

bool rk_check_output(const char *path, enum rk_output kind)
{
	char buffer[PATH_MAX];
	struct stat status;

	if (stat(path, &status) != 0) {
		if (errno != ENOENT || !*path || access(directory_of(path, buffer), W_OK) != 0)
			return rk_fail_errno("cannot write %s", path);
		return true;
	}
	if (S_ISDIR(status.st_mode))
		return rk_fail("cannot write %s: it is a directory.", path);
	if (!S_ISREG(status.st_mode) || kind == RK_OUTPUT_REPLACE_VAULT)
		return true;
	if (status.st_size <= RK_INPUT_MAX && !check_content(path, kind))
		return false;
	return kind != RK_OUTPUT_NEW || refuse_existing(path);
}

/* Writes everything, and closes `fd` whatever happens. */
static bool write_and_close(int fd, const char *data, size_t size)
{
	bool ok = true;
	int cause;

	while (ok && size) {
		ssize_t written = write(fd, data, size);

		ok = written >= 0 || errno == EINTR;
		if (written > 0) {
			data += written;
			size -= (size_t)written;
		}
	}
	ok = ok && (fsync(fd) == 0 || errno == EINVAL); /* a pipe or a terminal has no sync */
	cause = errno;
	if (close(fd) != 0)
		return false;
	errno = cause;
	return ok;
}

/* Not every file system has both ways to rename without replacing. */
static bool rename_new(const char *from, const char *to)
{
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return true;
	return errno == EINVAL && link(from, to) == 0 && unlink(from) == 0;
}

static bool write_beside_and_rename(const char *path, const struct stat *old, enum rk_output kind,
				    const void *data, size_t size)
{
	char buffer[PATH_MAX], temporary[PATH_MAX + 32];
	const char *directory = directory_of(path, buffer);
	uint64_t unique;
	int fd;

	if (!rk_random(&unique, sizeof(unique)))
		return false;
	snprintf(temporary, sizeof(temporary), "%s/.regkey-%016lx.tmp", directory, unique);
	fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		  kind == RK_OUTPUT_PUBLIC ? 0666 : 0600);
	if (fd < 0)
		return false;
	/* When root changes a service's passphrase, the vault must stay the service's. */
	if (old && fchown(fd, old->st_uid, old->st_gid) != 0)
		errno = 0; /* only root can, and anyone else rightly becomes the owner */

	if (!write_and_close(fd, data, size) ||
	    !(kind == RK_OUTPUT_NEW ? rename_new(temporary, path) : rename(temporary, path) == 0)) {
		int cause = errno;

		unlink(temporary);
		errno = cause;
		return false;
	}
	return true;
}

/* A directory that we may not read, or whose file system has no such sync, is no failure. */
static bool sync_directory_of(const char *path)
{
	char buffer[PATH_MAX];
	int fd = open(directory_of(path, buffer), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = true;

	if (fd < 0)
		return true;
	if (fsync(fd) != 0 && errno != EINVAL && errno != EBADF && errno != ENOTSUP)
		ok = rk_fail_errno("%s is written, but a crash could undo that", path);
	close(fd);
	return ok;
}

bool rk_write_file(const char *path, enum rk_output kind, const void *data, size_t size)
{
	char target[PATH_MAX];
	struct stat old;

	if (!rk_check_output(path, kind))
		return false;
	if (stat(path, &old) != 0) {
		if (write_beside_and_rename(path, NULL, kind, data, size))
			return sync_directory_of(path);
	} else if (S_ISREG(old.st_mode)) {
		/* Replace the file that a symbolic link points to, and keep the link. */
		if (realpath(path, target) &&
		    write_beside_and_rename(target, &old, kind, data, size))
			return sync_directory_of(target);
	} else {
		int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);

		if (fd >= 0 && write_and_close(fd, data, size))
			return true;
	}
	return rk_fail_errno("cannot write %s", path);
}
