#include "text.h"

#include <stdbool.h>
#include <string.h>

#define EACH_BYTE 0x0101010101010101ULL
#define UNICODE_ESCAPE ('\\' << 24 | 'u' << 16 | '0' << 8 | '0')

static const uint8_t alphanumeric[256] = { ['0' ... '9'] = 0xff,
					   ['A' ... 'Z'] = 0xff,
					   ['a' ... 'z'] = 0xff };
static const bool is_separator[256] = {
	[0] = true,	      ['\t' ... '\r'] = true, [' ' ... '/'] = true,
	[':' ... '@'] = true, ['[' ... '`'] = true,   ['{' ... '~'] = true,
};

/* Adds data[at..end) to the `count` that are kept. */
static size_t squeeze(const uint8_t *data, size_t at, size_t end, uint8_t *kept, uint32_t *offsets,
		      size_t count)
{
	for (uint32_t recent = 0; at < end; at++) {
		uint8_t byte = data[at], previous = (uint8_t)recent;

		recent = byte ? recent << 8 | byte : recent;
		if ((byte | 0x20) == 'x') {
			count -= previous == '0' && count;
		} else if (recent == UNICODE_ESCAPE && byte) {
			count -= 2;
		} else if (previous != '\\' || (byte != 'n' && byte != 'r' && byte != 't')) {
			kept[count] = byte & alphanumeric[byte];
			offsets[count] = (uint32_t)at;
			count += !is_separator[byte];
		}
	}
	return count;
}

size_t text_squeeze(const uint8_t *data, size_t size, uint8_t *kept, uint32_t *offsets)
{
	return squeeze(data, 0, size, kept, offsets, 0);
}

/* Whether 8 bytes are ASCII, and not all below a tab. */
static bool may_be_text(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return !(word & 0x80 * EACH_BYTE) & !!(word & 0x78 * EACH_BYTE);
}

size_t text_squeeze_memory(const uint8_t *data, size_t size, uint8_t *kept, uint32_t *offsets)
{
	size_t count = 0, done = 0;

	for (size_t at = 0; at + 8 <= size; at += 8) {
		size_t start;

		if (!may_be_text(data + at))
			continue;
		start = at > done + 7 ? at - 7 : done;
		if (start > done) {
			kept[count] = 0;
			offsets[count++] = (uint32_t)done;
		}
		while (at + 8 <= size && may_be_text(data + at))
			at += 8;
		done = at + 7 < size ? at + 7 : size;
		count = squeeze(data, start, done, kept, offsets, count);
	}
	return count;
}
