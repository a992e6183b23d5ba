/*
 * Signing loops for the benchmark and the demo, so that C is compared with C. Each signature is
 * whole: SHA-256 of the message, randomness, signing and DER. A loop leaves its last signature in
 * `signature`, which needs 72 bytes, and returns that one's size, or 0 on failure.
 */
#ifndef RK_LOOPS_H
#define RK_LOOPS_H

#include <stddef.h>
#include <stdint.h>

struct openssl_signer;

const char *openssl_version(void);

/* Loads a plain PEM key into this process, as any unprotected signer does. */
struct openssl_signer *openssl_signer_new(const char *path);
void openssl_signer_free(struct openssl_signer *signer);

size_t openssl_loop(struct openssl_signer *signer, const uint8_t *message, size_t size,
		    size_t count, uint8_t *signature);

/* `key` is a struct rk_key. It is signed with one rk_sign() at a time, not as a batch. */
size_t regkey_loop(const void *key, const uint8_t *message, size_t size, size_t count,
		   uint8_t *signature);

#endif
