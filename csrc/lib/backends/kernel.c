#include "kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/hygiene.h"
#include "formats/vault_file.h"
#include "keyfiles/error.h"
#include "presence.h"

static bool explain_open(void)
{
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return rk_fail_no_device();
	if (errno == EACCES)
		return rk_fail(RK_DEVICE_PATH " is not open to this user. Join the group regkey.");
	return rk_fail_errno("cannot open " RK_DEVICE_PATH);
}

static bool read_status(int fd, struct rk_device_status *status)
{
	int version = ioctl(fd, RK_IOCTL_VERSION);

	if (version >= 0 && version != RK_ABI_VERSION)
		return rk_fail_as(RK_E_MODULE_VERSION,
				  "the kernel module has interface %d, and this RegKey needs %d.",
				  version, RK_ABI_VERSION);
	return (version >= 0 && ioctl(fd, RK_IOCTL_STATUS, status) == 0) ||
	       rk_fail_errno(RK_DEVICE_PATH " does not answer as RegKey's module does");
}

int rk_device_open(struct rk_device_status *status)
{
	int fd = open(RK_DEVICE_PATH, O_RDWR | O_CLOEXEC | O_NOCTTY);

	if (fd >= 0 ? read_status(fd, status) : explain_open())
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

int rk_device_open_privileged(struct rk_device_status *status)
{
	int fd = rk_device_open(status);

	if (fd < 0 || status->privileged)
		return fd;
	rk_fail("unlocking and locking need CAP_SYS_ADMIN. Run this as root.");
	close(fd);
	return -1;
}

bool rk_device_holds(const struct rk_device_status *status, const char *path,
		     const uint8_t check[RK_CHECK_SIZE])
{
	char loaded[RK_VAULT_ID_SIZE], wanted[RK_VAULT_ID_SIZE];

	return RK_EQUAL(status->check, check) ||
	       rk_fail_as(RK_E_OTHER_VAULT_UNLOCKED,
			  "the kernel holds vault %s, and %s is vault %s.",
			  rk_vault_id(status->check, loaded), path, rk_vault_id(check, wanted));
}

static bool require_unlocked(const struct rk_device_status *status)
{
	if (status->state == RK_LOST)
		return rk_fail_as(RK_E_LOCKED, "the master key was lost, as in a suspend.");
	return status->state == RK_UNLOCKED || rk_fail_as(RK_E_LOCKED, "the master key is locked.");
}

struct rk_vault *rk_kernel_attach(const char *path, const uint8_t check[RK_CHECK_SIZE])
{
	struct rk_device_status status;
	int fd = rk_device_open(&status);

	if (fd < 0)
		return NULL;
	if (require_unlocked(&status) && (!path || rk_device_holds(&status, path, check)))
		return rk_vault_attach(&rk_kernel_backend, fd, status.check);
	close(fd);
	return NULL;
}

bool rk_kernel_inspect(struct rk_kernel_info *info)
{
	struct rk_device_status status;
	int fd = rk_device_open(&status);

	if (fd < 0)
		return false;
	close(fd);
	*info = (struct rk_kernel_info){
		.state = "locked",
		.cpus_with_key = status.cpus_with_key,
		.cpus_online = status.cpus_online,
		.guards = status.guards,
		.aborted = status.aborted,
		.latched = status.latched,
	};
	if (status.state != RK_LOCKED) {
		info->state = status.state == RK_UNLOCKED ? "unlocked" : "lost";
		rk_vault_id(status.check, info->id);
	}
	return true;
}

const char *rk_kernel_guard(unsigned int number)
{
	static const char *const names[RK_GUARDS] = { RK_GUARD_NAMES };

	return number < RK_GUARDS ? names[number] : NULL;
}

bool rk_kernel_lock(void)
{
	struct rk_device_status status;
	int fd = rk_device_open_privileged(&status);
	bool ok;

	if (fd < 0)
		return false;
	ok = ioctl(fd, RK_IOCTL_LOCK) == 0 || rk_fail_errno("cannot lock");
	close(fd);
	return ok;
}

static bool receive(int fd, const uint8_t master[RK_MASTER_SIZE],
		    const uint8_t check[RK_CHECK_SIZE])
{
	struct rk_unlock unlock;
	int result;

	memcpy(unlock.master, master, sizeof(unlock.master));
	memcpy(unlock.check, check, sizeof(unlock.check));
	rk_overwrite_vectors(); /* the module saves them before it uses them itself */
	result = ioctl(fd, RK_IOCTL_UNLOCK, &unlock);
	rk_wipe(&unlock, sizeof(unlock));
	if (result != 0 && errno == ENOTRECOVERABLE)
		return rk_fail(RK_DAMAGED_TABLES " Unload the module, and load it again.");
	if (result != 0 && errno == EBUSY)
		return rk_fail_as(RK_E_OTHER_VAULT_UNLOCKED,
				  "another vault was unlocked meanwhile.");
	return result == 0 || rk_fail_errno("the kernel did not take the master key");
}

static bool submit(const struct rk_vault *vault, struct rk_request *request, enum rk_status *status)
{
	int error;

	if (!rk_vault_hold_fd(vault))
		return false;
	/* The module's copy of the vector registers then replaces one that may hold a k2 or a d. */
	rk_overwrite_vectors();
	error = ioctl(vault->fd, RK_IOCTL_REQUEST, request) == 0 ? 0 : errno;
	rk_wipe_traces(0);
	rk_vault_release_fd(vault);

	for (enum rk_status candidate = RK_OK; candidate < RK_STATUSES; candidate++) {
		if (rk_errno_of(candidate) == error) {
			*status = candidate;
			return true;
		}
	}
	errno = error;
	return rk_fail_errno("the kernel module refused a request");
}

const struct rk_backend rk_kernel_backend = {
	.name = "kernel",
	.other_vault = RK_E_OTHER_VAULT_UNLOCKED,
	.latched = RK_E_KERNEL_LATCHED,
	.to_clear_latch = "",
	.receive = receive,
	.submit = submit,
};
