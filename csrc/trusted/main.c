/* Takes one job from the socket named on the command line, replies, wipes itself and exits. */
#include <openssl/crypto.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hygiene.h"
#include "kernel.h"
#include "simulated.h"
#include "trusted.h"

const struct rk_backend *backend_of(const struct rk_job *job)
{
	return job->on_kernel ? &rk_kernel_backend : &rk_simulated_backend;
}

static bool perform(const struct rk_job *job, struct rk_reply *reply)
{
	switch (job->task) {
	case RK_TASK_CREATE:
		return create_vault(job, reply);
	case RK_TASK_UNLOCK:
		return unlock_vault(job, reply);
	case RK_TASK_PASSWD:
		return change_passphrase(job, reply);
	case RK_TASK_IMPORT:
		return import_key(job, reply);
	case RK_TASK_GENERATE_RSA:
		return generate_rsa_key(job, reply);
	}
	return rk_fail("unknown task.");
}

/* Not inlined, so that every secret local lies below main(), in the stack that is wiped. */
__attribute__((noinline)) static void serve(int socket)
{
	struct rk_reply reply = { 0 };
	struct rk_job job;

	if (recv(socket, &job, sizeof(job), 0) != sizeof(job))
		return;
	reply.ok = perform(&job, &reply);
	snprintf(reply.error, sizeof(reply.error), "%s", rk_last_error());
	send(socket, &reply, sizeof(reply), MSG_NOSIGNAL);
}

/* A signal abandons the job, so that it leaves through main() and is wiped like any other. */
static sigjmp_buf abandon;

static void interrupted(int number)
{
	siglongjmp(abandon, number);
}

static void abandon_on_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_handler = interrupted };

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < RK_COUNT(numbers); i++)
		sigaction(numbers[i], &action, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("This program is started by libregkey. Run `regkey` instead.\n", stderr);
		return EXIT_FAILURE;
	}
	prctl(PR_SET_DUMPABLE, 0);	  /* no core file, and no debugger but root's */
	prctl(PR_SET_PDEATHSIG, SIGTERM); /* never outlive the caller at a prompt */
	/* An openssl.cnf could load RegKey's own provider, or any other code, into this program. */
	if (!install_wiping_allocator() || !OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL))
		return EXIT_FAILURE;
	if (sigsetjmp(abandon, false) == 0) {
		abandon_on_signals();
		serve(atoi(argv[1]));
	}
	rk_block_signals();
	restore_terminal();
	wipe_everything();
	_exit(EXIT_SUCCESS); /* the reply, or its absence, tells the caller */
}
