/* What the readers of every form of private key share: one passphrase, and their failures. */
#include <string.h>

#include "plain.h"

void keep_value(struct key_source *source, struct rk_bytes value)
{
	if (source->value && value.at)
		memcpy(source->value, value.at, source->value_size = value.size);
}

bool ask_once(struct key_source *source)
{
	if (!source->asked)
		source->given =
			get_passphrase(&source->passphrase, source->passphrase_source,
				       "Passphrase of the plain key", RK_E_NO_KEY_PASSPHRASE);
	source->asked = true;
	return source->given;
}

bool fail_wrong_passphrase(struct key_source *source)
{
	source->wrong_passphrase = true;
	return rk_fail_as(RK_E_WRONG_PASSPHRASE, "wrong passphrase for the key %s.", source->path);
}

bool fail_damaged(const struct key_source *source, const char *part)
{
	return rk_fail_invalid_key("%s is damaged: its %s cannot be read.", source->path, part);
}

bool fail_only_public(const struct key_source *source)
{
	return rk_fail_invalid_key("%s holds no private key, only a public key or a certificate.",
				   source->path);
}

bool fail_no_key(const struct key_source *source)
{
	return rk_fail_invalid_key(
		"%s holds no private key in a supported format (SEC1, PKCS#1, PKCS#8, PKCS#12, "
		"OpenSSH, JWK, age, WireGuard or a raw key), or a damaged one.",
		source->path);
}
