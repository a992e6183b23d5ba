/* The step that RSA's decryptions share. */
#ifndef RK_RSA_H
#define RK_RSA_H

#include "family.h"

/* block = ciphertext^d mod n, still padded. Fails unless the ciphertext is as long as n. */
bool rk_rsa_decrypt_block(const struct rk_key *key, const uint8_t *ciphertext, size_t size,
			  uint8_t *block);

#endif
