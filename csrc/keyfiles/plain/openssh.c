/* OpenSSH's private key file: see PROTOCOL.key in its sources. */
#include <openssl/evp.h>
#include <string.h>

#include "plain.h"

#define MAGIC "openssh-key-v1"
#define MAX_ROUNDS 4096

/* No tag is checked: a repeated number tells a wrong passphrase, and the public key any damage. */
static const struct cipher {
	const char *name, *openssl_name;
	size_t key_size, iv_size; /* as derived */
} ciphers[] = {
	{ "aes128-ctr", "AES-128-CTR", 16, 16 },
	{ "aes192-ctr", "AES-192-CTR", 24, 16 },
	{ "aes256-ctr", "AES-256-CTR", 32, 16 },
	{ "aes128-cbc", "AES-128-CBC", 16, 16 },
	{ "aes192-cbc", "AES-192-CBC", 24, 16 },
	{ "aes256-cbc", "AES-256-CBC", 32, 16 },
	{ "3des-cbc", "DES-EDE3-CBC", 24, 8 },
	{ "aes128-gcm@openssh.com", "AES-128-GCM", 16, 12 },
	{ "aes256-gcm@openssh.com", "AES-256-GCM", 32, 12 },
	{ "chacha20-poly1305@openssh.com", "ChaCha20", 64, 0 },
};

bool is_openssh(struct rk_bytes content)
{
	return content.size >= sizeof(MAGIC) && memcmp(content.at, MAGIC, sizeof(MAGIC)) == 0;
}

static bool run_cipher(const struct cipher *cipher, const uint8_t *secret, struct rk_bytes sealed,
		       uint8_t *plain)
{
	static const uint8_t chacha_block_one[16] = { 1 };
	const uint8_t *iv = cipher->iv_size ? secret + cipher->key_size : chacha_block_one;
	EVP_CIPHER *method = EVP_CIPHER_fetch(NULL, cipher->openssl_name, NULL);
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	int size = 0;
	bool ok = method && context && EVP_DecryptInit_ex2(context, method, secret, iv, NULL) &&
		  EVP_CIPHER_CTX_set_padding(context, 0) &&
		  EVP_DecryptUpdate(context, plain, &size, sealed.at, (int)sealed.size);

	EVP_CIPHER_CTX_free(context);
	EVP_CIPHER_free(method);
	return ok || rk_fail_openssl("decrypt the key");
}

static bool fail_unknown(const struct key_source *source, const char *part, struct rk_bytes name)
{
	if (!rk_ssh_is_name(name))
		return fail_damaged(source, part);
	return rk_fail_unsupported(
		"%s is encrypted with an unsupported %s, %.*s. Convert a copy with "
		"`ssh-keygen -p -Z aes256-ctr`.",
		source->path, part, (int)name.size, name.at);
}

static bool decrypt(struct key_source *source, struct rk_bytes name, struct rk_bytes kdf,
		    struct rk_bytes options, struct rk_bytes sealed, uint8_t *plain)
{
	struct rk_bytes salt = rk_ssh_string(&options);
	uint32_t rounds = rk_ssh_number(&options);
	const struct cipher *cipher = NULL;
	uint8_t secret[64];

	for (size_t i = 0; i < RK_COUNT(ciphers); i++)
		if (rk_ssh_equals(name, ciphers[i].name))
			cipher = &ciphers[i];
	if (!cipher)
		return fail_unknown(source, "cipher", name);
	if (!rk_ssh_equals(kdf, "bcrypt"))
		return fail_unknown(source, "KDF", kdf);
	if (!rounds)
		return fail_damaged(source, "count of rounds");
	if (rounds > MAX_ROUNDS)
		return rk_fail_unsupported(
			"%s asks for more than the limit of %d rounds of bcrypt. Convert a copy with "
			"`ssh-keygen -p -a 16`.",
			source->path, MAX_ROUNDS);
	return ask_once(source) &&
	       bcrypt_pbkdf(&source->passphrase, salt, rounds, secret,
			    cipher->key_size + cipher->iv_size) &&
	       run_cipher(cipher, secret, sealed, plain);
}

static EVP_PKEY *read_section(struct key_source *source, struct rk_bytes section)
{
	uint32_t check = rk_ssh_number(&section);

	if (check == rk_ssh_number(&section))
		return rk_ssh_key(&section, true, source->any_type, source->path);
	if (source->asked)
		fail_wrong_passphrase(source);
	else
		rk_fail_invalid_key("%s is a damaged OpenSSH key.", source->path);
	return NULL;
}

/* The public half is never encrypted, so no passphrase is asked for a key that is of no use. */
static bool has_supported_type(struct rk_bytes public_half, const struct key_source *source)
{
	EVP_PKEY *key = rk_ssh_key(&public_half, false, source->any_type, source->path);
	bool supported = key;

	EVP_PKEY_free(key);
	return supported;
}

EVP_PKEY *read_openssh(struct key_source *source, struct rk_bytes content)
{
	struct rk_bytes cipher, kdf, options, section;
	EVP_PKEY *key = NULL;
	uint8_t *plain;

	rk_ssh_take(&content, sizeof(MAGIC));
	cipher = rk_ssh_string(&content);
	kdf = rk_ssh_string(&content);
	options = rk_ssh_string(&content);
	rk_ssh_number(&content); /* of keys: always one */
	if (!has_supported_type(rk_ssh_string(&content), source))
		return NULL;
	section = rk_ssh_string(&content);
	if (!section.size || rk_ssh_equals(cipher, "none"))
		return read_section(source, section);

	plain = OPENSSL_zalloc(section.size);
	if (!plain)
		rk_fail("out of memory.");
	else if (decrypt(source, cipher, kdf, options, section, plain))
		key = read_section(source, (struct rk_bytes){ plain, section.size });
	OPENSSL_clear_free(plain, section.size);
	return key;
}
