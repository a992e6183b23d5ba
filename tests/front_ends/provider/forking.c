/*
 * forking KEY FIFO PASSPHRASE_FILE: forks while another thread opens the vault. That thread waits
 * for its passphrase from FIFO, and gets it only after the child has signed with the key.
 */
#include <fcntl.h>
#include <openssl/pem.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns `path` if the key there signs, and else NULL. */
static void *sign(void *path)
{
	EVP_PKEY *key = PEM_read_PrivateKey(fopen(path, "r"), NULL, NULL, NULL);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	unsigned char signature[512];
	size_t size = sizeof(signature);

	if (!key || EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) <= 0)
		return NULL;
	return EVP_DigestSign(context, signature, &size, path, 1) > 0 ? path : NULL;
}

int main(int count, char **words)
{
	char *key = words[1], *fifo = words[2], *passphrase_file = words[3];
	int writer, status;
	pthread_t opener;
	void *signed_too;

	setenv("REGKEY_PASSPHRASE_FILE", fifo, 1);
	pthread_create(&opener, NULL, sign, key);
	writer = open(fifo, O_WRONLY | O_CLOEXEC); /* returns once the passphrase is being read */
	if (fork() == 0) {
		alarm(30); /* ends a child that hangs */
		setenv("REGKEY_PASSPHRASE_FILE", passphrase_file, 1);
		_exit(!sign(key));
	}
	wait(&status);
	printf("the child %s\n", status == 0 ? "signed" : "failed");

	if (fork() == 0) {
		dup2(writer, STDOUT_FILENO);
		execlp("cat", "cat", passphrase_file, NULL);
	}
	close(writer);
	pthread_join(opener, &signed_too);
	printf("the thread %s\n", signed_too ? "signed" : "failed");
}
