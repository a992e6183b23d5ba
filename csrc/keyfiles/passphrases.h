/* Where the passphrase of a key or a vault comes from, and what it costs to stretch one. */
#ifndef RK_PASSPHRASES_H
#define RK_PASSPHRASES_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define RK_PASSPHRASE_MAX 1024

struct rk_passphrase_source {
	enum {
		RK_FROM_TERMINAL,
		RK_FROM_FILE,
		RK_FROM_CALLER
	} from;
	size_t size;
	char text[PATH_MAX]; /* the file's path, or the passphrase itself */
};

/* The memory that scrypt takes. */
static inline double rk_scrypt_mebibytes(uint64_t n, uint64_t r)
{
	return 128.0 * (double)n * (double)r / (1 << 20);
}

#endif
