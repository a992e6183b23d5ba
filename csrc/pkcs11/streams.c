/* What signing and hashing share: a message comes whole or in parts, and has one result. */
#include "token.h"

static struct operation *operation_in(struct session *session, const struct stream *stream)
{
	return (struct operation *)((char *)session + stream->offset);
}

/* The operation goes on only if the caller asked for the size, or gave too little room. */
static CK_RV finish(const struct stream *stream, struct operation *operation, const uint8_t *rest,
		    size_t size, uint8_t *out, CK_ULONG *room)
{
	CK_RV rv;

	if (!operation->mechanism)
		return CKR_OPERATION_NOT_INITIALIZED;
	rv = check_room(out, room, stream->result_size(operation));
	if (rv == CKR_BUFFER_TOO_SMALL || (!rv && !out))
		return rv;
	rv = rv ? rv : stream->absorb(operation, rest, size);
	rv = rv ? rv : stream->write_result(operation, out);
	end_operation(operation);
	return rv;
}

CK_RV stream_whole(const struct stream *stream, CK_SESSION_HANDLE handle, const uint8_t *message,
		   size_t size, uint8_t *out, CK_ULONG *room)
{
	struct operation *operation;
	struct session *session;
	CK_RV rv = enter_session(handle, SHARED, &session);

	if (rv)
		return rv;
	operation = operation_in(session, stream);
	if (!operation->in_parts)
		return leave_session(session, finish(stream, operation, message, size, out, room));
	end_operation(operation);
	return leave_session(session, CKR_OPERATION_ACTIVE);
}

CK_RV stream_part(const struct stream *stream, CK_SESSION_HANDLE handle, const uint8_t *part,
		  size_t size)
{
	struct operation *operation;
	struct session *session;
	CK_RV rv = enter_session(handle, SHARED, &session);

	if (rv)
		return rv;
	operation = operation_in(session, stream);
	if (!operation->mechanism)
		rv = CKR_OPERATION_NOT_INITIALIZED;
	else if ((rv = stream->absorb(operation, part, size)))
		end_operation(operation);
	else
		operation->in_parts = true;
	return leave_session(session, rv);
}

CK_RV stream_end(const struct stream *stream, CK_SESSION_HANDLE handle, uint8_t *out,
		 CK_ULONG *room)
{
	struct session *session;
	CK_RV rv = enter_session(handle, SHARED, &session);

	if (rv)
		return rv;
	rv = finish(stream, operation_in(session, stream), NULL, 0, out, room);
	return leave_session(session, rv);
}
