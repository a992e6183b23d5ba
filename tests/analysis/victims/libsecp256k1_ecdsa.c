/* ECDSA with libsecp256k1. The key file is d, in 32 big-endian bytes. */
#include <openssl/sha.h>
#include <secp256k1.h>

#include "one_signature.h"

static unsigned char digest[SHA256_DIGEST_LENGTH];

/* The padding keeps the library's frames below any that the thread uses afterwards. */
static __attribute__((noinline)) int sign_deep(const secp256k1_context *context,
					       secp256k1_ecdsa_signature *parsed)
{
	char padding[1 << 15];

	explicit_bzero(padding, sizeof(padding));
	return secp256k1_ecdsa_sign(context, parsed, digest, key, NULL, NULL);
}

static void *sign(void *unused)
{
	secp256k1_context *context = secp256k1_context_create(SECP256K1_CONTEXT_SIGN);
	secp256k1_ecdsa_signature parsed;
	int ok;

	SHA256(MESSAGE, MESSAGE_SIZE, digest);
	ok = key_size == 32 && sign_deep(context, &parsed) &&
	     secp256k1_ecdsa_signature_serialize_der(context, signature, &signature_size, &parsed);
	secp256k1_context_destroy(context);
	return ok ? signature : NULL;
}
