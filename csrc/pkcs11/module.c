/* The module's start and end, and its table of functions. */
#include "token.h"

/* The header's own may be newer, and then promises a longer table. */
#define CRYPTOKI { 2, 40 }

static CK_RV check_arguments(const CK_C_INITIALIZE_ARGS *arguments)
{
	int callbacks;

	if (!arguments)
		return CKR_OK;
	callbacks = !!arguments->CreateMutex + !!arguments->DestroyMutex + !!arguments->LockMutex +
		    !!arguments->UnlockMutex;
	if (arguments->pReserved || (callbacks != 0 && callbacks != 4))
		return CKR_ARGUMENTS_BAD;
	return callbacks && !(arguments->flags & CKF_OS_LOCKING_OK) ? CKR_CANT_LOCK : CKR_OK;
}

static void unload(void)
{
	close_sessions();
	free_keys();
	free_objects();
	close_vault();
	token = (struct token){ 0 };
}

/*
 * A forked child is meant to call this, and then starts with no session. It keeps the keys and the
 * open vault, which it may no longer have the right to read. One that does not call it just goes
 * on.
 */
static CK_RV initialize(void)
{
	CK_RV rv;

	if (token.inherited) {
		close_sessions();
		token.inherited = false;
		return CKR_OK;
	}
	if (token.initialized)
		return CKR_CRYPTOKI_ALREADY_INITIALIZED;
	rv = load_token();
	token.initialized = true;
	if (rv)
		unload();
	return rv;
}

CK_RV C_Initialize(void *arguments)
{
	CK_RV rv = check_arguments(arguments);

	if (rv)
		return rv;
	lock_token(EXCLUSIVE);
	return leave(initialize());
}

CK_RV C_Finalize(void *unused)
{
	CK_RV rv = unused ? CKR_ARGUMENTS_BAD : enter(EXCLUSIVE);

	if (rv)
		return rv;
	unload();
	return leave(CKR_OK);
}

CK_RV C_GetInfo(CK_INFO *info)
{
	CK_RV rv = info ? enter(SHARED) : CKR_ARGUMENTS_BAD;

	if (rv)
		return rv;
	*info = (CK_INFO){ .cryptokiVersion = CRYPTOKI };
	PAD(info->manufacturerID, "RegKey");
	PAD(info->libraryDescription, "Keys in CPU registers");
	return leave(CKR_OK);
}

/* In the specification's order. The compiler checks each one's type. */
static CK_FUNCTION_LIST functions = {
	CRYPTOKI,
	/* clang-format off */
	C_Initialize, C_Finalize, C_GetInfo, C_GetFunctionList, C_GetSlotList, C_GetSlotInfo,
	C_GetTokenInfo, C_GetMechanismList, C_GetMechanismInfo, C_InitToken, C_InitPIN, C_SetPIN,
	C_OpenSession, C_CloseSession, C_CloseAllSessions, C_GetSessionInfo, C_GetOperationState,
	C_SetOperationState, C_Login, C_Logout, C_CreateObject, C_CopyObject, C_DestroyObject,
	C_GetObjectSize, C_GetAttributeValue, C_SetAttributeValue, C_FindObjectsInit,
	C_FindObjects, C_FindObjectsFinal, C_EncryptInit, C_Encrypt, C_EncryptUpdate,
	C_EncryptFinal, C_DecryptInit, C_Decrypt, C_DecryptUpdate, C_DecryptFinal, C_DigestInit,
	C_Digest, C_DigestUpdate, C_DigestKey, C_DigestFinal, C_SignInit, C_Sign, C_SignUpdate,
	C_SignFinal, C_SignRecoverInit, C_SignRecover, C_VerifyInit, C_Verify, C_VerifyUpdate,
	C_VerifyFinal, C_VerifyRecoverInit, C_VerifyRecover, C_DigestEncryptUpdate,
	C_DecryptDigestUpdate, C_SignEncryptUpdate, C_DecryptVerifyUpdate, C_GenerateKey,
	C_GenerateKeyPair, C_WrapKey, C_UnwrapKey, C_DeriveKey, C_SeedRandom, C_GenerateRandom,
	C_GetFunctionStatus, C_CancelFunction, C_WaitForSlotEvent,
	/* clang-format on */
};

CK_RV C_GetFunctionList(CK_FUNCTION_LIST **list)
{
	if (!list)
		return CKR_ARGUMENTS_BAD;
	*list = &functions;
	return CKR_OK;
}
