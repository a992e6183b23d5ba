#include "envelope.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A message of no bytes, with room for one descriptor. */
struct letter {
	struct msghdr message;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct cmsghdr *prepare(struct letter *letter)
{
	*letter = (struct letter){ .message = { .msg_control = letter->control,
						.msg_controllen = sizeof(letter->control) } };
	return CMSG_FIRSTHDR(&letter->message);
}

int rk_envelope_seal(int fd)
{
	struct letter letter;
	struct cmsghdr *header = prepare(&letter);
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -1;
	header->cmsg_len = CMSG_LEN(sizeof(fd));
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	if (sendmsg(ends[1], &letter.message, 0) != 0) {
		close(ends[0]);
		ends[0] = -1;
	}
	close(ends[1]);
	return ends[0];
}

int rk_envelope_open(int envelope)
{
	struct letter letter;
	struct cmsghdr *header = prepare(&letter);
	int fd = -1;

	if (recvmsg(envelope, &letter.message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != 0)
		return -1;
	if (header->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	else
		errno = EMFILE; /* Linux drops a descriptor for which there is no room */
	return fd;
}
