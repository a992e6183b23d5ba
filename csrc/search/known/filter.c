#include "filter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LEAST_WORDS_LOG 12 /* a smaller filter would be no faster, and would pass more */
#define HUGE_PAGE ((size_t)2 << 20)

struct filter filter_new(size_t bits)
{
	unsigned int log = LEAST_WORDS_LOG;

	while ((size_t)32 << log < bits)
		log++;
	return (struct filter){ table_calloc((size_t)1 << log, sizeof(uint32_t)), 32 - log };
}

void *table_calloc(size_t count, size_t size)
{
	size_t bytes = count * size;
	void *table;

	if (bytes < HUGE_PAGE / 2)
		return calloc(count, size);
	bytes += -bytes % HUGE_PAGE;
	if (posix_memalign(&table, HUGE_PAGE, bytes))
		return NULL;
	madvise(table, bytes, MADV_HUGEPAGE);
	return memset(table, 0, bytes);
}
