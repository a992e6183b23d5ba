/* An OpenSSL 3 provider over libregkey. See provider(7), and docs/openssl.md. */
#ifndef RK_PROVIDER_H
#define RK_PROVIDER_H

#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <pthread.h>

#include "error.h"
#include "key.h"

#define ENTRY(id, function) { OSSL_FUNC_##id, (void (*)(void))(function) }

/* For messages. OpenSSL does not tell a provider the file's path. */
#define KEY_NAME "this key"
#define NOT_A_REGKEY_KEY "this is no RegKey key. List the default provider first."

/* provider.c */

struct provider {
	const OSSL_CORE_HANDLE *core;
	OSSL_FUNC_core_new_error_fn *new_error;
	OSSL_FUNC_core_vset_error_fn *set_error;
	OSSL_LIB_CTX *for_core_bios;

	pthread_mutex_t lock;
	struct open_vault *vaults;
};

/* Both put a cause on the caller's error stack, and return 0. The first takes rk_last_error(). */
int report(const struct provider *provider);
int refuse(const struct provider *provider, const char *cause);

/* vaults.c */

/* Opens the key with the vault that the REGKEY_* variables name. */
struct rk_key *open_key(struct provider *provider, const struct rk_key_file *file);
void close_vaults(struct provider *provider);

/* keys.c */

/* Everything public is left to an ordinary key of libcrypto's. */
struct key {
	struct provider *provider;
	const char *type; /* "EC", "SM2" or "RSA" */
	EVP_PKEY *public;
	struct rk_key wrapped; /* its vault is NULL if this is only a public key */
};

const char *type_of(const struct rk_algorithm *algorithm);

/* Takes a copy of `wrapped`. */
struct key *key_holding(struct provider *provider, const struct rk_key *wrapped);
void key_free(struct key *key);

extern const OSSL_DISPATCH ec_keys[], sm2_keys[], rsa_keys[];

/*
 * twin.c. An RSA operation has a twin: libcrypto's own, on the public half. That parses the
 * padding's many parameters, and does whatever needs no private key.
 */

/* Replaces `*twin` with one that `begin` has started. */
int start_twin(EVP_PKEY_CTX **twin, const struct key *key, int (*begin)(EVP_PKEY_CTX *));

/* As rk_scheme_pad() and rk_decrypt(). They fail unless RegKey offers the twin's padding. */
bool pad_as_twin(EVP_PKEY_CTX *twin, struct rk_scheme *scheme);
int decrypt_as_twin(EVP_PKEY_CTX *twin, const struct rk_key *key, const uint8_t *ciphertext,
		    size_t size, uint8_t *plaintext);

/* decoders.c, signature.c, exchange.c and cipher.c */

#define KEY_STRUCTURE "RegKey"

extern const OSSL_DISPATCH pem_decoder[], ec_decoder[], sm2_decoder[], rsa_decoder[];
extern const OSSL_DISPATCH signature_functions[], exchange_functions[], cipher_functions[];

#endif
