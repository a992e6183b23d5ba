#include "attestation.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>

#include "contents.h"
#include "freestanding.h"
#include "keyfiles/error.h"
#include "keyfiles/pem.h"

#define VERSION 1
#define LETTERS 4
#define HEADER_SIZE (LETTERS + 1)
#define PUBLIC_KEY_SIZE 249
#define NO_KEY (-1)

struct rk_attestation_form {
	const char *kind, *letters;
	const char *label; /* NULL if it is binary */
	size_t size;
	int public_key_at;
};

static const struct rk_attestation_form forms[] = {
	{ "attestation state", "RKAS", RK_STATE_LABEL, 298, HEADER_SIZE },
	{ "attestation public key", "RKAP", "REGKEY ATTESTATION PUBLIC KEY", PUBLIC_KEY_SIZE, 0 },
	{ "compressed quote", "RKAQ", NULL, 185, NO_KEY },
	{ "full quote", "RKAF", NULL, 233, NO_KEY },
};

const struct rk_attestation_form *rk_attestation_form_of(const struct rk_input *input)
{
	for (const struct rk_attestation_form *form = forms; form < forms + RK_COUNT(forms); form++)
		if (form->label ? rk_pem_has(input, form->label)
				: rk_starts_with(input->data, form->letters))
			return form;
	return NULL;
}

static bool describe(const struct rk_attestation_form *form, struct rk_bytes data, const char *path,
		     struct rk_file_info *info)
{
	bool has_header = data.size >= HEADER_SIZE && memcmp(data.at, form->letters, LETTERS) == 0;

	if (has_header && data.at[LETTERS] > VERSION)
		return rk_fail_unsupported(
			"the %s %s is of format version %d. Upgrade RegKey to open it.", form->kind,
			path, data.at[LETTERS]);
	if (!has_header || data.at[LETTERS] != VERSION || data.size != form->size)
		return rk_fail("the %s %s is damaged: it is cut short or garbled.", form->kind,
			       path);
	info->kind = form->kind;
	info->version = VERSION;
	info->has_fingerprint = form->public_key_at != NO_KEY;
	return !info->has_fingerprint ||
	       SHA256(data.at + form->public_key_at, PUBLIC_KEY_SIZE, info->fingerprint) ||
	       rk_fail_openssl("hash");
}

bool rk_attestation_describe(const struct rk_attestation_form *form, const struct rk_input *input,
			     const char *path, struct rk_file_info *info)
{
	long size = 0;
	uint8_t *content;
	bool ok;

	if (!form->label)
		return describe(form, rk_input_bytes(input), path, info);
	content = rk_pem_decode(input, form->label, &size);
	ok = describe(form, (struct rk_bytes){ content, content ? (size_t)size : 0 }, path, info);
	OPENSSL_clear_free(content, (size_t)size);
	return ok;
}
