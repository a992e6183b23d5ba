/* A vault's life, from attaching it to a backend to closing it. */
#include "backend.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keyfiles/error.h"
#include "latches.h"

struct rk_vault *rk_vault_new(const struct rk_backend *backend)
{
	struct rk_vault *vault =
		rk_latches || rk_fail("out of memory.") ? rk_allocate(sizeof(*vault)) : NULL;

	if (vault)
		*vault = (struct rk_vault){ .backend = backend, .fd = -1 };
	return vault;
}

struct rk_vault *rk_vault_attach(const struct rk_backend *backend, int fd,
				 const uint8_t check[RK_CHECK_SIZE])
{
	struct rk_vault *vault = rk_vault_new(backend);

	if (!vault) {
		close(fd);
		return NULL;
	}
	vault->fd = fd;
	vault->fd_users = 1;
	memcpy(vault->check, check, RK_CHECK_SIZE);
	return vault;
}

static const char *explain(enum rk_status status)
{
	switch (status) {
	case RK_BAD_HEADER:
		return "the key's kind, algorithm or mode does not allow this operation.";
	case RK_BAD_TAG:
		return "the key does not authenticate.";
	case RK_BAD_SCALAR:
		return "the private key is zero, or not below the order of its curve (for SM2, less one).";
	case RK_BAD_PEER:
		return "the peer's point is not on the curve, or not of the generator's order.";
	case RK_BAD_INPUT:
		return "the input is not below the key's modulus, so it was not made for this key.";
	case RK_NO_RTM:
		return "mode transactional needs Intel's RTM (TSX), which this processor lacks or has switched off. If it has RTM, boot with tsx=on.";
	case RK_ABORTED:
		return "this machine aborted every RTM transaction: its interrupts, hypervisor or busy neighbours leave too little time for one.";
	case RK_FAULT:
		return "the RSA result failed its check, and was not released. Either the machine is faulty, or the key's components are inconsistent.";
	case RK_LATCHED:
		return "a fault has stopped this backend: a computed point was off its curve, a result or a sealed state failed its check, or the core's tables are damaged. No faulty result was released. Test this machine's memory.";
	case RK_NO_MEMORY:
		return "the driver is out of memory.";
	case RK_CHANGED:
		return "the message changed while it was being signed, so no signature was released. Sign a copy that nothing else writes to.";
	case RK_BAD_ADDRESS:
		return "the driver could not read the request's memory.";
	case RK_OTHER_VAULT:
		return "the kernel now holds another vault.";
	case RK_NO_MASTER:
		return "the master key is locked, or was lost.";
	case RK_NO_RANDOMNESS:
		return "the system gave no random bytes.";
	case RK_TRY_AGAIN:
		return "the core gave no result in several attempts. Is there a storm of NMIs?";
	default:
		return "the driver does not know this operation, algorithm or mode.";
	}
}

static void explain_failure(const struct rk_backend *backend, enum rk_status status)
{
	static const enum rk_failure failures[RK_STATUSES] = {
		[RK_BAD_REQUEST] = RK_E_UNSUPPORTED, [RK_BAD_HEADER] = RK_E_UNSUPPORTED,
		[RK_BAD_TAG] = RK_E_INVALID_KEY,     [RK_BAD_SCALAR] = RK_E_INVALID_KEY,
		[RK_BAD_PEER] = RK_E_INVALID_KEY,    [RK_OTHER_VAULT] = RK_E_OTHER_VAULT_UNLOCKED,
		[RK_NO_MASTER] = RK_E_LOCKED,	     [RK_NO_RTM] = RK_E_NO_TRANSACTIONS,
		[RK_ABORTED] = RK_E_NO_TRANSACTIONS,
	};

	if (status == RK_LATCHED)
		rk_fail_as(backend->latched, "%s%s", explain(status), backend->to_clear_latch);
	else
		rk_fail_as(failures[status], "%s", explain(status));
}

bool rk_require_open(const struct rk_vault *vault)
{
	return !vault->closed || rk_fail_as(RK_E_CLOSED, "the vault is closed.");
}

bool rk_vault_hold_fd(const struct rk_vault *vault)
{
	unsigned int users = vault->fd_users;

	while (users && !atomic_compare_exchange_weak(&((struct rk_vault *)vault)->fd_users, &users,
						      users + 1))
		;
	return users || rk_require_open(vault);
}

void rk_vault_release_fd(const struct rk_vault *vault)
{
	if (atomic_fetch_sub(&((struct rk_vault *)vault)->fd_users, 1) == 1)
		close(vault->fd);
}

bool rk_vault_lend(const struct rk_vault *vault, struct rk_transit *loan)
{
	loan->fd = vault->fd;
	return rk_require_open(vault) &&
	       (vault->page ? rk_transit_open(loan, vault->page) : rk_vault_hold_fd(vault));
}

void rk_vault_end_loan(const struct rk_vault *vault, struct rk_transit *loan)
{
	if (vault->page)
		rk_transit_close(loan);
	else
		rk_vault_release_fd(vault);
}

enum rk_status rk_submit(const struct rk_vault *vault, struct rk_request *request)
{
	enum rk_status status = RK_NO_MASTER;

	RK_COPY(request->check, vault->check);
	if (rk_require_open(vault) && vault->backend->submit(vault, request, &status) &&
	    status != RK_OK)
		explain_failure(vault->backend, status);
	/* If another thread closed the vault meanwhile, that is the cause. */
	if (status != RK_OK)
		rk_require_open(vault);
	return status;
}

const char *rk_vault_backend(const struct rk_vault *vault)
{
	return vault->backend->name;
}

/*
 * The page is erased, not freed, so a thread that is signing needs no lock: it has the right key,
 * or fails the check value. The descriptor is swapped for a harmless one, since in a forked child
 * its other users never come back.
 */
void rk_vault_close(struct rk_vault *vault)
{
	int harmless;

	if (atomic_exchange(&vault->closed, true))
		return;
	if (vault->page) {
		rk_page_erase(vault->page);
		return;
	}
	harmless = open("/", O_PATH | O_CLOEXEC);
	if (harmless >= 0) {
		dup3(harmless, vault->fd, O_CLOEXEC);
		close(harmless);
	}
	rk_vault_release_fd(vault);
}

void rk_vault_free(struct rk_vault *vault)
{
	if (!vault)
		return;
	if (vault->page)
		rk_page_free(vault->page);
	if (vault->fd_users)
		close(vault->fd);
	free(vault);
}
