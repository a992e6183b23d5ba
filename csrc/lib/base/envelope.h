/* An envelope is a socket in which a descriptor waits. Nobody can open it through /proc/PID/fd. */
#ifndef RK_ENVELOPE_H
#define RK_ENVELOPE_H

/* Each returns a new descriptor, or -1 with errno set. An envelope opens once. */
int rk_envelope_seal(int fd);
int rk_envelope_open(int envelope);

#endif
