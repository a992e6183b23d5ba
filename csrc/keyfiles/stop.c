#include "stop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "error.h"

/* A signal that comes just before poll(), or to another thread, does not end the wait. */
#define RECHECK_MS 100

static _Thread_local bool (*should_stop)(void);

void rk_stop_when(bool (*condition)(void))
{
	should_stop = condition;
}

bool rk_may_continue(void)
{
	if (!should_stop || !should_stop())
		return true;
	rk_fail("interrupted.");
	errno = EINTR;
	return false;
}

bool rk_wait_for(int fd, short events)
{
	while (poll(&(struct pollfd){ fd, events, 0 }, 1, should_stop ? RECHECK_MS : -1) <= 0)
		if (!rk_may_continue())
			return false;
	return true;
}

int rk_open_waiting(const char *path, int flags)
{
	int fd;

	do
		fd = open(path, flags | O_CLOEXEC | O_NOCTTY);
	while (fd < 0 && errno == EINTR && rk_may_continue());
	return fd;
}
