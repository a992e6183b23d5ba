#include "access.h"

#include <errno.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "keyfiles/error.h"

#define ACL "system.posix_acl_access"

static bool group_matters(const struct stat *status)
{
	return (status->st_mode >> 3 ^ status->st_mode) & S_IRWXO;
}

/* The directory may have given the new file an ACL that the old one lacks. */
static bool copy_acl(int fd, const char *path)
{
	char acl[4096];
	ssize_t size = getxattr(path, ACL, acl, sizeof(acl));

	if (size >= 0)
		return fsetxattr(fd, ACL, acl, (size_t)size, 0) == 0;
	if (errno == ENODATA)
		return fremovexattr(fd, ACL) == 0 || errno == ENODATA;
	return errno == ENOTSUP;
}

bool rk_copy_access(int fd, const char *path, const struct stat *old)
{
	return (fchown(fd, old->st_uid, old->st_gid) == 0 ||
		(old->st_uid == geteuid() && !group_matters(old))) &&
	       copy_acl(fd, path) && fchmod(fd, old->st_mode & ACCESSPERMS) == 0;
}

bool rk_check_access_can_be_copied(const char *path, const struct stat *old)
{
	bool in_group = old->st_gid == getegid() || group_member(old->st_gid);

	return geteuid() == 0 || (old->st_uid == geteuid() && (in_group || !group_matters(old))) ||
	       rk_fail("%s has another owner or group, which only root can keep.", path);
}
