/*
 * Preloaded into a child to break one thing on purpose, so that a test can see the result or
 * show that a guard matters. REGKEY_TEST_FAULTS lists the faults by name.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define REAL(type, name) ((type)dlsym(RTLD_NEXT, name))
#define MEMFD_SECRET 447

static long (*real_syscall)(long, ...);

static bool fault(const char *name)
{
	const char *faults = getenv("REGKEY_TEST_FAULTS");

	return faults && strstr(faults, name);
}

static bool in_helper(void)
{
	return strcmp(program_invocation_short_name, "regkey-trusted") == 0;
}

static bool is_temporary(int fd)
{
	char link[64], target[4096] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "/.regkey-");
}

static void ignore(int number)
{
	(void)number;
}

__attribute__((constructor)) static void start(void)
{
	real_syscall = REAL(long (*)(long, ...), "syscall");
	if (fault("signal-storm") && !in_helper()) {
		sigaction(SIGALRM,
			  &(struct sigaction){ .sa_handler = ignore, .sa_flags = SA_RESTART },
			  NULL);
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	}
}

long syscall(long number, ...)
{
	va_list list;
	long a[6];

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);
	if ((number == SYS_rt_sigprocmask && fault("signals-open")) ||
	    (number == MEMFD_SECRET && fault("no-secret-memory"))) {
		errno = ENOSYS;
		return -1;
	}
	return real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

ssize_t write(int fd, const void *data, size_t size)
{
	if (fault("disk-full") && is_temporary(fd)) {
		errno = ENOSPC;
		return -1;
	}
	if (fault("killed-in-write") && is_temporary(fd)) {
		real_syscall(SYS_write, fd, data, size / 2);
		raise(SIGKILL);
	}
	return real_syscall(SYS_write, fd, data, size);
}

int fsync(int fd)
{
	if (fault(is_temporary(fd) ? "killed-before-rename" : "killed-after-rename"))
		raise(SIGKILL);
	if (!is_temporary(fd) && (fault("directory-sync-fails") || fault("no-directory-sync"))) {
		errno = fault("no-directory-sync") ? EINVAL : EIO;
		return -1;
	}
	return (int)real_syscall(SYS_fsync, fd);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
	      unsigned int flags)
{
	static bool stopped;

	if (fault("stops-before-rename") && !stopped) {
		stopped = true;
		raise(SIGSTOP);
	}
	if (fault("plain-renames-only")) {
		errno = EINVAL;
		return -1;
	}
	return (int)real_syscall(SYS_renameat2, from_directory, from, to_directory, to, flags);
}

void _exit(int status)
{
	if (fault("helper-readable") && in_helper())
		prctl(PR_SET_DUMPABLE, 1);
	if (fault("stops-at-exit") && in_helper())
		real_syscall(SYS_kill, getpid(), SIGSTOP);
	for (;;)
		real_syscall(SYS_exit_group, status);
}

int CRYPTO_set_mem_functions(void *allocate, void *reallocate, void *release)
{
	return fault("no-wiping") ||
	       REAL(int (*)(void *, void *, void *),
		    "CRYPTO_set_mem_functions")(allocate, reallocate, release);
}

static void skip_function(uintptr_t address)
{
	const unsigned char ret = 0xc3;
	int memory = open("/proc/self/mem", O_RDWR);

	if (pwrite(memory, &ret, 1, (off_t)address) != 1)
		abort();
	close(memory);
}

/* The helper exports nothing, so the build gives the offset of its rk_wipe_traces(). */
__attribute__((constructor)) static void skip_wiping(void)
{
	if (fault("no-wiping") && in_helper())
		skip_function(_r_debug.r_map->l_addr + WIPE_TRACES);
	if (fault("keys-not-freed") && in_helper())
		skip_function((uintptr_t)dlsym(RTLD_DEFAULT, "EVP_PKEY_free"));
}
