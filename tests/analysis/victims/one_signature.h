/*
 * The frame of a victim that signs once, and then wipes all that it knows it has.
 *
 *	victim KEY_FILE careless|careful
 *
 * It prints the signature of "message" in hex, then "ready", and waits for its input to end. The
 * library runs on a thread whose stack only a careful victim wipes.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE ((const unsigned char *)"message")
#define MESSAGE_SIZE 7

static unsigned char key[4096], signature[512];
static size_t key_size, signature_size = sizeof(signature);
static _Alignas(4096) char stack[1 << 18];

/* Signs with `key`, and frees what the library holds. Returns NULL if it fails. */
static void *sign(void *unused);

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;
	void *result;

	if (argc != 3)
		return 2;
	key_size = read(open(argv[1], O_RDONLY), key, sizeof(key));
	if (pthread_attr_init(&attributes) ||
	    pthread_attr_setstack(&attributes, stack, sizeof(stack)) ||
	    pthread_create(&thread, &attributes, sign, NULL) || pthread_join(thread, &result) ||
	    !result)
		return 1;
	explicit_bzero(key, sizeof(key));
	if (!strcmp(argv[2], "careful"))
		explicit_bzero(stack, sizeof(stack));
	for (size_t i = 0; i < signature_size; i++)
		printf("%02x", signature[i]);
	puts("\nready");
	fflush(stdout);
	return getchar() != EOF;
}
