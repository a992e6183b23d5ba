/* Finds pieces of many byte patterns at once, at any alignment, in one pass over a dump. */
#ifndef RK_SEARCH_H
#define RK_SEARCH_H

#include <stddef.h>
#include <stdint.h>

enum {
	SEARCH_WINDOW = 8
};

struct search;

/* `size` bytes at data[offset] equal those at `start` in a pattern, and the run goes no further. */
struct search_run {
	size_t offset, pattern, start, size;
};

/*
 * The patterns lie end to end, and pattern i ends at ends[i]. Both arrays must outlive the search.
 * No run of fewer than `shortest` bytes will be asked for. Windows too regular to tell a secret
 * from chance are left out. Returns NULL if memory is short.
 */
struct search *search_new(const uint8_t *patterns, const uint32_t *ends, size_t count,
			  size_t shortest);
void search_free(struct search *search);

/*
 * Reports up to `capacity` runs that cover a whole window at or after data[*position], and moves
 * *position to where the next call goes on. It has finished when it reports fewer. Runs of
 * pattern i with fewer than shortest[i] bytes are passed over.
 */
size_t search_find(const struct search *search, const uint8_t *data, size_t size, size_t *position,
		   const uint32_t *shortest, struct search_run *runs, size_t capacity);

#endif
