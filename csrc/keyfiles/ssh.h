/* OpenSSH's encoding of keys (RFC 4251, 4253 and 5656). */
#ifndef RK_SSH_H
#define RK_SSH_H

#include <openssl/types.h>

#include "input.h"

/* These read from the front. A read past the end spoils `from`: its `at` becomes NULL. */
struct rk_bytes rk_ssh_take(struct rk_bytes *from, size_t size);
struct rk_bytes rk_ssh_string(struct rk_bytes *from);
uint32_t rk_ssh_number(struct rk_bytes *from);
bool rk_ssh_equals(struct rk_bytes bytes, const char *text);

/* Reads a key's type and fields: ECDSA, RSA, Ed25519 or, with `any_type`, DSA. */
EVP_PKEY *rk_ssh_key(struct rk_bytes *from, bool is_private, bool any_type, const char *path);

/* Reads a public key, or the key that a certificate is for. It checks no certificate's signature.
 */
EVP_PKEY *rk_ssh_public_key(struct rk_bytes blob, bool any_type, const char *path);

/* Whether it is short, and safe to print. */
bool rk_ssh_is_name(struct rk_bytes bytes);

/* ssh_text.c: public keys as text */

/*
 * Whether a key starts at `line`: a line as in id_ecdsa.pub, authorized_keys, known_hosts or
 * allowed_signers, or a block of RFC 4716. A key in a comment, in an option's value or after a
 * marker such as @revoked is none.
 */
bool rk_ssh_starts_key(const char *line);

/* Reads that key, unless a line of `input` revokes it. */
EVP_PKEY *rk_ssh_read_key(const struct rk_input *input, const char *line, bool any_type,
			  const char *path);

#endif
