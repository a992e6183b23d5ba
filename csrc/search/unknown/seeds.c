#include "seeds.h"

#include <openssl/evp.h>
#include <string.h>

#define SIZE 32

bool seeds_expand(const uint8_t *data, const uint32_t *offsets, size_t count, bool hashed,
		  uint8_t *scalars)
{
	EVP_MD *sha512 = EVP_MD_fetch(NULL, "SHA512", NULL);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool ok = sha512 && context;

	for (size_t i = 0; ok && i < count; i++, scalars += SIZE) {
		uint8_t digest[2 * SIZE];

		if (hashed)
			ok = EVP_DigestInit_ex(context, sha512, NULL) &&
			     EVP_DigestUpdate(context, data + offsets[i], SIZE) &&
			     EVP_DigestFinal_ex(context, digest, NULL);
		memcpy(scalars, hashed ? digest : data + offsets[i], SIZE);
		scalars[0] &= 0xf8;
		scalars[SIZE - 1] = (scalars[SIZE - 1] & 0x7f) | 0x40;
	}
	EVP_MD_CTX_free(context);
	EVP_MD_free(sha512);
	return ok;
}
