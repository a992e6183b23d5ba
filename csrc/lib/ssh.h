/* OpenSSH's encoding of keys (RFC 4251, 4253 and 5656). */
#ifndef RK_SSH_H
#define RK_SSH_H

#include <openssl/types.h>

#include "input.h"

/* Bytes that are yet to be read. A read past their end spoils them: `at` becomes NULL. */
struct rk_bytes {
	const uint8_t *at;
	size_t size;
};

struct rk_bytes rk_ssh_take(struct rk_bytes *from, size_t size);
struct rk_bytes rk_ssh_string(struct rk_bytes *from);
uint32_t rk_ssh_number(struct rk_bytes *from);
bool rk_ssh_equals(struct rk_bytes bytes, const char *text);

/* Reads a key's type and fields, of an ECDSA or an RSA key. `path` is for the error. */
EVP_PKEY *rk_ssh_key(struct rk_bytes *from, bool is_private, const char *path);

/* Where the base64 of a line such as id_ecdsa.pub's starts, or NULL. */
const char *rk_ssh_find_line(const struct rk_input *input);
EVP_PKEY *rk_ssh_parse_line(const char *base64, const char *path);

#endif
