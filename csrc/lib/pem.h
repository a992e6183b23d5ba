/* One block of PEM, in and out. */
#ifndef RK_PEM_H
#define RK_PEM_H

#include "input.h"

/* A property query. RegKey's provider may be loaded in this very process, and is no help here. */
#define RK_NOT_OURS "provider!=regkey"

/* Reads a file that may hold PEM, and tidies it. */
bool rk_read_pem_input(struct rk_input *input, const char *path, const char *what);

/*
 * The DER of the first block with `label`, for OPENSSL_free(), or NULL with no error set. libcrypto
 * sees that block alone, so a private key beside it is never copied.
 */
uint8_t *rk_pem_decode(const struct rk_input *input, const char *label, long *size);

/* Frees `der`, whose size is negative if encoding it failed. Returns the size of the PEM. */
size_t rk_pem_encode(char pem[RK_PEM_MAX], const char *label, uint8_t *der, int size);

#endif
