/* Signing, in either mode. */
#include "hygiene.h"
#include "key.h"
#include "scheme.h"
#include "split.h"

/* How many signatures share one blocking of signals, which delays them by about half a ms. */
#define BATCH 64

static size_t sign_digest(const struct rk_key *key, const struct rk_scheme *scheme,
			  const uint8_t e[RK_SCALAR_SIZE], uint8_t *signature)
{
	struct rk_request request = { .operation = RK_SIGN_SEALED, .key = key->blob };
	bool ok;

	__builtin_memcpy(request.digest, e, sizeof(request.digest));
	if (key->blob.header.mode == RK_MODE_SPLIT)
		ok = rk_sign_split(key, &request);
	else
		ok = rk_submit(key->vault, &request) == RK_OK;
	return ok ? rk_encode_signature(signature, request.r, request.s, scheme->raw) : 0;
}

size_t rk_sign(const struct rk_key *key, const struct rk_scheme *scheme, const uint8_t *message,
	       size_t size, uint8_t *signature)
{
	uint8_t e[RK_SCALAR_SIZE];

	return rk_digest(scheme, message, size, e) ? sign_digest(key, scheme, e, signature) : 0;
}

bool rk_sign_many(const struct rk_key *key, const struct rk_scheme *scheme, const uint8_t *messages,
		  size_t *sizes, size_t count, uint8_t *signatures)
{
	bool ok = true;

	for (size_t start = 0; ok && start < count; start += BATCH) {
		size_t end = count - start < BATCH ? count : start + BATCH;
		uint8_t e[BATCH][RK_SCALAR_SIZE];

		for (size_t i = start; i < end; messages += sizes[i++])
			if (!rk_digest(scheme, messages, sizes[i], e[i - start]))
				return false;

		rk_block_signals();
		for (size_t i = start; ok && i < end; i++) {
			sizes[i] = sign_digest(key, scheme, e[i - start],
					       signatures + i * RK_SIGNATURE_MAX);
			ok = sizes[i] > 0;
		}
		rk_unblock_signals();
	}
	return ok;
}
