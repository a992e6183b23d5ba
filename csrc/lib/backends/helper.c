#include "helper.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keyfiles/stop.h"

static char program[PATH_MAX + sizeof(RK_HELPER_NAME)];

/* The helper lies beside this library. Look now, before the process can change directory. */
__attribute__((constructor)) static void locate_helper(void)
{
	char library[PATH_MAX];
	Dl_info info;

	if (dladdr(program, &info) && realpath(info.dli_fname, library))
		snprintf(program, sizeof(program), "%s/" RK_HELPER_NAME, dirname(library));
}

static bool set_path(char to[PATH_MAX], const char *path)
{
	return snprintf(to, PATH_MAX, "%s", path) < PATH_MAX || rk_fail("a path is too long.");
}

static bool set_source(struct rk_passphrase_source *source, const struct rk_passphrase *given)
{
	if (given && given->file) {
		source->from = RK_FROM_FILE;
		return set_path(source->text, given->file);
	}
	if (given && given->bytes) {
		if (given->size > RK_PASSPHRASE_MAX)
			return rk_fail("a passphrase may have %d bytes at most.",
				       RK_PASSPHRASE_MAX);
		source->from = RK_FROM_CALLER;
		source->size = given->size;
		memcpy(source->text, given->bytes, given->size);
	}
	return true;
}

/* Descriptors keep their numbers, so that a passphrase file such as /dev/fd/3 is not displaced. */
static bool spawn(pid_t *pid, int socket, int backend_fd)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	char number[16];
	sigset_t none;

	snprintf(number, sizeof(number), "%d", socket);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	errno = posix_spawn_file_actions_adddup2(&actions, socket, socket);
	if (!errno && backend_fd >= 0)
		errno = posix_spawn_file_actions_adddup2(&actions, backend_fd, backend_fd);
	if (!errno)
		errno = posix_spawn(pid, program, &actions, &attributes,
				    (char *[]){ program, number, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return !errno || rk_fail_errno("cannot start %s", program);
}

/* Under a container's limit, an allocation succeeds, and the kernel kills whoever then uses it. */
static bool fail_killed(const struct rk_job *job)
{
	bool is_new = job->new_vault.kdf_cost > job->vault.kdf_cost;
	int kdf_cost = (is_new ? job->new_vault : job->vault).kdf_cost;

	if (!kdf_cost)
		return rk_fail(RK_HELPER_NAME " was killed, as happens when memory runs out.");
	return rk_fail(RK_HELPER_NAME " was killed, as happens when memory runs out. scrypt needs "
				      "%g MiB for %s.",
		       rk_scrypt_mebibytes((uint64_t)1 << kdf_cost, RK_SCRYPT_R),
		       is_new && *job->new_path ? job->new_path : job->path);
}

enum outcome {
	ANSWERED,
	UNANSWERED, /* the helper has ended */
	STOPPED,    /* by the front end, and the helper may still be at work */
};

static enum outcome ask(int socket, const struct rk_job *job, struct rk_reply *reply)
{
	bool sent = TEMP_FAILURE_RETRY(send(socket, job, sizeof(*job), MSG_NOSIGNAL)) > 0;

	if (sent && !rk_wait_for(socket, POLLIN))
		return STOPPED;
	return sent && TEMP_FAILURE_RETRY(recv(socket, reply, sizeof(*reply), 0)) == sizeof(*reply)
		       ? ANSWERED
		       : UNANSWERED;
}

static enum outcome ask_for_each(struct rk_listed_key *keys, size_t count, int socket,
				 struct rk_job *job, struct rk_reply *reply)
{
	for (size_t i = 0; i < count; i++) {
		enum outcome outcome;

		snprintf(job->key_path, sizeof(job->key_path), "%s", keys[i].path);
		job->key = keys[i].file;
		job->more_keys = i + 1 < count;
		outcome = ask(socket, job, reply);
		if (outcome != ANSWERED || !reply->ok)
			return outcome;
		keys[i].result = reply->key;
	}
	return ANSWERED;
}

static bool converse(struct rk_listed_key *keys, size_t count, struct rk_job *job,
		     struct rk_reply *reply)
{
	int ends[2], status = 0;
	enum outcome outcome = UNANSWERED;
	bool started;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return rk_fail_errno("cannot start %s", program);
	started = spawn(&pid, ends[1], job->backend_fd);
	close(ends[1]);
	if (started)
		outcome = count ? ask_for_each(keys, count, ends[0], job, reply)
				: ask(ends[0], job, reply);
	close(ends[0]);
	if (!started)
		return false;
	if (outcome == STOPPED)
		kill(pid, RK_ABANDON_SIGNAL);

	/* Once it has gone, it has also wiped itself. */
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	/* Ctrl-C reaches the whole process group, so the helper may have ended first. */
	if (outcome == STOPPED || !rk_may_continue())
		return false;
	if (outcome == ANSWERED)
		return reply->ok || rk_fail_as(reply->failure, "%s", reply->error);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		return fail_killed(job);
	return rk_fail(RK_HELPER_NAME " ended without an answer (%s).",
		       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it was interrupted");
}

bool rk_run_helper_on(struct rk_listed_key *keys, size_t count, struct rk_job *job,
		      const char *path, const struct rk_passphrase *passphrase,
		      const struct rk_passphrase *new_passphrase, struct rk_reply *reply)
{
	bool ok = rk_check_cpu() && set_path(job->path, path) &&
		  set_source(&job->passphrase, passphrase) &&
		  set_source(&job->new_passphrase, new_passphrase) &&
		  converse(keys, count, job, reply);

	rk_wipe(job, sizeof(*job));
	return ok;
}

bool rk_run_helper(struct rk_job *job, const char *path, const struct rk_passphrase *passphrase,
		   const struct rk_passphrase *new_passphrase, struct rk_reply *reply)
{
	return rk_run_helper_on(NULL, 0, job, path, passphrase, new_passphrase, reply);
}
