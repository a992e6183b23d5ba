/* Reads the JSON that a vault is: one flat object, with no escapes in its strings. */
#ifndef RK_JSON_H
#define RK_JSON_H

#include "regkey.h"

/* A member's text, without quotes. It points into the document. */
struct rk_json_value {
	const char *text;
	size_t size;
	const char *flaw; /* if reading failed at this member, the end of a sentence about it */
};

/*
 * Sets values[i] to the member called names[i], where there is one. Fails on bad syntax and on a
 * repeated name, but keeps what it had found until then. Sets no error message.
 */
bool rk_json_read(const char *document, const char *const names[], struct rk_json_value values[],
		  size_t count);

bool rk_json_equals(struct rk_json_value value, const char *text);
bool rk_json_hex(struct rk_json_value value, uint8_t *out, size_t size);

/* A whole number. Those past INT_MAX come out as INT_MAX. */
bool rk_json_number(struct rk_json_value value, int *out);

#endif
