#include "choice.h"

#include <string.h>
#include <unistd.h>

#include "backends/kernel.h"
#include "backends/presence.h"
#include "backends/simulated.h"
#include "keyfiles/error.h"

const struct rk_backend *rk_backend_named(const char *name)
{
	if (strcmp(name, "auto") == 0)
		return rk_module_is_present() ? &rk_kernel_backend : &rk_simulated_backend;
	if (strcmp(name, rk_kernel_backend.name) == 0)
		return &rk_kernel_backend;
	if (strcmp(name, rk_simulated_backend.name) == 0)
		return &rk_simulated_backend;
	rk_fail_unsupported("there is no backend '%s'. Choose from: auto, kernel, simulated.",
			    name);
	return NULL;
}

const char *rk_resolve_backend(const char *name)
{
	const struct rk_backend *backend = rk_backend_named(name);

	return backend ? backend->name : NULL;
}

bool rk_rtm_inspect(const char *backend_name, struct rk_rtm_info *info)
{
	const struct rk_backend *backend = rk_backend_named(backend_name);
	struct rk_device_status status;

	if (backend == &rk_kernel_backend) {
		int fd = rk_device_open(&status);

		if (fd < 0)
			return false;
		close(fd);
	} else {
		status.rtm = *rk_simulated_rtm();
	}
	*info = (struct rk_rtm_info){
		.works = status.rtm.works,
		.committed = status.rtm.outcomes[RK_COMMITTED],
		.conflicts = status.rtm.outcomes[RK_CONFLICT],
		.over_capacity = status.rtm.outcomes[RK_CAPACITY],
		.interrupted = status.rtm.outcomes[RK_INTERRUPTED],
	};
	return backend;
}
