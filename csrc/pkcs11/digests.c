/* SHA-2. It needs no key, but Java signs with PSS only on a token that has the scheme's hash. */
#include "token.h"

CK_RV begin_hashing(struct operation *operation)
{
	const EVP_MD *hash = EVP_get_digestbyname(operation->mechanism->hash);

	if (!(operation->hashing = EVP_MD_CTX_new()))
		return CKR_HOST_MEMORY;
	return EVP_DigestInit(operation->hashing, hash) ? CKR_OK : CKR_GENERAL_ERROR;
}

CK_RV hash_part(struct operation *operation, const uint8_t *part, size_t size)
{
	if (!part && size)
		return CKR_ARGUMENTS_BAD;
	return EVP_DigestUpdate(operation->hashing, part, size) ? CKR_OK : CKR_GENERAL_ERROR;
}

static CK_RV begin(struct operation *digesting, const CK_MECHANISM *given)
{
	CK_RV rv = choose_mechanism(given, CKF_DIGEST, &digesting->mechanism);

	if (rv)
		return rv;
	return given->ulParameterLen ? CKR_MECHANISM_PARAM_INVALID : begin_hashing(digesting);
}

CK_RV C_DigestInit(CK_SESSION_HANDLE handle, CK_MECHANISM *given)
{
	struct session *session;
	CK_RV rv = enter_session(handle, SHARED, &session);

	if (rv)
		return rv;
	if (session->digesting.mechanism)
		rv = CKR_OPERATION_ACTIVE;
	else if ((rv = begin(&session->digesting, given)))
		end_operation(&session->digesting);
	return leave_session(session, rv);
}

static size_t result_size(const struct operation *digesting)
{
	return (size_t)EVP_MD_CTX_get_size(digesting->hashing);
}

static CK_RV write_result(struct operation *digesting, uint8_t *out)
{
	return EVP_DigestFinal(digesting->hashing, out, NULL) ? CKR_OK : CKR_GENERAL_ERROR;
}

static const struct stream stream = {
	offsetof(struct session, digesting),
	hash_part,
	result_size,
	write_result,
};

CK_RV C_Digest(CK_SESSION_HANDLE handle, CK_BYTE *message, CK_ULONG size, CK_BYTE *out,
	       CK_ULONG *room)
{
	return stream_whole(&stream, handle, message, size, out, room);
}

CK_RV C_DigestUpdate(CK_SESSION_HANDLE handle, CK_BYTE *part, CK_ULONG size)
{
	return stream_part(&stream, handle, part, size);
}

CK_RV C_DigestFinal(CK_SESSION_HANDLE handle, CK_BYTE *out, CK_ULONG *room)
{
	return stream_end(&stream, handle, out, room);
}
