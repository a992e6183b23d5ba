/* Public keys as text: the lines that sshd(8) and ssh-keygen(1) describe, and RFC 4716's block. */
#include <ctype.h>
#include <openssl/evp.h>
#include <string.h>

#include "error.h"
#include "ssh.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define BASE64 ALPHANUMERIC "+/="
#define BLOCK_BEGIN "---- BEGIN SSH2 PUBLIC KEY ----"
#define BLOCK_END "---- END SSH2 PUBLIC KEY ----"

/* The field after this one, or the end of the line. Blanks between double quotes part nothing. */
static const char *next_field(const char *at)
{
	for (bool quoted = false; !strchr(quoted ? "\r\n" : "\r\n \t", *at); at++) {
		if (at[0] == '\\' && at[1] == '"')
			at++;
		else if (*at == '"')
			quoted = !quoted;
	}
	return at + strspn(at, " \t");
}

/* The base64 after `type`, or NULL. The type's length, in four bytes, makes every key start alike.
 */
static const char *key_after(const char *type)
{
	size_t size = strspn(type, ALPHANUMERIC "-@.");
	const char *key = type + size + strspn(type + size, " \t");

	if (!isalnum((unsigned char)*type) || !memchr(type, '-', size))
		return NULL;
	return rk_starts_with(key, "AAAA") ? key : NULL;
}

/* Options, hosts or principals. Other languages' comments and a mail's quotation start otherwise.
 */
static bool may_precede_key(const char *field)
{
	return strspn(field + (*field == '!'), ALPHANUMERIC "*?[\"_") ||
	       rk_starts_with(field, "|1|") || rk_starts_with(field, "::");
}

static bool is_signers_option(const char *field)
{
	return rk_starts_with(field, "namespaces=") || rk_starts_with(field, "valid-") ||
	       rk_starts_with(field, "cert-authority");
}

static const char *key_in_line(const char *line)
{
	const char *key = key_after(line), *field;

	if (key || !may_precede_key(line))
		return key;
	field = next_field(line);
	return key_after(is_signers_option(field) ? next_field(field) : field);
}

bool rk_ssh_starts_key(const char *line)
{
	return rk_starts_with(line, BLOCK_BEGIN) || key_in_line(line);
}

/* Joins a block's base64, and returns its length. A header has a colon, and `\` continues it. */
static size_t join_block(const char *line, char *base64)
{
	bool continued = false;
	size_t used = 0;

	while (*(line = rk_line_after(line)) && !rk_starts_with(line, BLOCK_END)) {
		size_t size = strcspn(line, "\r\n");

		while (isblank((unsigned char)line[size - 1]))
			size--;
		if (continued || memchr(line, ':', size)) {
			continued = line[size - 1] == '\\';
		} else {
			memcpy(base64 + used, line, size);
			used += size;
		}
	}
	return *line ? used : 0;
}

static EVP_PKEY *decode(const char *base64, size_t length, bool any_type, const char *path)
{
	uint8_t *blob = OPENSSL_malloc(length + 1);
	int size = blob ? EVP_DecodeBlock(blob, (const uint8_t *)base64, (int)length) : 0;
	EVP_PKEY *key = rk_ssh_public_key((struct rk_bytes){ blob, size > 0 ? (size_t)size : 0 },
					  any_type, path);

	OPENSSL_free(blob);
	return key;
}

/* Keys are compared, and not their text, so that revoking a key also revokes its certificates. */
static bool is_revoked(const struct rk_input *input, const EVP_PKEY *key, const char *path)
{
	bool found = false;

	for (const char *line = rk_line_at(input->data); *line && !found;
	     line = rk_line_after(line)) {
		const char *base64 =
			rk_starts_with(line, "@revoked") ? key_in_line(next_field(line)) : NULL;
		EVP_PKEY *revoked =
			base64 ? decode(base64, strspn(base64, BASE64), true, path) : NULL;

		found = revoked && EVP_PKEY_eq(revoked, key) == 1;
		EVP_PKEY_free(revoked);
	}
	return found;
}

EVP_PKEY *rk_ssh_read_key(const struct rk_input *input, const char *line, bool any_type,
			  const char *path)
{
	const char *base64 = key_in_line(line);
	char *joined = base64 ? NULL : OPENSSL_malloc(input->size);
	size_t length = base64 ? strspn(base64, BASE64) : joined ? join_block(line, joined) : 0;
	EVP_PKEY *key = NULL;

	if (!base64 && !joined)
		rk_fail("out of memory.");
	else
		key = decode(base64 ? base64 : joined, length, any_type, path);
	OPENSSL_clear_free(joined, length);
	if (!key || !is_revoked(input, key, path))
		return key;
	EVP_PKEY_free(key);
	rk_fail_invalid_key("the first key in %s is marked @revoked on another line.", path);
	return NULL;
}
