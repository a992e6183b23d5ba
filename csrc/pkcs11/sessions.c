/* Sessions, and a login that changes nothing but their state: callers log in whether or not asked.
 */
#include <stdlib.h>

#include "token.h"

void end_operation(struct operation *operation)
{
	EVP_MD_CTX_free(operation->hashing);
	BUF_MEM_free(operation->kept);
	*operation = (struct operation){ 0 };
}

static CK_RV open_session(CK_FLAGS flags, CK_SESSION_HANDLE *handle)
{
	struct session *session;

	if (!(flags & CKF_SERIAL_SESSION))
		return CKR_SESSION_PARALLEL_NOT_SUPPORTED;
	if (!handle)
		return CKR_ARGUMENTS_BAD;
	session = malloc(sizeof(*session));
	if (!session || !table_append(&token.sessions, session)) {
		free(session);
		return CKR_HOST_MEMORY;
	}
	*session = (struct session){
		.handle = *handle = new_handle(),
		.flags = flags & (CKF_SERIAL_SESSION | CKF_RW_SESSION),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	return CKR_OK;
}

CK_RV C_OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void *application, CK_NOTIFY notify,
		    CK_SESSION_HANDLE *handle)
{
	CK_RV rv = enter_token(slot, EXCLUSIVE);

	return rv ? rv : leave(open_session(flags, handle));
}

static void close_session(struct session *session)
{
	for (size_t i = token.secrets.size; i--;) {
		struct object *secret = token.secrets.members[i];

		if (secret->owner == session->handle)
			remove_secret(secret);
	}
	table_remove(&token.sessions, session->handle);
	if (!token.sessions.size)
		token.logged_in = false;
	end_operation(&session->signing);
	end_operation(&session->decrypting);
	end_operation(&session->digesting);
	free(session->found);
	free(session);
}

void close_sessions(void)
{
	while (token.sessions.size)
		close_session(token.sessions.members[token.sessions.size - 1]);
	free(token.sessions.members);
	token.sessions = (struct table){ 0 };
}

CK_RV C_CloseSession(CK_SESSION_HANDLE handle)
{
	struct session *session;
	CK_RV rv = enter_session(handle, EXCLUSIVE, &session);

	if (rv)
		return rv;
	pthread_mutex_unlock(&session->lock);
	close_session(session);
	return leave(CKR_OK);
}

CK_RV C_CloseAllSessions(CK_SLOT_ID slot)
{
	CK_RV rv = enter_token(slot, EXCLUSIVE);

	if (rv)
		return rv;
	close_sessions();
	return leave(CKR_OK);
}

static CK_RV describe(const struct session *session, CK_SESSION_INFO *info)
{
	static const CK_STATE states[2][2] = {
		{ CKS_RO_PUBLIC_SESSION, CKS_RO_USER_FUNCTIONS },
		{ CKS_RW_PUBLIC_SESSION, CKS_RW_USER_FUNCTIONS },
	};

	if (!info)
		return CKR_ARGUMENTS_BAD;
	*info = (CK_SESSION_INFO){
		.slotID = SLOT,
		.state = states[!!(session->flags & CKF_RW_SESSION)][token.logged_in],
		.flags = session->flags,
	};
	return CKR_OK;
}

CK_RV C_GetSessionInfo(CK_SESSION_HANDLE handle, CK_SESSION_INFO *info)
{
	struct session *session;
	CK_RV rv = enter_session(handle, SHARED, &session);

	return rv ? rv : leave_session(session, describe(session, info));
}

static CK_RV log_in(const struct session *session, CK_USER_TYPE user)
{
	if (user == CKU_CONTEXT_SPECIFIC)
		return session->signing.mechanism || session->decrypting.mechanism
			       ? CKR_OK
			       : CKR_OPERATION_NOT_INITIALIZED;
	if (user != CKU_USER) /* a security officer would have nothing to do */
		return CKR_USER_TYPE_INVALID;
	if (token.logged_in)
		return CKR_USER_ALREADY_LOGGED_IN;
	token.logged_in = true;
	return CKR_OK;
}

CK_RV C_Login(CK_SESSION_HANDLE handle, CK_USER_TYPE user, CK_UTF8CHAR *pin, CK_ULONG pin_size)
{
	struct session *session;
	CK_RV rv = enter_session(handle, EXCLUSIVE, &session);

	return rv ? rv : leave_session(session, log_in(session, user));
}

CK_RV C_Logout(CK_SESSION_HANDLE handle)
{
	struct session *session;
	CK_RV rv = enter_session(handle, EXCLUSIVE, &session);

	if (rv)
		return rv;
	rv = token.logged_in ? CKR_OK : CKR_USER_NOT_LOGGED_IN;
	token.logged_in = false;
	return leave_session(session, rv);
}
