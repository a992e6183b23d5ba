/* What the readers of every form of private key share: one passphrase, and its failure. */
#include "plain.h"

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
