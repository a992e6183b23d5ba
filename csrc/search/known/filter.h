/* A Bloom filter that answers with one load: a hash stands for two bits of one word. */
#ifndef RK_FILTER_H
#define RK_FILTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A product with this odd number has good upper bits, and the filter uses only those. */
#define MIX 0x9e3779b97f4a7c15

struct filter {
	uint64_t *words; /* NULL if memory was short. The owner frees them */
	unsigned int shift;
};

/* An empty filter of at least `bits` bits. With 16 for each hash, 1 stranger in 60 passes. */
struct filter filter_new(size_t bits);

/* As calloc(), for a table that is read at random: huge pages spare it most misses of the TLB. */
void *table_calloc(size_t count, size_t size);

static inline uint64_t *filter_word(struct filter filter, uint64_t hash)
{
	return &filter.words[hash >> filter.shift];
}

static inline bool filter_has(struct filter filter, uint64_t hash)
{
	uint64_t word = *filter_word(filter, hash);

	return word >> (hash >> 32) % 64 & word >> (hash >> 26) % 64 & 1;
}

static inline void filter_add(struct filter filter, uint64_t hash)
{
	*filter_word(filter, hash) |= 1ULL << (hash >> 32) % 64 | 1ULL << (hash >> 26) % 64;
}

#endif
