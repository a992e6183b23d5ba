/* victim FILE: reads 32 secret bytes, and then keeps them wherever each line of input says. */
#include <asm/processor-flags.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *path;

static void *fill(void *place)
{
	int fd = open(path, O_RDONLY);

	if (read(fd, place, 32) != 32)
		abort();
	close(fd);
	return place;
}

static void *page(int fd)
{
	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;

	return mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, fd, 0);
}

static void done(void)
{
	puts("done");
}

static void *in_a_register(void *unused)
{
	char secret[32];

	fill(secret);
	__asm__ volatile("vmovdqu %0, %%ymm13" : : "m"(secret) : "xmm13");
	for (int i = 0; i < 32; i++) /* libc's own would end in vzeroupper */
		((volatile char *)secret)[i] = 0;
	syscall(SYS_write, 1, "done\n", 5);
	for (;;)
		syscall(SYS_pause);
	return unused;
}

/* The secret is on the stack only for the middle of a call, most of which is in its callees. */
__attribute__((noinline)) void use_briefly(void)
{
	char secret[32];

	fill(secret);
	for (int i = 0; i < 1000; i++)
		getppid();
	explicit_bzero(secret, sizeof(secret));
}

static void *use_for_ever(void *unused)
{
	for (;;)
		use_briefly();
	return unused;
}

/* As Go does with a goroutine that it preempts, and resumes on another thread. */
static unsigned long saved_flags;

__attribute__((noinline)) void save_flags(void)
{
	saved_flags = __builtin_ia32_readeflags_u64();
}

static void *restore_flags(void *unused)
{
	__builtin_ia32_writeeflags_u64(saved_flags);
	getppid();
	puts(__builtin_ia32_readeflags_u64() & X86_EFLAGS_TF ? "still stepping" : "at full speed");
	return unused;
}

static void obey(const char *order)
{
	pthread_t thread;
	void *place;
	int fd;

	if (!strcmp(order, "heap")) {
		fill(malloc(32));
	} else if (!strcmp(order, "no-dump")) {
		madvise(fill(page(-1)), 4096, MADV_DONTDUMP);
	} else if (!strcmp(order, "no-access")) {
		mprotect(fill(page(-1)), 4096, PROT_NONE);
	} else if (!strcmp(order, "reserved")) {
		place = mmap(NULL, 1UL << 36, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		fill((char *)place + (1UL << 35) - 16);
	} else if (!strcmp(order, "secret-page")) {
		if ((fd = (int)syscall(SYS_memfd_secret, 0)) < 0 || ftruncate(fd, 4096))
			puts("unsupported");
		else
			fill(page(fd));
	} else if (!strcmp(order, "register")) {
		pthread_create(&thread, NULL, in_a_register, NULL);
		return;
	} else if (!strcmp(order, "daemon") || !strcmp(order, "child")) {
		if (fork())
			return;
		if (*order == 'd' && daemon(1, 1))
			abort();
		prctl(PR_SET_NAME, order);
		fill(malloc(32));
		printf("%d done\n", getpid());
		while (*order == 'd')
			pause();
		exit(0);
	} else if (!strcmp(order, "once")) {
		use_briefly();
	} else if (!strcmp(order, "loop")) {
		pthread_create(&thread, NULL, use_for_ever, NULL);
	} else if (!strcmp(order, "save-flags")) {
		save_flags();
	} else if (!strcmp(order, "restore-here")) {
		restore_flags(NULL);
	} else if (!strcmp(order, "restore-elsewhere")) {
		pthread_create(&thread, NULL, restore_flags, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(order, "exit")) {
		fill(malloc(32));
		puts("leaving");
		exit(7);
	}
	done();
}

int main(int argc, char **argv)
{
	char order[32];

	path = argv[argc - 1];
	puts("ready");
	while (scanf("%31s", order) == 1)
		obey(order);
	return 0;
}
