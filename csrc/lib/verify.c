/* Verification is libcrypto's: it shares no arithmetic with the core. */
#include <openssl/ec.h>
#include <openssl/evp.h>

#include "error.h"
#include "public_key.h"
#include "scheme.h"

static bool is_der(const uint8_t *signature, size_t size)
{
	const uint8_t *cursor = signature;
	ECDSA_SIG *parsed =
		size <= RK_SIGNATURE_MAX ? d2i_ECDSA_SIG(NULL, &cursor, (long)size) : NULL;
	bool whole = parsed && cursor == signature + size;

	ECDSA_SIG_free(parsed);
	return whole;
}

static bool verifies(EVP_PKEY_CTX *context, const uint8_t e[RK_SCALAR_SIZE],
		     const uint8_t *signature, size_t size, bool raw)
{
	uint8_t der[RK_SIGNATURE_MAX];

	if (raw ? size != 2 * RK_SCALAR_SIZE : size > RK_SIGNATURE_MAX)
		return false;
	if (raw) {
		size = rk_encode_signature(der, signature, signature + RK_SCALAR_SIZE, false);
		signature = der;
	}
	return EVP_PKEY_verify(context, signature, size, e, RK_SCALAR_SIZE) == 1;
}

static void explain(EVP_PKEY_CTX *context, const uint8_t e[RK_SCALAR_SIZE],
		    const uint8_t *signature, size_t size, bool raw)
{
	const char *other = raw ? "der" : "raw";

	if (verifies(context, e, signature, size, !raw))
		rk_fail("the signature is in the %s format, in which it is valid. Verify it with "
			"--format %s (format=\"%s\").",
			other, other, other);
	else if (raw && size != 2 * RK_SCALAR_SIZE)
		rk_fail("the signature does not have the %d bytes of a raw one.",
			2 * RK_SCALAR_SIZE);
	else if (!raw && !is_der(signature, size))
		rk_fail("the signature is not binary DER: it may be cut short, or saved as text.");
	else
		rk_fail("the signature does not match this message, key and hash.");
}

enum rk_verification rk_verify(const struct rk_public_key *public, const struct rk_scheme *scheme,
			       const uint8_t *message, size_t size, const uint8_t *signature,
			       size_t signature_size)
{
	enum rk_verification result = RK_NOT_CHECKED;
	uint8_t e[RK_SCALAR_SIZE];
	EVP_PKEY_CTX *context;

	if (!rk_digest(scheme, message, size, e))
		return RK_NOT_CHECKED;
	context = EVP_PKEY_CTX_new_from_pkey(NULL, public->key, NULL);
	if (!context || EVP_PKEY_verify_init(context) <= 0) {
		rk_fail_openssl("start verifying");
	} else if (verifies(context, e, signature, signature_size, scheme->raw)) {
		result = RK_VALID;
	} else {
		explain(context, e, signature, signature_size, scheme->raw);
		result = RK_INVALID;
	}
	EVP_PKEY_CTX_free(context);
	return result;
}
