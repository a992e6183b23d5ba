/* What the token does not offer, each with the specification's code for that. */
#include "token.h"

#define REFUSE(code, name, ...)                                                                    \
	CK_RV name(__VA_ARGS__)                                                                    \
	{                                                                                          \
		CK_RV rv = enter(SHARED);                                                          \
                                                                                                   \
		return rv ? rv : leave(code);                                                      \
	}
#define ABSENT(...) REFUSE(CKR_FUNCTION_NOT_SUPPORTED, __VA_ARGS__)

/* The token has no PIN, and its objects are files: `regkey keygen` makes them. */
ABSENT(C_InitToken, CK_SLOT_ID slot, CK_UTF8CHAR *pin, CK_ULONG size, CK_UTF8CHAR *label)
ABSENT(C_InitPIN, CK_SESSION_HANDLE session, CK_UTF8CHAR *pin, CK_ULONG size)
ABSENT(C_SetPIN, CK_SESSION_HANDLE session, CK_UTF8CHAR *old, CK_ULONG old_size, CK_UTF8CHAR *pin,
       CK_ULONG size)
ABSENT(C_CreateObject, CK_SESSION_HANDLE session, CK_ATTRIBUTE *wishes, CK_ULONG wishes_size,
       CK_OBJECT_HANDLE *made)
ABSENT(C_GenerateKey, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_ATTRIBUTE *wishes,
       CK_ULONG wishes_size, CK_OBJECT_HANDLE *made)
ABSENT(C_GenerateKeyPair, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_ATTRIBUTE *public,
       CK_ULONG public_size, CK_ATTRIBUTE *private, CK_ULONG private_size,
       CK_OBJECT_HANDLE *made_public, CK_OBJECT_HANDLE *made_private)
ABSENT(C_WrapKey, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_OBJECT_HANDLE key,
       CK_OBJECT_HANDLE wrapped, CK_BYTE *out, CK_ULONG *room)
ABSENT(C_UnwrapKey, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_OBJECT_HANDLE key, CK_BYTE *in,
       CK_ULONG size, CK_ATTRIBUTE *wishes, CK_ULONG wishes_size, CK_OBJECT_HANDLE *made)

/* These need no private key. */
ABSENT(C_EncryptInit, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_OBJECT_HANDLE key)
ABSENT(C_Encrypt, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_EncryptUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_EncryptFinal, CK_SESSION_HANDLE session, CK_BYTE *out, CK_ULONG *room)
ABSENT(C_DigestKey, CK_SESSION_HANDLE session, CK_OBJECT_HANDLE key)
ABSENT(C_VerifyInit, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_OBJECT_HANDLE key)
ABSENT(C_Verify, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *claim,
       CK_ULONG claim_size)
ABSENT(C_VerifyUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size)
ABSENT(C_VerifyFinal, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size)
ABSENT(C_VerifyRecoverInit, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_OBJECT_HANDLE key)
ABSENT(C_VerifyRecover, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)

/* None of the token's mechanisms works in these ways. */
ABSENT(C_DecryptUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_DecryptFinal, CK_SESSION_HANDLE session, CK_BYTE *out, CK_ULONG *room)
ABSENT(C_SignRecoverInit, CK_SESSION_HANDLE session, CK_MECHANISM *how, CK_OBJECT_HANDLE key)
ABSENT(C_SignRecover, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_DigestEncryptUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_DecryptDigestUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_SignEncryptUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_DecryptVerifyUpdate, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size, CK_BYTE *out,
       CK_ULONG *room)
ABSENT(C_GetOperationState, CK_SESSION_HANDLE session, CK_BYTE *out, CK_ULONG *room)
ABSENT(C_SetOperationState, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size,
       CK_OBJECT_HANDLE cipher_key, CK_OBJECT_HANDLE signing_key)

REFUSE(CKR_RANDOM_NO_RNG, C_SeedRandom, CK_SESSION_HANDLE session, CK_BYTE *in, CK_ULONG size)
REFUSE(CKR_RANDOM_NO_RNG, C_GenerateRandom, CK_SESSION_HANDLE session, CK_BYTE *out, CK_ULONG size)
REFUSE(CKR_FUNCTION_NOT_PARALLEL, C_GetFunctionStatus, CK_SESSION_HANDLE session)
REFUSE(CKR_FUNCTION_NOT_PARALLEL, C_CancelFunction, CK_SESSION_HANDLE session)
