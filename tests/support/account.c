/*
 * Preloaded into a test's sshd, to which it shows one ordinary user, whose home is $HOME. So sshd
 * needs no privileges, and reads no real user's files, whoever runs the test.
 */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define ID 54321

static struct passwd *tester(void)
{
	static struct passwd entry = { "tester", "*", ID, ID, "", NULL, "/bin/sh" };

	entry.pw_dir = getenv("HOME");
	return &entry;
}

struct passwd *getpwnam(const char *name)
{
	(void)name;
	return tester();
}

struct passwd *getpwuid(uid_t id)
{
	(void)id;
	return tester();
}

uid_t getuid(void)
{
	return ID;
}

uid_t geteuid(void)
{
	return ID;
}
