/* Finds a plain private key in a file. Its content decides the form, whatever a PEM label says. */
#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <string.h>

#include "keyfiles/der.h"
#include "keyfiles/foreign.h"
#include "keyfiles/pem.h"
#include "plain.h"

/* Microsoft's two forms. The word at PVK_ENCRYPTED says whether RC4 follows the header. */
#define PVK_MAGIC "\x1e\xf1\xb5\xb0"
#define PVK_ENCRYPTED 12
#define MSBLOB_MAGIC "\x07\x02\x00\x00"

static bool search_microsoft(const struct key_source *source, struct rk_bytes content,
			     EVP_PKEY **key)
{
	bool is_pvk = content.size > PVK_ENCRYPTED && memcmp(content.at, PVK_MAGIC, 4) == 0;

	if (!is_pvk && (content.size < 4 || memcmp(content.at, MSBLOB_MAGIC, 4) != 0))
		return false;
	if (is_pvk && content.at[PVK_ENCRYPTED])
		fail_obsolete(source, "RC4");
	else if (!(*key = decode_as(is_pvk ? "PVK" : "MSBLOB", content)))
		fail_damaged(source, "private key");
	return true;
}

static bool search_binary(struct key_source *source, struct rk_bytes content, EVP_PKEY **key)
{
	enum rk_outline outline = rk_der_outline(content);

	if (is_openssh(content)) {
		*key = read_openssh(source, content);
	} else if (outline == RK_DER_PKCS12) {
		*key = read_pkcs12(source, content);
	} else if (outline == RK_DER_ENCRYPTED_PKCS8) {
		X509_SIG *sealed = d2i_X509_SIG(NULL, &content.at, (long)content.size);

		*key = read_encrypted_pkcs8(source, sealed);
		X509_SIG_free(sealed);
	} else if (rk_der_is_plain_key(content)) {
		*key = read_der(source, content);
	} else {
		return search_microsoft(source, content, key);
	}
	return true;
}

static int supply_passphrase(char *out, int capacity, int for_writing, void *argument)
{
	const struct passphrase *passphrase = argument;

	(void)for_writing;
	if (passphrase->size > (size_t)capacity)
		return -1;
	memcpy(out, passphrase->text, passphrase->size);
	return (int)passphrase->size;
}

/* OpenSSL's traditional encryption, whose cipher is in the header DEK-Info. Decrypts in place. */
static EVP_PKEY *read_traditional(struct key_source *source, char *headers, uint8_t *der, long size)
{
	EVP_CIPHER_INFO info;
	char name[32] = "";

	sscanf(strstr(headers, "DEK-Info:"), "DEK-Info: %31[A-Za-z0-9-]", name);
	if (*name && !EVP_get_cipherbyname(name)) {
		fail_unsupported(source, "cipher", name);
	} else if (!PEM_get_EVP_CIPHER_INFO(headers, &info) || !info.cipher) {
		fail_damaged(source, "PEM headers");
	} else if (check_cipher(source, info.cipher, name, (size_t)size) && ask_once(source)) {
		if (PEM_do_header(&info, der, &size, supply_passphrase, &source->passphrase))
			return read_decrypted(source, (struct rk_bytes){ der, (size_t)size });
		fail_wrong_passphrase(source);
	}
	return NULL;
}

static bool search_block(struct key_source *source, const struct rk_pem_block *block,
			 EVP_PKEY **key)
{
	char *headers = NULL;
	long size = 0;
	uint8_t *der = rk_pem_content(block, &headers, &size);
	bool ended = der;

	if (der && strstr(headers, "DEK-Info:"))
		*key = read_traditional(source, headers, der, size);
	else if (der)
		ended = search_binary(source, (struct rk_bytes){ der, (size_t)size }, key);
	OPENSSL_free(headers);
	OPENSSL_clear_free(der, (size_t)size);
	return ended;
}

/* Parameters or certificates may stand before the first key, but a broken key is not passed over.
 */
static bool search_pem(struct key_source *source, const struct rk_input *input, EVP_PKEY **key)
{
	struct rk_pem_block block;

	for (const char *at = input->data; rk_pem_next(&at, &block);) {
		if (strcmp(block.label, RK_KEY_LABEL) == 0)
			continue;
		if (search_block(source, &block, key))
			return true;
		if (!rk_pem_label_ends(&block, "PRIVATE KEY"))
			continue;
		if (!rk_explain_foreign_format(input, source->path))
			rk_fail_invalid_key(
				"%s holds no private key in its first block %s: that is damaged, or "
				"in an unknown format.",
				source->path, block.label);
		return true;
	}
	return false;
}

/* A file of hex or base64 holds a raw key, or DER that lacks PEM's two labels. */
static bool search_bare_text(struct key_source *source, struct rk_input *input, EVP_PKEY **key)
{
	const char *form;
	struct rk_bytes value = decode_bare_text(input, &form);

	keep_value(source, value);
	if (value.at && !(rk_is_der(value) && search_binary(source, value, key)))
		*key = read_decoded(source, value, form);
	return value.at;
}

static bool holds_public_key(const struct rk_input *input)
{
	struct rk_pem_block block;

	for (const char *at = input->data; rk_pem_next(&at, &block);)
		if (rk_pem_is_public(&block))
			return true;
	for (const char *line = rk_line_at(input->data); *line; line = rk_line_after(line))
		if (rk_ssh_starts_key(line))
			return true;
	return rk_der_outline(rk_input_bytes(input)) == RK_DER_SPKI;
}

static void explain_absence(const struct key_source *source, const struct rk_input *input)
{
	const char *path = source->path;

	if (input->size == 0)
		rk_fail_invalid_key("%s holds no private key: it is empty.", path);
	else if (rk_pem_has(input, RK_KEY_LABEL))
		rk_fail_invalid_key(
			"%s is already a RegKey key, not a plain one. Only rewrapping moves it to another vault.",
			path);
	else if (rk_input_contains(input, "PRIVATE KEY-----") &&
		 rk_input_contains(input, "-----BEGIN "))
		rk_fail_invalid_key(
			"%s holds no private key, except one that is commented out, quoted or "
			"run into one line.",
			path);
	else if (holds_public_key(input))
		fail_only_public(source);
	else
		fail_no_key(source);
}

EVP_PKEY *read_plain_key(struct key_source *source, struct rk_input *input)
{
	EVP_PKEY *key = NULL;

	/* Raw bytes come first, since they may begin as a byte-order mark does. */
	if (!search_bare_bytes(source, rk_input_bytes(input), &key) && rk_decode_text(input)) {
		rk_tidy_pem(input);
		if (!search_binary(source, rk_input_bytes(input), &key) &&
		    !search_pem(source, input, &key) && !search_key_lines(source, input, &key) &&
		    !search_jwk(source, input, &key) &&
		    !rk_explain_foreign_format(input, source->path) &&
		    !search_bare_text(source, input, &key))
			explain_absence(source, input);
	}
	ERR_clear_error();
	rk_release_input(input);
	return key;
}
