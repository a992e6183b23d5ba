#include "error.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local enum rk_failure last_failure;
static _Thread_local char last_error[RK_ERROR_SIZE];

const char *rk_last_error(void)
{
	return last_error;
}

enum rk_failure rk_last_failure(void)
{
	return last_failure;
}

__attribute__((format(printf, 2, 0))) static void record(enum rk_failure failure,
							 const char *format, va_list arguments)
{
	last_failure = failure;
	vsnprintf(last_error, sizeof(last_error), format, arguments);
	ERR_clear_error(); /* others in this process share libcrypto's queue */
}

bool rk_fail_as(enum rk_failure failure, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(failure, format, arguments);
	va_end(arguments);
	return false;
}

bool rk_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(RK_E_OTHER, format, arguments);
	va_end(arguments);
	return false;
}

bool rk_fail_errno(const char *format, ...)
{
	const char *cause = strerror(errno);
	char doing[RK_ERROR_SIZE - 128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(doing, sizeof(doing), format, arguments);
	va_end(arguments);
	return rk_fail("%s: %s.", doing, cause);
}

bool rk_fail_openssl(const char *doing)
{
	const char *cause = ERR_reason_error_string(ERR_peek_last_error());

	return rk_fail("OpenSSL failed to %s: %s.", doing, cause ? cause : "it gave no reason");
}

void *rk_allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		rk_fail("out of memory.");
	return memory;
}

void rk_list_choice(char *list, size_t capacity, const char *name)
{
	size_t used = strlen(list);

	snprintf(list + used, capacity - used, "%s%s", used ? ", " : "", name);
}
