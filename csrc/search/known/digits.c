/*
 * A small digit tells one to four bits, so ordinary memory matches any 8 of them, and an anchor
 * needs 16 or 48. Memory is spread out once for each size of word, into a lane for each byte of
 * that word. In a lane the digits are neighbours, and one index serves every layout.
 */
#include "digits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "anchors.h"
#include "tuned.h"

#define HIT_BITS 64
#define ANCHOR_BITS 20 /* an anchor that tells less is mostly zeros, as much of memory is */
#define WORD_SIZES 4

/* Memory is looked at every STRIDE digits, so a run of SPAN + STRIDE - 1 holds an anchor. */
#define SHORT_SPAN 16
#define SHORT_STRIDE 8
#define LONG_SPAN 48
#define LONG_STRIDE 16

_Static_assert(DIGITS_SHORTEST == SHORT_SPAN + SHORT_STRIDE - 1, "a run must hold an anchor");

struct digits {
	const uint8_t *digits;
	const uint32_t *ends;
	size_t count;
	bool has_short, has_long;
	struct filter filter; /* wider than that of the anchors, since every look asks it */
	struct anchors anchors;
};

static ALWAYS_INLINE uint64_t hash_of(const uint8_t *digits, size_t span)
{
	uint64_t hash = span, word;

	for (size_t at = 0; at < span; at += sizeof(word)) {
		memcpy(&word, digits + at, sizeof(word));
		hash = (hash ^ word) * MIX;
		hash = hash << 32 | hash >> 32;
	}
	return hash * MIX;
}

/* The bits that each digit tells, if the row's digits are drawn at random as often as it has them. */
static void weigh(const struct digits *index, size_t row, float bits[256])
{
	size_t start = pattern_start(index->ends, row), end = index->ends[row];
	uint32_t counts[256] = { 0 };

	for (size_t place = start; place < end; place++)
		counts[index->digits[place]]++;
	for (size_t digit = 0; digit < 256; digit++)
		bits[digit] = counts[digit] ? log2f((float)(end - start) / counts[digit]) : 0;
}

static bool tells(const uint8_t *digits, size_t count, const float bits[256], float enough)
{
	float total = 0;

	while (count && total < enough)
		total += bits[digits[--count]];
	return total >= enough;
}

static void add_row(struct digits *index, size_t row, size_t shortest)
{
	size_t span = shortest >= LONG_SPAN + LONG_STRIDE - 1 ? LONG_SPAN : SHORT_SPAN;
	float bits[256];

	*(span == LONG_SPAN ? &index->has_long : &index->has_short) = true;
	weigh(index, row, bits);
	for (size_t at = pattern_start(index->ends, row); at + span <= index->ends[row]; at++) {
		uint64_t hash = hash_of(index->digits + at, span);

		if (tells(index->digits + at, span, bits, ANCHOR_BITS)) {
			filter_add(index->filter, hash * MIX);
			anchors_add(&index->anchors, hash, (uint32_t)at, 0);
		}
	}
}

struct digits *digits_new(const uint8_t *digits, const uint32_t *ends, const uint32_t *shortest,
			  size_t count)
{
	struct digits *index = malloc(sizeof(*index));
	size_t total = pattern_start(ends, count);

	if (!index)
		return NULL;
	*index = (struct digits){
		.digits = digits, .ends = ends, .count = count, .filter = filter_new(12 * total)
	};
	if (!anchors_init(&index->anchors, total) || !index->filter.words) {
		digits_free(index);
		return NULL;
	}
	for (size_t row = 0; row < count; row++)
		add_row(index, row, shortest[row]);
	anchors_finish(&index->anchors);
	return index;
}

void digits_free(struct digits *index)
{
	if (index) {
		anchors_release(&index->anchors);
		free(index->filter.words);
	}
	free(index);
}

static size_t in_whole_words(size_t size)
{
	return size + -size % 8;
}

size_t digits_spread_size(size_t size)
{
	return WORD_SIZES * in_whole_words(size) + LONG_SPAN;
}

/* Each copy has the even bytes of the one before it, and then the odd ones: twice as many lanes. */
static ALWAYS_INLINE void spread_copies(uint8_t *spread, size_t size)
{
	for (size_t copy = 1; copy < WORD_SIZES; copy++, spread += size) {
		const uint8_t *restrict from = spread;
		uint8_t *restrict even = spread + size, *restrict odd = even + size / 2;

		for (size_t i = 0; i < size / 2; i++)
			even[i] = from[2 * i], odd[i] = from[2 * i + 1];
	}
}

TUNED static void spread_copies_tuned(uint8_t *spread, size_t size)
{
	spread_copies(spread, size);
}

void digits_spread(const uint8_t *data, size_t size, uint8_t *spread)
{
	size_t padded = in_whole_words(size);

	memcpy(spread, data, size);
	memset(spread + size, 0, padded - size);
	memset(spread + WORD_SIZES * padded, 0, LONG_SPAN);
	if (CAN_RUN_TUNED)
		spread_copies_tuned(spread, padded);
	else
		spread_copies(spread, padded);
}

/* Grows a run from data[offset] and the digit at `place`, in both directions. It may be empty. */
static struct digit_run grow(const struct digits *index, const uint8_t *data, size_t size,
			     size_t offset, size_t word, size_t place)
{
	size_t row = pattern_at(index->ends, index->count, place), count = 0;
	size_t first = pattern_start(index->ends, row);

	while (offset >= word && place > first && data[offset - word] == index->digits[place - 1])
		offset -= word, place--;
	while (offset + count * word < size && place + count < index->ends[row] &&
	       data[offset + count * word] == index->digits[place + count])
		count++;
	return (struct digit_run){ offset, row, place - first, count, word };
}

static bool is_hit(const struct digits *index, struct digit_run run)
{
	size_t place = pattern_start(index->ends, run.row) + run.start;
	float bits[256];

	if (run.count < DIGITS_SHORTEST)
		return false;
	weigh(index, run.row, bits);
	return tells(index->digits + place, run.count, bits, HIT_BITS);
}

/* The offset in the data of the byte at spread[at], and the size of word that its lane is for. */
static size_t offset_of(size_t at, size_t size, size_t *word)
{
	size_t padded = in_whole_words(size), lane_size;

	*word = (size_t)1 << at / padded;
	lane_size = padded / *word;
	return at % lane_size * *word + at % padded / lane_size;
}

static void look_up(const struct digits *index, const uint8_t *spread, size_t size, size_t at,
		    size_t span, struct digit_run *best)
{
	uint64_t hash = hash_of(spread + at, span);
	const struct anchor *anchor = NULL;

	if (!filter_has(index->anchors.filter, hash))
		return;
	while ((anchor = anchors_next(&index->anchors, hash, anchor))) {
		size_t word, offset = offset_of(at, size, &word);
		struct digit_run run;

		if (offset >= size)
			return;
		run = grow(index, spread, size, offset, word, anchor->place);
		if (run.count > best->count && is_hit(index, run))
			*best = run;
	}
}

/* Goes to the next look that passes the filter, or else to `end`. */
static ALWAYS_INLINE size_t next_look(const struct digits *index, const uint8_t *spread, size_t at,
				      size_t end)
{
	const struct filter filter = index->filter;
	const bool has_short = index->has_short, has_long = index->has_long;

	for (; at < end; at += SHORT_STRIDE) {
		if (has_short && filter_has(filter, hash_of(spread + at, SHORT_SPAN) * MIX))
			break;
		if (has_long && at % LONG_STRIDE == 0 &&
		    filter_has(filter, hash_of(spread + at, LONG_SPAN) * MIX))
			break;
	}
	return at;
}

TUNED static size_t next_look_tuned(const struct digits *index, const uint8_t *spread, size_t at,
				    size_t end)
{
	return next_look(index, spread, at, end);
}

size_t digits_find(const struct digits *index, const uint8_t *spread, size_t size, size_t *position,
		   const uint32_t *shortest, struct digit_run *runs, size_t capacity)
{
	size_t found = 0, at = *position, end = WORD_SIZES * in_whole_words(size);

	for (; found < capacity; at += SHORT_STRIDE) {
		struct digit_run best = { 0 };

		at = CAN_RUN_TUNED ? next_look_tuned(index, spread, at, end)
				   : next_look(index, spread, at, end);
		if (at >= end)
			break;
		look_up(index, spread, size, at, SHORT_SPAN, &best);
		look_up(index, spread, size, at, LONG_SPAN, &best);
		if (best.count) {
			size_t word, behind = (offset_of(at, size, &word) - best.offset) / best.word;

			if (best.count >= shortest[best.row])
				runs[found++] = best;
			if (best.count > behind + SHORT_SPAN)
				at += (best.count - behind - SHORT_SPAN) & -SHORT_STRIDE;
		}
	}
	*position = at;
	return found;
}
