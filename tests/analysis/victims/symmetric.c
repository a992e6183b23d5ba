/*
 * Uses a symmetric key in OpenSSL, wipes its own copy, and waits.
 *
 *     symmetric KEY_FILE live|careful encrypt|decrypt|hmac ALGORITHM
 *
 * A live victim keeps the library's context and the stack that it ran on. A careful one frees the
 * one and unmaps the other. The work has a thread of its own, whose registers end with it.
 */
#include <assert.h>
#include <fcntl.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define STACK_SIZE (1 << 20)
#define MESSAGE "a message"

static unsigned char key[512], tag[EVP_MAX_MD_SIZE];
static size_t key_size, tag_size;
static bool careful;

static void use_cipher(const char *name, bool encrypt)
{
	static unsigned char text[1024], nonce[16] = { 1 };
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int size;

	memset(text, 'x', sizeof(text)); /* zeros would encrypt to GCM's H */
	assert(EVP_CipherInit(context, EVP_get_cipherbyname(name), key, nonce, encrypt));
	assert(EVP_CipherUpdate(context, text, &size, text, sizeof(text)));
	if (careful)
		EVP_CIPHER_CTX_free(context);
}

static void use_hmac(char *hash)
{
	EVP_MAC_CTX *context = EVP_MAC_CTX_new(EVP_MAC_fetch(NULL, "HMAC", NULL));
	OSSL_PARAM choice[] = { OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, hash, strlen(hash)),
				OSSL_PARAM_END };

	assert(EVP_MAC_init(context, key, key_size, choice));
	assert(EVP_MAC_update(context, (unsigned char *)MESSAGE, strlen(MESSAGE)));
	assert(EVP_MAC_final(context, tag, &tag_size, sizeof(tag)));
	if (careful)
		EVP_MAC_CTX_free(context);
}

static void *work(void *arguments)
{
	char *job = ((char **)arguments)[0], *algorithm = ((char **)arguments)[1];

	if (!strcmp(job, "hmac"))
		use_hmac(algorithm);
	else
		use_cipher(algorithm, !strcmp(job, "encrypt"));
	return NULL;
}

int main(int argc, char **argv)
{
	void *stack =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	assert(argc == 5);
	key_size = read(open(argv[1], O_RDONLY), key, sizeof(key));
	careful = !strcmp(argv[2], "careful");
	assert(!pthread_attr_init(&attributes));
	assert(!pthread_attr_setstack(&attributes, stack, STACK_SIZE));
	assert(!pthread_create(&thread, &attributes, work, argv + 3));
	assert(!pthread_join(thread, NULL));
	explicit_bzero(key, sizeof(key));
	if (careful)
		munmap(stack, STACK_SIZE);

	puts("ready");
	fflush(stdout);
	pause();
}
