#include "json.h"

#include <limits.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

/* Skips white space and `expected`, if that comes next. */
static bool take(const char **at, char expected)
{
	*at += strspn(*at, SPACE);
	if (**at != expected)
		return false;
	++*at;
	return true;
}

static bool take_value(const char **at, struct rk_json_value *value)
{
	bool quoted = take(at, '"');

	value->text = *at;
	value->size = strcspn(*at, quoted ? "\"\\" : SPACE ",:{}[]\"");
	*at += value->size;
	return quoted ? take(at, '"') : value->size > 0;
}

bool rk_json_read(const char *at, const char *const names[], struct rk_json_value values[],
		  size_t count)
{
	if (!take(&at, '{'))
		return false;
	do {
		struct rk_json_value name, value = { 0 };

		if (!take_value(&at, &name) || !take(&at, ':'))
			return false;
		value.flaw = take_value(&at, &value) ? NULL : "is not a plain string or number";
		if (!*at) /* the document is cut short, which is no fault of this member */
			return false;
		for (size_t i = 0; i < count; i++) {
			if (!rk_json_equals(name, names[i]))
				continue;
			if (values[i].text)
				value.flaw = "occurs twice";
			values[i] = value;
		}
		if (value.flaw)
			return false;
	} while (take(&at, ','));
	return take(&at, '}') && take(&at, '\0');
}

bool rk_json_equals(struct rk_json_value value, const char *text)
{
	return value.size == strlen(text) && memcmp(value.text, text, value.size) == 0;
}

bool rk_json_hex(struct rk_json_value value, uint8_t *out, size_t size)
{
	if (value.size != 2 * size)
		return false;
	for (size_t i = 0; i < size; i++) {
		int high = OPENSSL_hexchar2int((unsigned char)value.text[2 * i]);
		int low = OPENSSL_hexchar2int((unsigned char)value.text[2 * i + 1]);

		if (high < 0 || low < 0)
			return false;
		out[i] = (uint8_t)(high << 4 | low);
	}
	return true;
}

bool rk_json_number(struct rk_json_value value, int *out)
{
	unsigned long number;

	if (!value.size || strspn(value.text, "0123456789") != value.size)
		return false;
	number = strtoul(value.text, NULL, 10);
	*out = number < INT_MAX ? (int)number : INT_MAX;
	return true;
}
