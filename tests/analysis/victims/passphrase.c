/*
 * Derives a key with OpenSSL from the text in a file: passphrase JOB MANNER FILE
 *
 * JOB is pbkdf2, scrypt, or wallet for BIP-39's seed and BIP-32's master key. MANNER is careless,
 * which frees the text and keeps the rest, or careful, which wipes all. It prints the key's
 * SHA-256.
 */
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT_MAX 600

static unsigned char seed[64], key[64], digest[SHA256_DIGEST_LENGTH];

static __attribute__((noinline)) int derive(const char *job, const char *text, int size)
{
	const unsigned char salt[] = "mnemonic";

	if (!strcmp(job, "scrypt"))
		return EVP_PBE_scrypt(text, size, salt, 8, 16, 8, 1, 0, key, 64);
	if (!strcmp(job, "pbkdf2"))
		return PKCS5_PBKDF2_HMAC(text, size, salt, 8, 2048, EVP_sha256(), 64, key);
	return PKCS5_PBKDF2_HMAC(text, size, salt, 8, 2048, EVP_sha512(), 64, seed) &&
	       HMAC(EVP_sha512(), "Bitcoin seed", 12, seed, 64, key, NULL);
}

static __attribute__((noinline)) void wipe_stack(void)
{
	char stack[1 << 16];

	OPENSSL_cleanse(stack, sizeof(stack));
}

/* This runs in a thread, so that the registers which it uses are gone when it has ended. */
static void *work(void *arguments)
{
	char **argv = arguments, *text = malloc(TEXT_MAX);
	int size = read(open(argv[3], O_RDONLY), text, TEXT_MAX);

	if (size <= 0 || !derive(argv[1], text, size) || !SHA256(key, sizeof(key), digest))
		exit(1);
	if (!strcmp(argv[2], "careful")) {
		OPENSSL_cleanse(text, TEXT_MAX);
		OPENSSL_cleanse(seed, sizeof(seed));
		OPENSSL_cleanse(key, sizeof(key));
		wipe_stack();
	}
	free(text);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	if (argc != 4 || pthread_create(&worker, NULL, work, argv) || pthread_join(worker, NULL))
		return 1;
	for (size_t i = 0; i < sizeof(digest); i++)
		printf("%02x", digest[i]);
	puts("");
	fflush(stdout);
	return getchar() == EOF;
}
